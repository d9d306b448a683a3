//! The public API, as a dependent crate sees it.

mod builder;
mod surface;

use wavecc::sim::{Launch, Simulator};
use wavecc::{Compiler, Emit, Error, Module, Target};

const STORE: &str = r#"
define amdgpu_kernel void @k(i32 %n, ptr addrspace(1) %out) "target-features"="+wavefrontsize64" {
  %v = call i32 @twice(i32 %n)
  store i32 %v, ptr addrspace(1) %out
  ret void
}
declare i32 @twice(i32)"#;
const TWICE: &[u8] = b"define i32 @twice(i32 %n) {\n %v = add i32 %n, %n\n ret i32 %v\n}";

fn linked(target: &Target) -> Result<Module, Error> {
    let mut module = Compiler::new(target).parse("store.ll", STORE)?;
    module.link(&[TWICE]).map(|()| module)
}

#[test]
fn every_family_compiles_runs_and_is_read_back() -> Result<(), Error> {
    for id in ["cypress", "gfx600", "gfx90a:xnack-", "gfx1200"] {
        let target = id.parse()?;
        let (object, mut out) = (Compiler::new(&target).compile(linked(&target)?)?, [0]);
        Simulator::load(object.bytes())?.run(Launch::new("k", [1; 3], [1; 3]).value(21).buffer(&mut out))?;
        assert_eq!(out, [42], "{id}");
        assert_eq!(wavecc::inspect(object.bytes())?, object.kernels(), "{id}");
        assert!(!wavecc::disassemble(object.bytes())?.is_empty(), "{id}");
    }
    Ok(())
}

#[test]
fn ir_for_amdgcn_is_linked_and_reads_its_sizes_on_r600() -> Result<(), Error> {
    let source = r#"target triple = "amdgcn-amd-amdhsa"
        declare void @put(ptr addrspace(1), i16)
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
          %field = getelementptr i8, ptr addrspace(4) %packet, i64 6
          %size = load i16, ptr addrspace(4) %field
          call void @put(ptr addrspace(1) %out, i16 %size)
          ret void
        }"#;
    let library = b"define void @put(ptr addrspace(1) %p, i16 %n) { store i16 %n, ptr addrspace(1) %p ret void }";
    let (mut compiler, mut out) = (Compiler::new(&"cypress".parse()?), [0u16; 2]);
    let mut module = compiler.parse("k.ll", source)?;
    module.link(&[library])?;
    let refusal = Compiler::new(&"gfx900".parse()?).compile(module.clone()).unwrap_err();
    assert!(refusal.message().contains("IR for `r600`"));
    let launch = Launch::new("k", [2, 6, 1], [2, 3, 1]).buffer(&mut out);
    Simulator::load(compiler.compile(module)?.bytes())?.run(launch)?;
    assert_eq!(out, [3, 0]);
    Ok(())
}

#[test]
fn the_target_wins_over_the_module_where_it_names_a_mode() -> Result<(), Error> {
    for (features, is_wave32) in [("", 0), ("+wavefrontsize32", 1)] {
        let target = "gfx1100".parse::<Target>()?.with_features(features)?;
        let assembly = Compiler::new(&target).emit(linked(&target)?, Emit::Assembly)?.into_bytes();
        assert!(String::from_utf8_lossy(&assembly).contains(&format!(".amdhsa_wavefront_size32 {is_wave32}")));
    }
    Ok(())
}

#[test]
fn errors_have_a_position_at_every_stage() -> Result<(), Error> {
    let mut compiler = Compiler::new(&"gfx900".parse()?);
    assert_eq!(Module::parse("\n  nonsense").unwrap_err().position(), Some((2, 3)));
    assert_eq!(compiler.compile(Module::parse(STORE)?).unwrap_err().position().map(|(line, _)| line), Some(7));
    let mut module = Module::parse(STORE)?;
    let error = module.link(&[b"define i32 @twice(i32 %n) {\n\n\n nonsense\n}"]).unwrap_err();
    assert_eq!(error.position(), Some((4, 2)));
    assert!(compiler.compile(module).is_err());
    compiler.compile(linked(compiler.target())?).map(drop)
}

#[test]
fn a_failed_launch_leaves_its_buffers() -> Result<(), Error> {
    let target = "gfx900".parse()?;
    let (object, mut out) = (Compiler::new(&target).compile(linked(&target)?)?, [7u16]);
    let result = Simulator::load(object.bytes())?.run(Launch::new("k", [1; 3], [1; 3]).value(21).buffer(&mut out));
    assert!(result.unwrap_err().to_string().contains("bad access") && out == [7]);
    Ok(())
}
