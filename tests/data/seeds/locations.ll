; Debug metadata for the mutation fuzzer to start from.
define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %a) !dbg !3 {
  %b = mul i32 %a, %a, !dbg !6
  store i32 %b, ptr addrspace(1) %p, !dbg !7
  ret void, !dbg !DILocation(line: 9, scope: !3)
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "k.c", directory: "/src")
!3 = distinct !DISubprogram(name: "k", file: !2, line: 5, type: !8, spFlags: DISPFlagDefinition, unit: !1)
!4 = distinct !DISubprogram(name: "f", linkageName: "_Z1fi", file: !2, line: 1, type: !8, spFlags: DISPFlagDefinition, unit: !1)
!5 = distinct !DILexicalBlock(scope: !4, file: !2, line: 2)
!6 = !DILocation(line: 2, column: 3, scope: !5, inlinedAt: !7)
!7 = !DILocation(line: 6, column: 7, scope: !3)
!8 = !DISubroutineType(types: !{})
