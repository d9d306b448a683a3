; ModuleID = '<stdin>'
source_filename = "kernels.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@collatz.steps = internal unnamed_addr addrspace(3) global [64 x i32] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @collatz(ptr addrspace(1) noundef writeonly align 4 captures(none) %0) local_unnamed_addr #0 !kernel_arg_addr_space !7 !kernel_arg_access_qual !8 !kernel_arg_type !9 !kernel_arg_base_type !9 !kernel_arg_type_qual !10 !reqd_work_group_size !11 {
  %2 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %3 = shl i32 %2, 6
  %4 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %5 = add nuw nsw i32 %4, 1
  %6 = add i32 %5, %3
  %7 = icmp eq i32 %6, 1
  br i1 %7, label %10, label %8

8:                                                ; preds = %1
  %9 = zext i32 %6 to i64
  br label %14

10:                                               ; preds = %24, %1
  %11 = phi i32 [ 0, %1 ], [ %26, %24 ]
  %12 = getelementptr inbounds nuw i32, ptr addrspace(3) @collatz.steps, i32 %4
  store i32 %11, ptr addrspace(3) %12, align 4, !tbaa !3
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %13 = icmp samesign ult i32 %4, 32
  br i1 %13, label %28, label %34

14:                                               ; preds = %24, %8
  %15 = phi i64 [ %25, %24 ], [ %9, %8 ]
  %16 = phi i32 [ %26, %24 ], [ 0, %8 ]
  %17 = and i64 %15, 1
  %18 = icmp eq i64 %17, 0
  br i1 %18, label %22, label %19

19:                                               ; preds = %14
  %20 = mul i64 %15, 3
  %21 = add i64 %20, 1
  br label %24

22:                                               ; preds = %14
  %23 = lshr exact i64 %15, 1
  br label %24

24:                                               ; preds = %22, %19
  %25 = phi i64 [ %21, %19 ], [ %23, %22 ]
  %26 = add i32 %16, 1
  %27 = icmp eq i64 %25, 1
  br i1 %27, label %10, label %14

28:                                               ; preds = %10
  %29 = getelementptr inbounds nuw i8, ptr addrspace(3) %12, i32 128
  %30 = load i32, ptr addrspace(3) %29, align 4, !tbaa !3
  %31 = load i32, ptr addrspace(3) %12, align 4, !tbaa !3
  %32 = icmp ugt i32 %30, %31
  br i1 %32, label %33, label %34

33:                                               ; preds = %28
  store i32 %30, ptr addrspace(3) %12, align 4, !tbaa !3
  br label %34

34:                                               ; preds = %33, %28, %10
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %35 = icmp samesign ult i32 %4, 16
  br i1 %35, label %36, label %42

36:                                               ; preds = %34
  %37 = getelementptr inbounds nuw i8, ptr addrspace(3) %12, i32 64
  %38 = load i32, ptr addrspace(3) %37, align 4, !tbaa !3
  %39 = load i32, ptr addrspace(3) %12, align 4, !tbaa !3
  %40 = icmp ugt i32 %38, %39
  br i1 %40, label %41, label %42

41:                                               ; preds = %36
  store i32 %38, ptr addrspace(3) %12, align 4, !tbaa !3
  br label %42

42:                                               ; preds = %41, %36, %34
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %43 = icmp samesign ult i32 %4, 8
  br i1 %43, label %44, label %50

44:                                               ; preds = %42
  %45 = getelementptr inbounds nuw i8, ptr addrspace(3) %12, i32 32
  %46 = load i32, ptr addrspace(3) %45, align 4, !tbaa !3
  %47 = load i32, ptr addrspace(3) %12, align 4, !tbaa !3
  %48 = icmp ugt i32 %46, %47
  br i1 %48, label %49, label %50

49:                                               ; preds = %44
  store i32 %46, ptr addrspace(3) %12, align 4, !tbaa !3
  br label %50

50:                                               ; preds = %49, %44, %42
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %51 = icmp samesign ult i32 %4, 4
  br i1 %51, label %52, label %58

52:                                               ; preds = %50
  %53 = getelementptr inbounds nuw i8, ptr addrspace(3) %12, i32 16
  %54 = load i32, ptr addrspace(3) %53, align 4, !tbaa !3
  %55 = load i32, ptr addrspace(3) %12, align 4, !tbaa !3
  %56 = icmp ugt i32 %54, %55
  br i1 %56, label %57, label %58

57:                                               ; preds = %52
  store i32 %54, ptr addrspace(3) %12, align 4, !tbaa !3
  br label %58

58:                                               ; preds = %57, %52, %50
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %59 = icmp samesign ult i32 %4, 2
  br i1 %59, label %60, label %66

60:                                               ; preds = %58
  %61 = getelementptr inbounds nuw i8, ptr addrspace(3) %12, i32 8
  %62 = load i32, ptr addrspace(3) %61, align 4, !tbaa !3
  %63 = load i32, ptr addrspace(3) %12, align 4, !tbaa !3
  %64 = icmp ugt i32 %62, %63
  br i1 %64, label %65, label %66

65:                                               ; preds = %60
  store i32 %62, ptr addrspace(3) %12, align 4, !tbaa !3
  br label %66

66:                                               ; preds = %65, %60, %58
  fence syncscope("workgroup") release
  tail call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %67 = icmp eq i32 %4, 0
  br i1 %67, label %68, label %78

68:                                               ; preds = %66
  %69 = load <2 x i32>, ptr addrspace(3) %12, align 4, !tbaa !3
  %70 = extractelement <2 x i32> %69, i64 0
  %71 = extractelement <2 x i32> %69, i64 1
  %72 = icmp ugt i32 %71, %70
  br i1 %72, label %73, label %74

73:                                               ; preds = %68
  store i32 %71, ptr addrspace(3) %12, align 4, !tbaa !3
  br label %74

74:                                               ; preds = %73, %68
  %75 = zext i32 %2 to i64
  %76 = getelementptr inbounds nuw i32, ptr addrspace(1) %0, i64 %75
  %77 = load i32, ptr addrspace(3) @collatz.steps, align 4, !tbaa !3
  store i32 %77, ptr addrspace(1) %76, align 4, !tbaa !3
  br label %78

78:                                               ; preds = %74, %66
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #2

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { convergent nocallback nofree nounwind willreturn }

!llvm.module.flags = !{!0, !1}
!opencl.ocl.version = !{!2}
!llvm.errno.tbaa = !{!3}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 1, i32 2}
!3 = !{!4, !4, i64 0}
!4 = !{!"int", !5, i64 0}
!5 = !{!"omnipotent char", !6, i64 0}
!6 = !{!"Simple C/C++ TBAA"}
!7 = !{i32 1}
!8 = !{!"none"}
!9 = !{!"uint*"}
!10 = !{!""}
!11 = !{i32 64, i32 1, i32 1}
