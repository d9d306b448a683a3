//! MFMA and WMMA in the simulator must give a plain matrix product, in kernels that LLVM compiled.
//!
//! The generated kernels take operands laid out as in AMD's Matrix Instruction Calculator. The kernels from tinygrad
//! and Triton take row-major matrices, so there the layouts are those of compilers that run on real hardware.

use std::io::Write;

use wavecc_sim::{Arg, Launch, Options, Simulator};
use wavecc_tests::{Need, Outcome, Suite, ensure, llvm, shared};

#[derive(Clone, Copy, PartialEq)]
enum Element {
    F16,
    Bf16,
    F32,
    F64,
    Int(usize),
    /// CDNA 3's, whose bias is 8.
    Fp8,
}
use Element::*;

impl Element {
    fn bits(self) -> usize {
        match self {
            Fp8 => 8,
            F16 | Bf16 => 16,
            F32 => 32,
            F64 => 64,
            Int(bits) => bits,
        }
    }

    /// For whole numbers that the type holds exactly.
    fn encode(self, number: i32) -> u64 {
        let single = u64::from((number as f32).to_bits());
        let rebiased =
            |bias: u64, fraction: u32| (single & 0x7fff_ffff).saturating_sub((127 - bias) << 23) >> (23 - fraction);
        match self {
            F16 => single >> 31 << 15 | rebiased(15, 10),
            Fp8 => single >> 31 << 7 | rebiased(8, 3),
            Bf16 => single >> 16,
            F32 => single,
            F64 => f64::from(number).to_bits(),
            Int(bits) => number as u64 & ((1 << bits) - 1),
        }
    }

    fn put(self, bytes: &mut [u8], index: usize, number: i32) {
        for bit in (0..self.bits()).filter(|&bit| self.encode(number) >> bit & 1 != 0) {
            bytes[(index * self.bits() + bit) / 8] |= 1 << ((index * self.bits() + bit) % 8);
        }
    }

    fn pack(self, numbers: impl ExactSizeIterator<Item = i32>) -> Vec<u8> {
        let mut bytes = vec![0; numbers.len() * self.bits() / 8];
        numbers.enumerate().for_each(|(index, number)| self.put(&mut bytes, index, number));
        bytes
    }
}

/// An arbitrary element of matrix `which`, from -2 to 2.
fn entry(which: usize, row: usize, column: usize) -> i32 {
    let hash = ((which << 40 | row << 20 | column) as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as i32 % 5 - 2
}

/// The target, the intrinsic, the IR types of A, B and C, the element types of A and C, and M, K and the blocks.
type Row = (&'static str, &'static str, [&'static str; 3], [Element; 2], [usize; 3]);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("gfx908", "mfma.f32.32x32x1f32", ["float", "float", "<32 x float>"], [F32, F32], [32, 1, 2]),
    ("gfx908", "mfma.f32.16x16x1f32", ["float", "float", "<16 x float>"], [F32, F32], [16, 1, 4]),
    ("gfx908", "mfma.f32.4x4x4f16", ["<4 x half>", "<4 x half>", "<4 x float>"], [F16, F32], [4, 4, 16]),
    ("gfx908", "mfma.f32.16x16x8bf16", ["<2 x i16>", "<2 x i16>", "<4 x float>"], [Bf16, F32], [16, 8, 1]),
    ("gfx908", "mfma.i32.32x32x8i8", ["i32", "i32", "<16 x i32>"], [Int(8), Int(32)], [32, 8, 1]),
    ("gfx90a", "mfma.f32.32x32x2f32", ["float", "float", "<16 x float>"], [F32, F32], [32, 2, 1]),
    ("gfx90a", "mfma.f32.32x32x4bf16.1k", ["<4 x i16>", "<4 x i16>", "<32 x float>"], [Bf16, F32], [32, 4, 2]),
    ("gfx90a", "mfma.f64.16x16x4f64", ["double", "double", "<4 x double>"], [F64, F64], [16, 4, 1]),
    ("gfx90a", "mfma.f64.4x4x4f64", ["double", "double", "double"], [F64, F64], [4, 4, 4]),
    ("gfx942", "mfma.f32.16x16x4f32", ["float", "float", "<4 x float>"], [F32, F32], [16, 4, 1]),
    ("gfx942", "mfma.f32.32x32x4.xf32", ["<2 x float>", "<2 x float>", "<16 x float>"], [F32, F32], [32, 4, 1]),
    ("gfx942", "mfma.i32.16x16x32.i8", ["i64", "i64", "<4 x i32>"], [Int(8), Int(32)], [16, 32, 1]),
    ("gfx942", "mfma.f32.32x32x16.fp8.fp8", ["i64", "i64", "<16 x float>"], [Fp8, F32], [32, 16, 1]),
    ("gfx942", "smfmac.f32.16x16x32.f16", ["<4 x half>", "<8 x half>", "<4 x float>"], [F16, F32], [16, 32, 1]),
    ("gfx950", "mfma.f32.32x32x16.f16", ["<8 x half>", "<8 x half>", "<16 x float>"], [F16, F32], [32, 16, 1]),
    ("gfx950", "mfma.i32.16x16x64.i8", ["<4 x i32>", "<4 x i32>", "<4 x i32>"], [Int(8), Int(32)], [16, 64, 1]),
    ("gfx1100", "wmma.f32.16x16x16.f16", ["<16 x half>", "<16 x half>", "<8 x float>"], [F16, F32], [16, 16, 1]),
    ("gfx1100", "wmma.i32.16x16x16.iu4", ["<2 x i32>", "<2 x i32>", "<8 x i32>"], [Int(4), Int(32)], [16, 16, 1]),
    ("gfx1100-wave64", "wmma.i32.16x16x16.iu8", ["<4 x i32>", "<4 x i32>", "<4 x i32>"], [Int(8), Int(32)], [16, 16, 1]),
    ("gfx1200", "wmma.f16.16x16x16.f16", ["<8 x half>", "<8 x half>", "<8 x half>"], [F16, F16], [16, 16, 1]),
    ("gfx1200", "wmma.i32.16x16x32.iu4", ["<2 x i32>", "<2 x i32>", "<8 x i32>"], [Int(4), Int(32)], [16, 32, 1]),
    ("gfx1200", "swmmac.f32.16x16x32.f16", ["<8 x half>", "<16 x half>", "<8 x float>"], [F16, F32], [16, 32, 1]),
    ("gfx1200-wave64", "wmma.f32.16x16x16.bf16", ["<4 x i16>", "<4 x i16>", "<4 x float>"], [Bf16, F32], [16, 16, 1]),
];

/// A file of `frontends/`, its element types, for tinygrad the size of the matrices, and the elements in a tile.
type FrontEnd = (&'static str, &'static [&'static str], [Element; 2], [usize; 2]);

#[rustfmt::skip]
const FRONT_ENDS: &[FrontEnd] = &[
    ("tinygrad-O2/matmul_f16_tc", &["gfx942", "gfx950", "gfx1100", "gfx1200"], [F16, F16], [1024, 16384]),
    ("tinygrad-O2/matmul_f16acc_tc", &["gfx1100", "gfx1200"], [F16, F16], [256, 16384]),
    ("triton-3.6/matmul_f16", &["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1200"], [F16, F16], [0, 16384]),
    ("triton-3.6/matmul_fp8", &["gfx942"], [Fp8, F16], [0, 4096]),
];

pub fn register(suite: &mut Suite) {
    for &row in ROWS {
        suite.test(format!("{}::{}", row.0, row.1), &[llvm::LLC], move || one_instruction(row));
    }
    for &(file, processors, elements, size) in FRONT_ENDS {
        for &processor in processors {
            suite.test(format!("{processor}::{file}"), &[llvm::LLC, Need::Shared], move || {
                front_end(file, processor, elements, size)
            });
        }
    }
}

/// Keeps elements 1 and 3 of the first four in a lane, 0 and 2 of the next, and so on.
const SPARSITY: u32 = 0x8d8d;

fn kernel(intrinsic: &str, [a, b, c]: [&str; 3]) -> String {
    let arguments = match intrinsic.split('.').collect::<Vec<_>>()[..] {
        ["mfma", ..] => format!("{a} %a, {b} %b, {c} %c, i32 0, i32 0, i32 0"),
        ["smfmac", ..] => format!("{a} %a, {b} %b, {c} %c, i32 {SPARSITY}, i32 0, i32 0"),
        ["swmmac", ..] => format!("{a} %a, {b} %b, {c} %c, i16 {SPARSITY}"),
        [_, "i32", ..] => format!("i1 true, {a} %a, i1 true, {b} %b, {c} %c, i1 false"),
        [_, "f16", ..] => format!("{a} %a, {b} %b, {c} %c, i1 false"),
        _ => format!("{a} %a, {b} %b, {c} %c"),
    };
    let load = |name, of| {
        format!(
            "%{name}.at = getelementptr {of}, ptr addrspace(1) %{name}.all, i32 %lane\n%{name} = load {of}, ptr addrspace(1) %{name}.at\n"
        )
    };
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %a.all, ptr addrspace(1) %b.all, ptr addrspace(1) %c.all) {{
        %lane = call i32 @llvm.amdgcn.workitem.id.x()\n{}
        %d = call {c} @llvm.amdgcn.{intrinsic}({arguments})
        store {c} %d, ptr addrspace(1) %c.at\nret void\n}}",
        [load("a", a), load("b", b), load("c", c)].concat(),
    )
}

/// The lanes that hold element `k` of a row of A or a column of B, and its number within each.
fn input_places(row: &Row, lanes: usize, block: usize, i: usize, k: usize) -> (Vec<usize>, usize) {
    let (target, intrinsic, _, [input, _], [m, depth, blocks]) = *row;
    let run = match &target[..5] {
        "gfx11" => return ((i..lanes).step_by(16).collect(), k),
        "gfx12" if intrinsic.starts_with("sw") => 8,
        "gfx12" => 64 / input.bits(),
        _ => return (vec![block * m + k / (depth * m * blocks / 64) * m * blocks + i], k % (depth * m * blocks / 64)),
    };
    (vec![16 * (k / run % (lanes / 16)) + i], k % run + k / (run * lanes / 16) * run)
}

fn output_place(row: &Row, lanes: usize, block: usize, i: usize, j: usize) -> (usize, usize) {
    let (target, _, _, [_, output], [m, ..]) = *row;
    let (height, across) = (if output == F64 { 1 } else { 4 }, 64 / m);
    let per_register = 64usize.div_ceil(m * m / height);
    match (&target[..5], lanes) {
        ("gfx11", _) => ((16 * i + j) % lanes, 16 * i / lanes),
        ("gfx12", 32) => (16 * (i / 8) + j, i % 8),
        ("gfx12", _) => (32 * (i / 4 % 2) + 16 * (i / 8) + j, i % 4),
        _ => (
            block % per_register * m + i / height % across * per_register * m + j,
            block * (m * m / 64) + i / (height * across) * height + i % height,
        ),
    }
}

fn one_instruction(row: Row) -> Outcome {
    let (target, intrinsic, types, [input, output], [m, depth, blocks]) = row;
    let (processor, is_wave64) = target.strip_suffix("-wave64").map_or((target, false), |processor| (processor, true));
    let lanes = if is_wave64 || processor.len() == "gfx942".len() { 64 } else { 32 };
    let is_sparse = intrinsic.starts_with('s');
    let (inputs, outputs) =
        (if processor == "gfx1100" { depth } else { m * depth * blocks / lanes }, m * m * blocks / lanes);
    let [mut a, mut b] = [0; 2].map(|_| vec![0; lanes * inputs * input.bits() / 8]);
    let [mut c, mut expected] = [0; 2].map(|_| vec![0; lanes * outputs * output.bits() / 8]);
    for (block, i) in (0..blocks).flat_map(|block| (0..m).map(move |i| (block, i))) {
        let mut dense_row = vec![0; depth];
        for (k, dense) in dense_row.iter_mut().enumerate() {
            let (holders, item) = input_places(&row, lanes, block, i, k);
            let kept = (0..2).find(|kept| SPARSITY as usize >> (item / 4 * 4 + 2 * kept) & 3 == item % 4);
            *dense = if is_sparse && kept.is_none() { 0 } else { entry(block, i, k) };
            for first in holders.into_iter().map(|lane| lane * inputs) {
                input.put(
                    &mut a,
                    if is_sparse { (first + item) / 4 * 2 + kept.unwrap_or(0) } else { first + item },
                    *dense,
                );
                input.put(&mut b, first + item, entry(16 + block, k, i));
            }
        }
        for j in 0..m {
            let ((lane, item), addend) = (output_place(&row, lanes, block, i, j), entry(32 + block, i, j));
            let product: i32 = dense_row.iter().enumerate().map(|(k, a)| a * entry(16 + block, k, j)).sum();
            output.put(&mut c, lane * outputs + item, addend);
            output.put(&mut expected, lane * outputs + item, addend + product);
        }
    }
    let mut source = tempfile::NamedTempFile::new()?;
    source.write_all(kernel(intrinsic, types).as_bytes())?;
    let flags = ["-filetype=obj", "-mattr=+wavefrontsize64"];
    let mut simulator = Simulator::load(&llvm::llc(source.path(), processor, &flags[..1 + usize::from(is_wave64)])?)?;
    let size = [lanes as u32, 1, 1];
    let result = result_of(&mut simulator, &Launch::new("k", size, size, [a, b, c].map(Arg::Buffer).into()), 2)?;
    ensure!(result == expected, "the result is not the product");
    Ok(())
}

fn result_of(simulator: &mut Simulator, launch: &Launch, argument: usize) -> Outcome<Vec<u8>> {
    let buffer = simulator.run(launch, &mut Options::default())?.buffers.swap_remove(argument).unwrap_or_default();
    buffer.undefined_store.map_or(Ok(buffer.bytes), |store| Err(store.to_string().into()))
}

/// Runs the first work-group, which computes one tile.
fn front_end(file: &str, processor: &str, [input, output]: [Element; 2], [size, tile]: [usize; 2]) -> Outcome {
    let source = shared(&format!("frontends/{file}.{processor}.ll"));
    let mut simulator = Simulator::load(&llvm::llc(&source, processor, &["-filetype=obj"])?)?;
    let name = simulator.object().kernels[0].name.clone();
    let lanes = if processor.len() == "gfx942".len() { 64 } else { 32 };
    let (rows, columns, depth) = if size == 0 { (128, 128, 192) } else { (64, size, size) };
    let matrix = |which, height, width: usize| {
        Arg::Buffer(input.pack((0..height * width).map(|at| entry(which, at / width, at % width))))
    };
    let (a, b, bytes) = (matrix(0, rows, depth), matrix(1, depth, columns), output.bits() / 8);
    let c = Arg::Buffer(vec![0xff; rows * columns * bytes]);
    let result = if size == 0 {
        let sizes =
            [rows, columns, depth, depth, columns, columns].map(|size| Arg::Value((size as u32).to_le_bytes().into()));
        let args = [a, b, c].into_iter().chain(sizes).chain([
            Arg::Value(vec![0; 8]),
            Arg::Value(vec![0; 8]),
            Arg::Local(1 << 16),
        ]);
        result_of(&mut simulator, &Launch::new(name, [4 * lanes, 1, 1], [4 * lanes, 1, 1], args.collect()), 2)?
    } else {
        result_of(&mut simulator, &Launch::new(name, [lanes, 4, 1], [lanes, 4, 1], vec![c, a, b]), 0)?
    };
    let written: Vec<_> =
        result.chunks(bytes).enumerate().filter(|(_, element)| element.iter().any(|&byte| byte != 0xff)).collect();
    ensure!(written.len() == tile, "{} elements were written", written.len());
    // Every seventh reaches all lanes and registers.
    for (at, element) in written.into_iter().step_by(7) {
        let product = (0..depth).map(|k| entry(0, at / columns, k) * entry(1, k, at % columns)).sum();
        ensure!(
            *element == output.encode(product).to_le_bytes()[..bytes],
            "element {at} is {element:x?}, not {product}"
        );
    }
    Ok(())
}
