; The 64 bytes of 16 words would not fit beside the rest, so each is taken out of its word inside the loop.
; RUN: wavecc compile --target gfx900 --verify --emit asm %s | FileCheck %s
; LAUNCH: gfx900 bytes 1 64 i32[1024] i32[64] i32=5
; CHECK: .amdhsa_private_segment_fixed_size 0
define amdgpu_kernel void @bytes(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %rounds) #0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <64 x i8>, ptr addrspace(1) %in, i32 %id
  %packed = load <64 x i8>, ptr addrspace(1) %from
  %bytes = zext <64 x i8> %packed to <64 x i32>
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %loop ]
  %seed = phi i32 [ %id, %entry ], [ %sum, %loop ]
  %one = insertelement <64 x i32> poison, i32 %seed, i32 0
  %seeds = shufflevector <64 x i32> %one, <64 x i32> poison, <64 x i32> zeroinitializer
  %terms = mul <64 x i32> %bytes, %seeds
  %sum = call i32 @llvm.vector.reduce.xor.v64i32(<64 x i32> %terms)
  %next = add i32 %round, 1
  %again = icmp ult i32 %next, %rounds
  br i1 %again, label %loop, label %end
end:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %sum, ptr addrspace(1) %to
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="1,1024" }
