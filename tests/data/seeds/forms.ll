; Small functions for the mutation fuzzer to start from. Each line of ir-words.txt lists words that it swaps.
define amdgpu_kernel void @integers(ptr addrspace(1) %out, i32 %a, i32 %b) {
  %c = mul i32 %a, %b
  %d = udiv i32 %c, 7
  %e = call i32 @llvm.smin(i32 %d, i32 %b)
  %f = call i32 @llvm.ctpop(i32 %e)
  store i32 %f, ptr addrspace(1) %out, align 4
  ret void
}

define i32 @bits(i32 %a, i32 inreg %b) {
  %c = call i32 @llvm.fshl(i32 %a, i32 %b, i32 %a)
  %d = call i32 @llvm.ctlz(i32 %c, i1 false)
  %e = ashr i32 %d, %b
  ret i32 %e
}

define i32 @overflow(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.umul.with.overflow(i32 %a, i32 %b)
  %c = extractvalue { i32, i1 } %pair, 0
  %over = extractvalue { i32, i1 } %pair, 1
  %d = select i1 %over, i32 %a, i32 %c
  ret i32 %d
}

define float @floats(float %a, float %b) {
  %c = fdiv float %a, %b
  %d = call float @llvm.sqrt(float %c)
  %e = call float @llvm.minnum(float %d, float %b)
  %f = call float @llvm.fma(float %e, float %a, float %b)
  ret float %f
}

define i32 @conversions(i64 %a, i16 %n) {
  %b = sitofp i64 %a to float
  %c = call float @llvm.ldexp(float %b, i16 %n)
  %d = fpext float %c to double
  %e = call i32 @llvm.fptosi.sat(double %d)
  ret i32 %e
}

define float @pairs(float %a) {
  %pair = call { float, i32 } @llvm.frexp(float %a)
  %b = extractvalue { float, i32 } %pair, 0
  %less = fcmp olt float %a, %b
  %c = select i1 %less, float %a, float %b
  ret float %c
}

define amdgpu_kernel void @casts(ptr addrspace(1) %out, i64 %a) {
  %b = trunc i64 %a to i16
  %c = bitcast i16 %b to <2 x i8>
  %d = sext <2 x i8> %c to <2 x i32>
  store <2 x i32> %d, ptr addrspace(1) %out, align 2
  ret void
}

define amdgpu_kernel void @lanes(ptr addrspace(1) %out, <4 x i16> %a, i32 %i) {
  %b = extractelement <4 x i16> %a, i32 %i
  %c = insertelement <4 x i16> %a, i16 %b, i32 1
  %d = shufflevector <4 x i16> %c, <4 x i16> zeroinitializer, <3 x i32> <i32 5, i32 1, i32 poison>
  store <3 x i16> %d, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @loop(ptr addrspace(1) %out, i32 %n, float %x) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %head
head:
  %i = phi i32 [ %id, %entry ], [ %next, %body ]
  %sum = phi float [ %x, %entry ], [ %more, %body ]
  %go = icmp slt i32 %i, %n
  br i1 %go, label %body, label %end
body:
  %at = getelementptr inbounds float, ptr addrspace(1) %out, i32 %i
  %value = load float, ptr addrspace(1) %at
  %more = fadd float %sum, %value
  %next = add nsw i32 %i, 1
  br label %head
end:
  store float %sum, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @branches(ptr addrspace(1) %out, i1 %c, i64 %k) {
entry:
  br label %one
one:
  %a = load volatile i32, ptr addrspace(1) %out
  switch i32 %a, label %two [ i32 1, label %three  i32 5, label %end ]
two:
  store i64 %k, ptr addrspace(1) %out
  br i1 %c, label %three, label %one
three:
  %b = load volatile i1, ptr addrspace(1) %out
  br i1 %b, label %two, label %stop
stop:
  unreachable
end:
  ret void
}

define amdgpu_kernel void @stack(ptr addrspace(1) %out, i32 %i, i64 %v) {
  %slot = alloca [4 x i64], align 8, addrspace(5)
  %first = getelementptr i8, ptr addrspace(5) %slot, i32 4
  store i64 %v, ptr addrspace(5) %first
  %other = getelementptr [4 x i64], ptr addrspace(5) %slot, i32 0, i32 2
  %read = load float, ptr addrspace(5) %other
  store float %read, ptr addrspace(1) %out
  call void @llvm.memcpy(ptr addrspace(1) %out, ptr addrspace(5) %slot, i32 12, i1 false)
  ret void
}

define void @dynamic(ptr %out, i32 %n, i8 %byte) {
  %slot = alloca i16, i32 %n, align 64, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  call void @llvm.memset(ptr %flat, i8 %byte, i32 %n, i1 true)
  store ptr %flat, ptr %out
  ret void
}

define amdgpu_kernel void @atomics(ptr addrspace(1) %out, ptr addrspace(3) %shared, i32 %v) {
  %a = atomicrmw umax ptr addrspace(3) %shared, i32 %v syncscope("workgroup") acq_rel
  fence syncscope("agent") release
  %b = cmpxchg ptr addrspace(1) %out, i32 %a, i32 %v seq_cst monotonic
  %c = load atomic i32, ptr addrspace(1) %out acquire, align 4
  ret void
}

define float @float_atomics(ptr %p, float %v) {
  %a = atomicrmw fmax ptr %p, float %v monotonic, align 4
  ret float %a
}

define { i8, [2 x float] } @aggregates(ptr %callee, { i8, [2 x float] } %a, float %x, ptr addrspace(5) byval(i64) %copy) {
  %b = insertvalue { i8, [2 x float] } %a, float %x, 1, 0
  %c = call { i8, [2 x float] } %callee({ i8, [2 x float] } %b, i16 signext 3)
  %d = freeze { i8, [2 x float] } %c
  ret { i8, [2 x float] } %d
}

define amdgpu_kernel void @arguments(i8 %a, ptr addrspace(4) byref([3 x i16]) align 2 %b, <3 x half> %c, ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,256" "amdgpu-waves-per-eu"="2,4" {
  %d = load i16, ptr addrspace(4) %b
  store i16 %d, ptr addrspace(1) %out
  store volatile <3 x half> %c, ptr addrspace(1) %out
  ret void
}
