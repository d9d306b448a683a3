; Each lane stores eight results of inline assembly. tests/suites/inline_assembly.rs has their values.
define amdgpu_kernel void @constraints(ptr addrspace(1) %out, i32 %n) "amdgpu-flat-work-group-size"="64,64" {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %row = getelementptr [8 x i32], ptr addrspace(1) %out, i32 %id
  %odd = trunc i32 %id to i1

  ; An early output, an SGPR input and an immediate.
  %early = call i32 asm "v_mov_b32 $0, $3\0Av_xor_b32 $0, $2, $0\0Av_xor_b32 $0, $1, $0", "=&v,v,s,i"(i32 %id, i32 %n, i8 -3)
  store i32 %early, ptr addrspace(1) %row

  ; Two ties in one file and one in the other, whose inputs all live on.
  %tied = call { i32, i32, i32 } asm "v_xor_b32 $0, $0, $1\0Av_lshlrev_b32 $1, 1, $1\0As_lshl_b32 $2, $2, 4", "=v,=v,=s,0,1,2,~{scc}"(i32 %id, i32 %early, i32 %n)
  %tied.0 = extractvalue { i32, i32, i32 } %tied, 0
  %tied.1 = extractvalue { i32, i32, i32 } %tied, 1
  %tied.2 = extractvalue { i32, i32, i32 } %tied, 2
  %tied.01 = add i32 %tied.0, %tied.1
  %tied.all = add i32 %tied.01, %tied.2
  %p1 = getelementptr i32, ptr addrspace(1) %row, i32 1
  store i32 %tied.all, ptr addrspace(1) %p1

  ; Clobbers that are written before the input is read, while other values are live.
  %kept = call i32 asm sideeffect "v_mov_b32 v0, 0\0Av_mov_b32 v1, 0\0Av_mov_b32 v2, 0\0Av_mov_b32 v3, 7\0As_mov_b64 s[4:5], 0\0As_mov_b64 s[6:7], 0\0Av_xor_b32 $0, $2, v3\0Av_xor_b32 $0, $1, $0", "=&v,v,s,~{v0},~{v1},~{v[2:3]},~{s[4:7]}"(i32 %id, i32 %n)
  %p2 = getelementptr i32, ptr addrspace(1) %row, i32 2
  store i32 %kept, ptr addrspace(1) %p2

  ; Fixed registers that trade places, and M0.
  %fixed = call { i32, i32 } asm "v_xor_b32 v0, m0, v0\0Av_xor_b32 v1, s9, v1", "={v1},={v0},{v1},{v0},{s9},{m0}"(i32 %id, i32 %early, i32 %n, i32 5)
  %fixed.0 = extractvalue { i32, i32 } %fixed, 0
  %fixed.1 = extractvalue { i32, i32 } %fixed, 1
  %fixed.all = sub i32 %fixed.0, %fixed.1
  %p3 = getelementptr i32, ptr addrspace(1) %row, i32 3
  store i32 %fixed.all, ptr addrspace(1) %p3

  ; Lane masks in and out.
  %small = call i1 asm "v_cmp_gt_u32_e64 $0, 10, $1", "=s,v"(i32 %id)
  %either = or i1 %small, %odd
  %chosen = call i32 asm "v_cndmask_b32_e64 $0, 3, 4, $1", "=v,s"(i1 %either)
  %p4 = getelementptr i32, ptr addrspace(1) %row, i32 4
  store i32 %chosen, ptr addrspace(1) %p4

  ; Small lanes are packed.
  %bytes = insertelement <3 x i8> <i8 0, i8 2, i8 3>, i8 1, i32 0
  %moved = call <3 x i8> asm "v_lshlrev_b32 $0, 8, $1", "=v,v"(<3 x i8> %bytes)
  %top = extractelement <3 x i8> %moved, i32 2
  %top.wide = zext i8 %top to i32
  %p5 = getelementptr i32, ptr addrspace(1) %row, i32 5
  store i32 %top.wide, ptr addrspace(1) %p5
  br label %loop

loop:
  ; A loop inside the assembly, inside a loop that lanes leave at different times.
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %value = phi i32 [ %id, %entry ], [ %shifted, %loop ]
  %both = call { i32, i32 } asm sideeffect "s_mov_b32 $1, $3\0A1: v_lshlrev_b32 $0, 1, $0 ; twice, with no $9\0As_add_u32 $1, $1, 1\0As_bitcmp1_b32 $1, 0\0As_cbranch_scc1 1b", "=v,=&s,0,s"(i32 %value, i32 %i)
  %shifted = extractvalue { i32, i32 } %both, 0
  %next = extractvalue { i32, i32 } %both, 1
  %limit = and i32 %id, 7
  %again = icmp ult i32 %next, %limit
  br i1 %again, label %loop, label %done

done:
  %p6 = getelementptr i32, ptr addrspace(1) %row, i32 6
  store i32 %shifted, ptr addrspace(1) %p6
  %p7 = getelementptr i32, ptr addrspace(1) %row, i32 7
  store i32 %next, ptr addrspace(1) %p7
  ret void
}
