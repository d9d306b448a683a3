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
