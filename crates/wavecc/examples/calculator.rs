//! A JIT for a tiny language: formulas of `x` in reverse Polish notation, applied to every element of an array.
//!
//! `cargo run -p wavecc --features simulator --example calculator -- x x '*' 9 + sqrt`

use std::error::Error;

use wavecc::sim::{Arg, Launch, Options, Simulator};
use wavecc::{Compiler, Dim, Module, Type};

fn build(words: &[String]) -> Result<Module, Box<dyn Error>> {
    let mut module = Module::new();
    let (mut b, [data]) = module.kernel("formula", [Type::GLOBAL_PTR]);
    let id = b.global_id(Dim::X);
    let slot = b.element_ptr(Type::F32, data, id);
    let x = b.load(Type::F32, slot);
    let mut stack = Vec::new();
    for word in words {
        let (operands, value) = match (word.as_str(), &stack[..]) {
            ("x", _) => (0, x),
            ("sqrt", &[.., a]) => (1, b.sqrt(a)),
            ("+", &[.., left, right]) => (2, b.fadd(left, right)),
            ("-", &[.., left, right]) => (2, b.fsub(left, right)),
            ("*", &[.., left, right]) => (2, b.fmul(left, right)),
            ("/", &[.., left, right]) => (2, b.fdiv(left, right)),
            _ => (0, b.f32(word.parse().map_err(|_| format!("`{word}` is unknown, or has too few operands"))?)),
        };
        stack.truncate(stack.len() - operands);
        stack.push(value);
    }
    let [result] = stack[..] else { return Err("the formula must leave one value".into()) };
    b.store(slot, result);
    b.ret();
    Ok(module)
}

fn evaluate(words: &[String], inputs: &[f32]) -> Result<Vec<f32>, Box<dyn Error>> {
    let object = Compiler::new(&"gfx1100".parse()?).compile(build(words)?)?;
    let data = Arg::Buffer(inputs.iter().flat_map(|x| x.to_le_bytes()).collect());
    let launch = Launch::new("formula", [inputs.len() as u32, 1, 1], [64, 1, 1], vec![data]);
    let outcome = Simulator::load(object.bytes())?.run(&launch, &mut Options::default())?;
    let results = outcome.buffers.iter().flatten().flat_map(|buffer| buffer.bytes.as_chunks().0);
    Ok(results.map(|&bytes| f32::from_le_bytes(bytes)).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    println!("{:?}", evaluate(&words, &[0.0, 1.0, 2.0, 3.0, 4.0])?);
    Ok(())
}

#[test]
fn hypotenuse() {
    assert_eq!(evaluate(&["x", "x", "*", "9", "+", "sqrt"].map(String::from), &[0.0, 4.0]).unwrap(), [3.0, 5.0]);
}
