; Every way of calling. Each function's body is on lines of its own, so that a test can leave it to another compiler.
target triple = "amdgcn-amd-amdhsa"

%record = type { i32, i8, i64, [3 x i16] }

define i32 @fibonacci(i32 %n) noinline {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %done, label %recur
recur:
  %n1 = sub i32 %n, 1
  %a = call i32 @fibonacci(i32 %n1)
  %n2 = sub i32 %n, 2
  %b = call i32 @bounce(i32 %n2)
  %sum = add i32 %a, %b
  ret i32 %sum
done:
  ret i32 %n
}

define i32 @bounce(i32 %n) noinline {
  %r = call i32 @fibonacci(i32 %n)
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %sum = add i32 %r, %y
  ret i32 %sum
}

define i32 @launch_inputs() noinline {
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %grid.at = getelementptr i8, ptr addrspace(4) %packet, i64 12
  %grid = load i32, ptr addrspace(4) %grid.at
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %groups = load i32, ptr addrspace(4) %hidden
  %a = mul i32 %y, 100
  %b = mul i32 %group, 1000
  %c = mul i32 %grid, %groups
  %d = add i32 %a, %x
  %e = add i32 %b, %c
  %f = add i32 %d, %e
  ret i32 %f
}

; The last arguments are on the stack, and the callee changes its own copy of the record.
define i64 @many(<30 x i32> %v, i64 %wide, i16 signext %short, ptr addrspace(5) byval(%record) align 8 %r, i1 %flag) noinline {
  %first = extractelement <30 x i32> %v, i32 0
  %last = extractelement <30 x i32> %v, i32 29
  %field.at = getelementptr %record, ptr addrspace(5) %r, i32 0, i32 3, i32 2
  %field = load i16, ptr addrspace(5) %field.at
  %head = load volatile i32, ptr addrspace(5) %r
  store volatile i32 0, ptr addrspace(5) %r
  %inner = call i32 @launch_inputs()
  %a = sext i16 %short to i32
  %b = zext i16 %field to i32
  %c = select i1 %flag, i32 %first, i32 %last
  %d = mul i32 %a, %b
  %e = xor i32 %c, %d
  %f = add i32 %e, %head
  %g = add i32 %f, %inner
  %h = zext i32 %g to i64
  %sum = add i64 %h, %wide
  ret i64 %sum
}

; Its results do not fit in registers.
define <40 x i32> @spread(i32 %a) noinline {
  %one = insertelement <40 x i32> zeroinitializer, i32 %a, i32 39
  %next = add i32 %a, 7
  %two = insertelement <40 x i32> %one, i32 %next, i32 3
  ret <40 x i32> %two
}

define { i32, double } @pair(float %a, i32 %b) noinline {
  %wide = fpext float %a to double
  %one = insertvalue { i32, double } poison, i32 %b, 0
  %two = insertvalue { i32, double } %one, double %wide, 1
  ret { i32, double } %two
}

define void @fill(ptr %slots, i32 %count) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %value = call i32 @triple(i32 %i)
  %at = getelementptr i32, ptr %slots, i32 %i
  store i32 %value, ptr %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @triple(i32 %a) noinline {
  %r = mul i32 %a, 3
  ret i32 %r
}

; Each lane asks for a stack of its own size, beside a frame too large for an instruction's offset.
define i32 @growing(i32 %count) noinline {
  %fixed = alloca [1100 x i32], addrspace(5)
  %end = getelementptr i32, ptr addrspace(5) %fixed, i32 1099
  store volatile i32 %count, ptr addrspace(5) %end
  %slots = alloca i32, i32 %count, align 32, addrspace(5)
  %flat = addrspacecast ptr addrspace(5) %slots to ptr
  call void @fill(ptr %flat, i32 %count)
  %index = sub i32 %count, 1
  %at = getelementptr i32, ptr addrspace(5) %slots, i32 %index
  %last = load i32, ptr addrspace(5) %at
  %kept = load volatile i32, ptr addrspace(5) %end
  %sum = add i32 %last, %kept
  ret i32 %sum
}

define amdgpu_kernel void @calls(ptr addrspace(1) %out, i32 %seed) {
entry:
  %record = alloca %record, align 8, addrspace(5)
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %row = mul i32 %y, 10
  %rows = mul i32 %group, 20
  %local = add i32 %row, %x
  %id = add i32 %local, %rows
  %few = and i32 %id, 3

  %low = icmp ult i32 %x, 4
  %third = icmp eq i32 %few, 3
  %either = select i1 %low, ptr @fibonacci, ptr @triple
  %callee = select i1 %third, ptr @bounce, ptr %either
  %depth = add i32 %few, 1
  %indirect = call i32 %callee(i32 %depth)

  %odd = trunc i32 %id to i1
  br i1 %odd, label %then, label %else
then:
  %count = add i32 %x, 1
  %grown = call i32 @growing(i32 %count)
  br label %join
else:
  %vector = call <40 x i32> @spread(i32 %id)
  %high = extractelement <40 x i32> %vector, i32 39
  %early = extractelement <40 x i32> %vector, i32 3
  %product = mul i32 %high, %early
  br label %join
join:
  %joined = phi i32 [ %grown, %then ], [ %product, %else ]

  store %record { i32 5, i8 6, i64 7, [3 x i16] [i16 8, i16 9, i16 10] }, ptr addrspace(5) %record
  %one = insertelement <30 x i32> zeroinitializer, i32 %indirect, i32 0
  %two = insertelement <30 x i32> %one, i32 %seed, i32 29
  %sum = call i64 @many(<30 x i32> %two, i64 u0x300000004, i16 signext -3, ptr addrspace(5) byval(%record) align 8 %record, i1 %low)
  %head = load i32, ptr addrspace(5) %record

  %float = uitofp i32 %id to float
  %both = call { i32, double } @pair(float %float, i32 %head)
  %same = extractvalue { i32, double } %both, 0
  %double = extractvalue { i32, double } %both, 1

  %slot = getelementptr { i64, double, i32, i32, i32, i32 }, ptr addrspace(1) %out, i32 %id
  %r0 = insertvalue { i64, double, i32, i32, i32, i32 } poison, i64 %sum, 0
  %r1 = insertvalue { i64, double, i32, i32, i32, i32 } %r0, double %double, 1
  %r2 = insertvalue { i64, double, i32, i32, i32, i32 } %r1, i32 %same, 2
  %r3 = insertvalue { i64, double, i32, i32, i32, i32 } %r2, i32 %joined, 3
  %r4 = insertvalue { i64, double, i32, i32, i32, i32 } %r3, i32 %indirect, 4
  %r5 = insertvalue { i64, double, i32, i32, i32, i32 } %r4, i32 %seed, 5
  store { i64, double, i32, i32, i32, i32 } %r5, ptr addrspace(1) %slot
  ret void
}
