//! Builds a kernel, compiles it and runs it in the simulator.

use wavecc::sim::{Arg, Launch, Options, Simulator};
use wavecc::{Compiler, Dim, Module, Target, Type};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target: Target = "gfx1100".parse()?;
    let mut module = Module::new();
    let (mut b, [out]) = module.kernel("iota", [Type::GLOBAL_PTR]);
    let id = b.workitem_id(Dim::X);
    let slot = b.element_ptr(Type::I32, out, id);
    b.store(slot, id);
    b.ret();
    let object = Compiler::new(&target).compile(module)?;
    println!("{:#?}", object.kernels());

    let launch = Launch::new("iota", [8, 1, 1], [8, 1, 1], vec![Arg::Buffer(vec![0; 32])]);
    let outcome = Simulator::load(object.bytes())?.run(&launch, &mut Options::default())?;
    for buffer in outcome.buffers.iter().flatten() {
        println!("{:?}", buffer.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>());
    }
    Ok(())
}
