; ModuleID = '<stdin>'
source_filename = "kernels.cl"
target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdhsa"

@matmul.left = internal unnamed_addr addrspace(3) global [64 x float] undef, align 4
@matmul.right = internal unnamed_addr addrspace(3) global [64 x float] undef, align 4

; Function Attrs: convergent nofree norecurse nounwind
define protected amdgpu_kernel void @matmul(ptr addrspace(1) noalias noundef readonly align 4 captures(none) %0, ptr addrspace(1) noalias noundef readonly align 4 captures(none) %1, ptr addrspace(1) noundef writeonly align 4 captures(none) %2, i32 noundef %3) local_unnamed_addr #0 !kernel_arg_addr_space !7 !kernel_arg_access_qual !8 !kernel_arg_type !9 !kernel_arg_base_type !9 !kernel_arg_type_qual !10 !reqd_work_group_size !11 {
  tail call void @llvm.experimental.noalias.scope.decl(metadata !12)
  tail call void @llvm.experimental.noalias.scope.decl(metadata !15)
  %5 = tail call i32 @llvm.amdgcn.workitem.id.x()
  %6 = and i32 %5, 7
  %7 = lshr i32 %5, 3
  %8 = tail call i32 @llvm.amdgcn.workgroup.id.x()
  %9 = lshr i32 %3, 3
  %10 = udiv i32 %8, %9
  %11 = mul i32 %10, %9
  %12 = sub i32 %8, %11
  %13 = shl nuw i32 %12, 3
  %14 = or disjoint i32 %13, %6
  %15 = icmp eq i32 %3, 0
  br i1 %15, label %79, label %16

16:                                               ; preds = %4
  %17 = shl i32 %10, 3
  %18 = add i32 %17, %7
  %19 = mul i32 %18, %3
  %20 = add i32 %19, %6
  %21 = getelementptr inbounds nuw float, ptr addrspace(3) @matmul.left, i32 %5
  %22 = getelementptr inbounds nuw float, ptr addrspace(3) @matmul.right, i32 %5
  %23 = and i32 %5, 1016
  %24 = getelementptr inbounds nuw float, ptr addrspace(3) @matmul.left, i32 %23
  %25 = getelementptr inbounds nuw float, ptr addrspace(3) @matmul.right, i32 %6
  %26 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 4
  %27 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 32
  %28 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 8
  %29 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 64
  %30 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 12
  %31 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 96
  %32 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 16
  %33 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 128
  %34 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 20
  %35 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 160
  %36 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 24
  %37 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 192
  %38 = getelementptr inbounds nuw i8, ptr addrspace(3) %24, i32 28
  %39 = getelementptr inbounds nuw i8, ptr addrspace(3) %25, i32 224
  br label %40

40:                                               ; preds = %40, %16
  %41 = phi i32 [ 0, %16 ], [ %77, %40 ]
  %42 = phi float [ 0.000000e+00, %16 ], [ %76, %40 ]
  %43 = add i32 %20, %41
  %44 = zext i32 %43 to i64
  %45 = getelementptr inbounds nuw float, ptr addrspace(1) %0, i64 %44
  %46 = load float, ptr addrspace(1) %45, align 4, !tbaa !17, !alias.scope !12, !noalias !15, !amdgpu.noclobber !19
  store float %46, ptr addrspace(3) %21, align 4, !tbaa !17, !noalias !20
  %47 = add i32 %41, %7
  %48 = mul i32 %47, %3
  %49 = add i32 %48, %14
  %50 = zext i32 %49 to i64
  %51 = getelementptr inbounds nuw float, ptr addrspace(1) %1, i64 %50
  %52 = load float, ptr addrspace(1) %51, align 4, !tbaa !17, !alias.scope !15, !noalias !12, !amdgpu.noclobber !19
  store float %52, ptr addrspace(3) %22, align 4, !tbaa !17, !noalias !20
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %53 = load float, ptr addrspace(3) %24, align 4, !tbaa !17, !noalias !20
  %54 = load float, ptr addrspace(3) %25, align 4, !tbaa !17, !noalias !20
  %55 = tail call float @llvm.fmuladd.f32(float %53, float %54, float %42)
  %56 = load float, ptr addrspace(3) %26, align 4, !tbaa !17, !noalias !20
  %57 = load float, ptr addrspace(3) %27, align 4, !tbaa !17, !noalias !20
  %58 = tail call float @llvm.fmuladd.f32(float %56, float %57, float %55)
  %59 = load float, ptr addrspace(3) %28, align 4, !tbaa !17, !noalias !20
  %60 = load float, ptr addrspace(3) %29, align 4, !tbaa !17, !noalias !20
  %61 = tail call float @llvm.fmuladd.f32(float %59, float %60, float %58)
  %62 = load float, ptr addrspace(3) %30, align 4, !tbaa !17, !noalias !20
  %63 = load float, ptr addrspace(3) %31, align 4, !tbaa !17, !noalias !20
  %64 = tail call float @llvm.fmuladd.f32(float %62, float %63, float %61)
  %65 = load float, ptr addrspace(3) %32, align 4, !tbaa !17, !noalias !20
  %66 = load float, ptr addrspace(3) %33, align 4, !tbaa !17, !noalias !20
  %67 = tail call float @llvm.fmuladd.f32(float %65, float %66, float %64)
  %68 = load float, ptr addrspace(3) %34, align 4, !tbaa !17, !noalias !20
  %69 = load float, ptr addrspace(3) %35, align 4, !tbaa !17, !noalias !20
  %70 = tail call float @llvm.fmuladd.f32(float %68, float %69, float %67)
  %71 = load float, ptr addrspace(3) %36, align 4, !tbaa !17, !noalias !20
  %72 = load float, ptr addrspace(3) %37, align 4, !tbaa !17, !noalias !20
  %73 = tail call float @llvm.fmuladd.f32(float %71, float %72, float %70)
  %74 = load float, ptr addrspace(3) %38, align 4, !tbaa !17, !noalias !20
  %75 = load float, ptr addrspace(3) %39, align 4, !tbaa !17, !noalias !20
  %76 = tail call float @llvm.fmuladd.f32(float %74, float %75, float %73)
  fence syncscope("workgroup") release, !noalias !20
  tail call void @llvm.amdgcn.s.barrier(), !noalias !20
  fence syncscope("workgroup") acquire, !noalias !20
  %77 = add i32 %41, 8
  %78 = icmp ult i32 %77, %3
  br i1 %78, label %40, label %79

79:                                               ; preds = %40, %4
  %80 = phi i32 [ 0, %4 ], [ %19, %40 ]
  %81 = phi float [ 0.000000e+00, %4 ], [ %76, %40 ]
  %82 = add i32 %80, %14
  %83 = zext i32 %82 to i64
  %84 = getelementptr inbounds nuw float, ptr addrspace(1) %2, i64 %83
  store float %81, ptr addrspace(1) %84, align 4, !tbaa !17, !noalias !20
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() #1

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef i32 @llvm.amdgcn.workgroup.id.x() #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #2

; Function Attrs: convergent nocallback nofree nounwind willreturn
declare void @llvm.amdgcn.s.barrier() #3

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #4

attributes #0 = { convergent nofree norecurse nounwind "amdgpu-flat-work-group-size"="64,64" "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-implicitarg-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #3 = { convergent nocallback nofree nounwind willreturn }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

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
!7 = !{i32 1, i32 1, i32 1, i32 0}
!8 = !{!"none", !"none", !"none", !"none"}
!9 = !{!"float*", !"float*", !"float*", !"uint"}
!10 = !{!"restrict const", !"restrict const", !"", !""}
!11 = !{i32 64, i32 1, i32 1}
!12 = !{!13}
!13 = distinct !{!13, !14, !"__clang_ocl_kern_imp_matmul: argument 0"}
!14 = distinct !{!14, !"__clang_ocl_kern_imp_matmul"}
!15 = !{!16}
!16 = distinct !{!16, !14, !"__clang_ocl_kern_imp_matmul: argument 1"}
!17 = !{!18, !18, i64 0}
!18 = !{!"float", !5, i64 0}
!19 = !{}
!20 = !{!13, !16}
