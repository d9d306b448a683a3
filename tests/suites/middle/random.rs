//! Random kernels over integers of every width, vectors, memory and loops. None has undefined behaviour.

use std::fmt::Write;

use super::{Random, for_each_lowering, run};
use wavecc_tests::{Outcome, Suite, ensure};

const ITEMS: u32 = 16;
/// The bytes of each memory that belong to one work-item.
const SHARE: u32 = 256;
const WIDTHS: [u32; 18] = [1, 5, 8, 8, 16, 16, 24, 32, 32, 32, 32, 48, 64, 64, 64, 96, 128, 200];
const MEMORIES: [(&str, &str); 5] = [
    ("%global", "ptr addrspace(1)"),
    ("%other", "ptr addrspace(1)"),
    ("%local", "ptr addrspace(3)"),
    ("%private", "ptr addrspace(5)"),
    ("%flat", "ptr"),
];

pub fn register(suite: &mut Suite) {
    let seeds = std::env::var("WAVECC_SEEDS").map_or(200, |count| count.parse().expect("WAVECC_SEEDS is a number"));
    for part in 0..4 {
        suite.test(format!("generated::{part}"), &[], move || (part..seeds).step_by(4).try_for_each(check));
    }
}

fn check(seed: u64) -> Outcome {
    let mut generator = Generator {
        random: Random(seed),
        text: String::new(),
        values: Vec::new(),
        next: 0,
        block: 0,
        counters: Vec::new(),
    };
    // The first failure should be a small one.
    generator.kernel((1 + seed as u32 / 4).min(40));
    let mut noise = || (0..ITEMS * SHARE / 8).flat_map(|_| generator.random.edgy().to_le_bytes()).collect();
    let buffers = [vec![0; (ITEMS * SHARE * 4) as usize], noise()];
    let compare = || {
        let module = wavecc_llvm::parse(&generator.text)?;
        let expected = run(&module, ITEMS, &buffers)?;
        for_each_lowering(&module, |lowered| {
            let difference = run(lowered, ITEMS, &buffers)?.iter().zip(&expected).position(|(a, b)| a != b);
            ensure!(difference.is_none(), "byte {difference:?} differs");
            Ok(())
        })
    };
    compare()
        .map_err(|error| format!("seed {seed}: {}\n{}", error.message().unwrap_or_default(), generator.text).into())
}

/// An integer type, or a vector of them if it has lanes.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    bits: u32,
    lanes: u32,
}

impl Shape {
    const I32: Shape = Shape { bits: 32, lanes: 0 };

    fn total(self) -> u32 {
        self.bits * self.lanes.max(1)
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.lanes == 0 { write!(f, "i{}", self.bits) } else { write!(f, "<{} x i{}>", self.lanes, self.bits) }
    }
}

struct Generator {
    random: Random,
    text: String,
    /// The values in scope.
    values: Vec<(String, Shape)>,
    /// The counters of the enclosing loops, each below four.
    counters: Vec<String>,
    next: u32,
    block: u32,
}

macro_rules! emit {
    ($generator:ident, $($format:tt)*) => { writeln!($generator.text, $($format)*).unwrap() };
}

macro_rules! define {
    ($generator:ident, $($format:tt)*) => {{
        let name = format!("%v{}", $generator.fresh());
        emit!($generator, "  {name} = {}", format!($($format)*));
        name
    }};
}

impl Generator {
    fn fresh(&mut self) -> u32 {
        self.next += 1;
        self.next
    }

    fn kernel(&mut self, statements: u32) {
        emit!(
            self,
            "@lds = internal addrspace(3) global [{} x i8] poison, align 16
define amdgpu_kernel void @test(ptr addrspace(1) noalias %out, ptr addrspace(1) %in) {{
b0:
  %private = alloca [{SHARE} x i8], align 16, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %start = mul i32 %id, {SHARE}
  %global = getelementptr i8, ptr addrspace(1) %in, i32 %start
  %other = getelementptr [{SHARE} x i8], ptr addrspace(1) %in, i32 %id
  %local = getelementptr i8, ptr addrspace(3) @lds, i32 %start
  %flat = addrspacecast ptr addrspace(3) %local to ptr",
            ITEMS * SHARE
        );
        let copy = |to: &str, from: &str| format!("  call void @llvm.memcpy({to}, {from}, i64 {SHARE}, i1 false)");
        let memories = [
            "ptr addrspace(1) align 16 %global",
            "ptr addrspace(3) align 16 %local",
            "ptr addrspace(5) align 16 %private",
        ];
        memories[1..].iter().for_each(|memory| emit!(self, "{}", copy(memory, memories[0])));
        self.statements(statements, 0);
        for (name, shape) in self
            .values
            .clone()
            .into_iter()
            .filter(|(_, shape)| shape.total() <= 256)
            .rev()
            .take(8)
            .zip(0..)
            .map(|((name, shape), n)| (name, (shape, n)))
        {
            let at = define!(
                self,
                "getelementptr [4 x [{SHARE} x i8]], ptr addrspace(1) %out, i32 %id, i32 3, i32 {}",
                32 * shape.1
            );
            let whole = self.convert(name, shape.0, Shape { bits: shape.0.total().next_multiple_of(8), lanes: 0 });
            emit!(self, "  store i{} {whole}, ptr addrspace(1) {at}, align 8", shape.0.total().next_multiple_of(8));
        }
        for (index, memory) in memories.iter().enumerate() {
            let at = define!(self, "getelementptr [4 x [{SHARE} x i8]], ptr addrspace(1) %out, i32 %id, i32 {index}");
            emit!(self, "{}", copy(&format!("ptr addrspace(1) align 16 {at}"), memory));
        }
        emit!(self, "  ret void\n}}");
    }

    fn shape(&mut self) -> Shape {
        let bits = self.random.pick(&WIDTHS);
        Shape { bits, lanes: if bits <= 64 { self.random.pick(&[0, 0, 0, 0, 0, 0, 1, 2, 3, 4]) } else { 0 } }
    }

    fn constant(&mut self, shape: Shape, bits: u64) -> String {
        let unused = 64u32.saturating_sub(shape.bits);
        let number = (bits << unused) as i64 >> unused;
        if shape.lanes == 0 { number.to_string() } else { format!("splat (i{} {number})", shape.bits) }
    }

    fn convert(&mut self, mut name: String, from: Shape, to: Shape) -> String {
        let whole = |shape: Shape| if from.lanes == to.lanes { shape } else { Shape { bits: shape.total(), lanes: 0 } };
        let resize = if whole(from).bits > whole(to).bits { "trunc" } else { self.random.pick(&["zext", "sext"]) };
        for (op, from, to) in
            [("bitcast", from, whole(from)), (resize, whole(from), whole(to)), ("bitcast", whole(to), to)]
        {
            if from != to {
                name = define!(self, "{op} {from} {name} to {to}");
            }
        }
        name
    }

    fn operand(&mut self, shape: Shape) -> String {
        match self.random.below(8) {
            0 | 1 => {
                let bits = self.random.edgy();
                self.constant(shape, bits)
            }
            choice if choice == 2 || self.values.is_empty() => {
                let from = Shape { bits: shape.total().next_multiple_of(8), lanes: 0 };
                let loaded = self.load(from);
                self.convert(loaded, from, shape)
            }
            _ => {
                let (name, from) = self.random.pick(&self.values[self.values.len().saturating_sub(6)..]);
                self.convert(name, from, shape)
            }
        }
    }

    /// A pointer with room for 32 bytes, and its alignment.
    fn address(&mut self) -> (String, u32) {
        let (memory, ty) = self.random.pick(&MEMORIES);
        let align = self.random.pick(&[1, 2, 4, 4, 4, 8, 16]);
        let mut index = self.random.below(4).to_string();
        if !self.counters.is_empty() && self.random.below(2) == 0 {
            let (counter, op) =
                (self.random.pick(&self.counters), self.random.pick(&["add nsw", "add nuw", "mul nsw", "add"]));
            index = define!(self, "{op} i32 {counter}, {index}");
        } else if self.random.below(12) == 0 {
            let any = self.operand(Shape::I32);
            let low = define!(self, "and i32 {any}, 7");
            index = define!(self, "add i32 {low}, {index}");
        }
        let pointer = define!(self, "getelementptr [{align} x i8], {ty} {memory}, i32 {index}");
        (format!("{ty} {pointer}"), align)
    }

    fn load(&mut self, shape: Shape) -> String {
        let (pointer, align) = self.address();
        define!(self, "load {shape}, {pointer}, align {align}")
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            let recent = self.values.last().map(|&(_, shape)| shape).filter(|_| self.random.below(3) > 0);
            let shape = recent.unwrap_or_else(|| self.shape());
            let name = match self.random.below(20) {
                0 if depth < 2 => self.counted_loop(shape, depth),
                1 if depth < 3 => self.conditional(shape, depth),
                2 | 3 => {
                    self.accesses(shape);
                    continue;
                }
                _ => self.operation(shape),
            };
            self.values.push((name, shape));
        }
    }

    /// Loads and stores near each other, as merging likes them.
    fn accesses(&mut self, shape: Shape) {
        let shape = if shape.bits.is_multiple_of(8) && shape.total() <= 128 { shape } else { Shape::I32 };
        let ((base, align), bytes) = (self.address(), shape.total() / 8);
        let ty = base.rsplit_once(' ').unwrap().0.to_string();
        for _ in 0..=self.random.below(6) {
            let offset = bytes * self.random.below(4);
            let (at, align) =
                (define!(self, "getelementptr i8, {base}, i32 {offset}"), 1 << (align | offset).trailing_zeros());
            let (value, kind) = (self.operand(shape), self.random.below(12));
            let name = match kind {
                0 if shape.lanes == 0 && [1, 2, 4, 8].contains(&bytes) && align >= bytes => {
                    let op =
                        self.random.pick(&["xchg", "add", "nand", "max", "umin", "uinc_wrap", "udec_wrap", "usub_sat"]);
                    define!(self, "atomicrmw {op} {ty} {at}, {shape} {value} monotonic, align {align}")
                }
                1 => {
                    let (from, length) = (self.address().0, self.operand(Shape::I32));
                    let length = define!(self, "and i32 {length}, 31");
                    emit!(self, "  call void @llvm.memmove({ty} {at}, {from}, i32 {length}, i1 false)");
                    continue;
                }
                ..7 => define!(self, "load {shape}, {ty} {at}, align {align}"),
                _ => {
                    emit!(self, "  store {shape} {value}, {ty} {at}, align {align}");
                    continue;
                }
            };
            self.values.push((name, shape));
        }
    }

    fn operation(&mut self, shape: Shape) -> String {
        let (a, b) = (self.operand(shape), self.operand(shape));
        let flags = Shape { bits: 1, ..shape };
        match self.random.below(12) {
            0..4 => {
                let op = self.random.pick(&["add", "sub", "mul", "and", "and", "or", "xor"]);
                define!(self, "{op} {shape} {a}, {b}")
            }
            4 | 5 => {
                let (op, most) = (self.random.pick(&["shl", "lshr", "ashr"]), self.random.below(shape.bits));
                let mut by = self.constant(shape, most.into());
                if self.random.below(3) == 0 {
                    by = define!(self, "and {shape} {b}, {by}");
                }
                define!(self, "{op} {shape} {a}, {by}")
            }
            6 if shape.bits > 2 => {
                let (op, [one, three]) =
                    (self.random.pick(&["udiv", "sdiv", "urem", "srem"]), [1, 3].map(|n| self.constant(shape, n)));
                let above = define!(self, "add {shape} {b}, {one}");
                let is_unsafe = define!(self, "icmp ule {shape} {above}, {one}");
                let divisor = define!(self, "select {flags} {is_unsafe}, {shape} {three}, {shape} {b}");
                define!(self, "{op} {shape} {a}, {divisor}")
            }
            7 => {
                let op =
                    self.random.pick(&["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]);
                define!(self, "call {shape} @llvm.{op}({shape} {a}, {shape} {b})")
            }
            8 => {
                let (op, by) = (self.random.pick(&["fshl", "fshr"]), self.operand(shape));
                define!(self, "call {shape} @llvm.{op}({shape} {a}, {shape} {b}, {shape} {by})")
            }
            9 => match self.random.pick(&["abs", "ctlz", "cttz", "ctpop", "bitreverse", "bswap"]) {
                op @ ("abs" | "ctlz" | "cttz") => define!(self, "call {shape} @llvm.{op}({shape} {a}, i1 false)"),
                "bswap" if !shape.bits.is_multiple_of(16) => define!(self, "freeze {shape} {a}"),
                op => define!(self, "call {shape} @llvm.{op}({shape} {a})"),
            },
            10 if shape.lanes > 0 => {
                let any = self.operand(Shape::I32);
                let index = define!(self, "urem i32 {any}, {}", shape.lanes);
                let lane = define!(self, "extractelement {shape} {a}, i32 {index}");
                let to = if self.random.below(2) == 0 { &index } else { "0" };
                define!(self, "insertelement {shape} {b}, i{} {lane}, i32 {to}", shape.bits)
            }
            _ => {
                let order = self.random.pick(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]);
                let (test, other) = (define!(self, "icmp {order} {shape} {a}, {b}"), self.operand(shape));
                let other = if self.random.below(2) == 0 { b } else { other };
                define!(self, "select {flags} {test}, {shape} {a}, {shape} {other}")
            }
        }
    }

    fn start_block(&mut self, block: u32) {
        self.block = block;
        emit!(self, "b{block}:");
    }

    /// A few statements in a scope of their own, and a value that they give.
    fn body(&mut self, shape: Shape, depth: u32) -> String {
        let (scope, count) = (self.values.len(), self.random.pick(&[0, 0, 1, 3, 6]));
        self.statements(count, depth + 1);
        let result = self.operand(shape);
        self.values.truncate(scope);
        result
    }

    fn conditional(&mut self, shape: Shape, depth: u32) -> String {
        let (test, [first, second, join]) = (self.operand(Shape { bits: 1, lanes: 0 }), [(); 3].map(|()| self.fresh()));
        emit!(self, "  br i1 {test}, label %b{first}, label %b{second}");
        let [a, b] = [first, second].map(|arm| {
            self.start_block(arm);
            let result = self.body(shape, depth);
            emit!(self, "  br label %b{join}");
            format!("[{result}, %b{}]", self.block)
        });
        self.start_block(join);
        define!(self, "phi {shape} {a}, {b}")
    }

    /// A loop that tests at the top, as unoptimised front ends write it.
    fn counted_loop(&mut self, shape: Shape, depth: u32) -> String {
        let (initial, any) = (self.operand(shape), self.operand(Shape::I32));
        let (bound, before) = (define!(self, "and i32 {any}, 3"), self.block);
        let [header, body, latch, exit] = [(); 4].map(|()| self.fresh());
        emit!(self, "  br label %b{header}\nb{header}:");
        let counter = define!(self, "phi i32 [0, %b{before}], [%next{latch}, %b{latch}]");
        let carried = define!(self, "phi {shape} [{initial}, %b{before}], [%carried{latch}, %b{latch}]");
        let order = self.random.pick(&["ult", "slt", "ne"]);
        let test = define!(self, "icmp {order} i32 {counter}, {bound}");
        emit!(self, "  br i1 {test}, label %b{body}, label %b{exit}");
        self.start_block(body);
        self.values.extend([(counter.clone(), Shape::I32), (carried.clone(), shape)]);
        self.counters.push(counter.clone());
        let result = self.body(shape, depth);
        self.counters.pop();
        emit!(self, "  br label %b{latch}\nb{latch}:\n  %carried{latch} = xor {shape} {carried}, {result}");
        emit!(self, "  %next{latch} = add i32 {counter}, 1\n  br label %b{header}");
        self.start_block(exit);
        carried
    }
}
