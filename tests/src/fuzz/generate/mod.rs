//! Writes a random program whose results the IR fixes to the bit, but for the payloads of NaNs.
//!
//! Each program draws a few types and a few kinds of statement, so that it goes deep into some corner rather than
//! touching all of them. Every value that nothing uses is stored, and so compared.

/// Adds `$ = …` as a line, and gives its name. The role is `Free` unless one comes first.
macro_rules! define {
    ($generator:expr, $role:ident: $ty:expr, $($format:tt)*) => {{
        let text = format!("$ = {}", format_args!($($format)*));
        $generator.line(Role::$role, $ty, text)
    }};
    ($generator:expr, $ty:expr, $($format:tt)*) => { define!($generator, Free: $ty, $($format)*) };
}

mod calls;
mod control;
mod float;
mod integer;
mod kernel;
mod lanes;
mod memory;
mod operand;
mod output;

use wavecc_driver::Target;
use wavecc_driver::isa::r600::{Chip, Family};
use wavecc_driver::isa::{Feature, Op};

use super::program::{Block, Facts, Line, Program, Role, Spread, values_in};
use super::types::*;
use crate::Random;

/// What a processor can do. The default is the least, which is that of R600.
#[derive(Clone, Copy, Default)]
pub struct Abilities {
    /// Stores, LDS, barriers and atomics. Without them a program folds its results into one vector.
    pub stores: bool,
    /// 64-bit atomics, operations across lanes, the target's intrinsics, and f32 denormals.
    pub is_gcn: bool,
    /// Flat pointers, and calls that are not inlined.
    pub flat: bool,
    /// Permutes, DPP, `v_perm_b32`, and 16-bit vectors as arguments.
    pub permutes: bool,
}

impl Abilities {
    pub fn of(target: &Target) -> Abilities {
        match Chip::new(target) {
            Some(chip) => Abilities { stores: chip.family() >= Family::Evergreen, ..Abilities::default() },
            None => Abilities {
                stores: true,
                is_gcn: true,
                flat: target.has(Feature::FlatAddressing),
                permutes: target.supports(Op::DsBpermuteB32),
            },
        }
    }
}

type Statement = fn(&mut Generator);

/// Each kind of statement, with its weight in the programs that have it.
const STATEMENTS: [(Statement, u32); 15] = [
    (Generator::expression, 12),
    (Generator::conditional, 4),
    (Generator::random_graph, 2),
    (Generator::counted_loop, 3),
    (Generator::accesses, 5),
    (Generator::new_pointer, 1),
    (Generator::block_transfer, 1),
    (Generator::round_trip, 1),
    (Generator::own_atomic, 1),
    (Generator::shared_atomic, 1),
    (Generator::exchange, 2),
    (Generator::across_lanes, 3),
    (Generator::mixed_precision, 1),
    (Generator::pair_of_operations, 1),
    (Generator::crowd, 1),
];

/// What the control flow around a statement allows.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    /// How often the statement may run, at most.
    repeats: u32,
    /// The whole work-group gets here together.
    is_convergent: bool,
    /// No transformation may change which lanes get here together.
    has_fixed_lanes: bool,
    may_return: bool,
}

/// The function being written.
#[derive(Default)]
struct Body {
    blocks: Vec<Block>,
    current: usize,
    /// The values that dominate the current place, oldest first.
    scope: Vec<usize>,
    /// The counters of the loops around, each with its type and a bound that it stays below.
    counters: Vec<(String, Type, u32)>,
    /// `None` in the kernel.
    result: Option<Type>,
    /// The work-item's number in its group, and in the launch.
    id: String,
    global_id: String,
    /// The work-item's part of each output.
    outputs: [String; 4],
}

struct Generator {
    random: Random,
    abilities: Abilities,
    program: Program,
    is_used: Vec<bool>,
    palette: Vec<Type>,
    statements: Vec<Statement>,
    /// How many more statements may be written.
    budget: u32,
    flushes_denormals: bool,
    has_barriers: bool,
    /// Whether addresses may depend on data. If not, unrolling can turn private arrays into registers.
    has_variable_indices: bool,
    callees: Vec<calls::Callee>,
    cells: memory::Cells,
    body: Body,
    context: Context,
    /// The most that the operands being chosen may differ between work-items.
    spread: Spread,
    /// How many operations the operand being chosen is nested in.
    nesting: u32,
}

pub fn generate(seed: u64, abilities: Abilities) -> Program {
    let mut random = Random(seed);
    let mut palette = vec![I32];
    palette.extend((0..=random.below(4)).map(|_| random_type(&mut random)).collect::<Vec<_>>());
    let mut statements = vec![Generator::expression as Statement; 3];
    for (statement, weight) in STATEMENTS {
        statements.extend((0..weight * random.pick(&[0, 0, 1, 1, 3])).map(|_| statement));
    }
    let has_barriers = abilities.stores && random.one_in(5);
    let may_return = abilities.stores && !has_barriers;
    let mut generator = Generator {
        abilities,
        program: Program::default(),
        is_used: Vec::new(),
        palette,
        statements,
        budget: 0,
        flushes_denormals: !abilities.is_gcn || random.one_in(8),
        has_barriers,
        has_variable_indices: !random.one_in(3),
        callees: Vec::new(),
        cells: memory::Cells::default(),
        body: Body::default(),
        context: Context { depth: 0, repeats: 1, is_convergent: true, has_fixed_lanes: true, may_return },
        spread: Spread::Divergent,
        nesting: 0,
        random,
    };
    generator.module();
    generator.program.prune();
    generator.program
}

fn random_type(random: &mut Random) -> Type {
    let lanes = random.pick(&[0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 3, 4, 4, 8]);
    let ty = match random.below(20) {
        0..9 => Type::int(random.pick(&[1, 8, 8, 16, 16, 16, 32, 64, 64, 64])),
        9 | 10 => Type::int(random.pick(&[2, 4, 5, 7, 12, 17, 24, 31, 33, 40, 48, 63])),
        11 => return Type::int(random.pick(&[65, 96, 127, 128, 128, 200])),
        12 => return Type::of(Element::Aggregate(random.below(AGGREGATES.len() as u32) as usize)),
        _ => random.pick(&[HALF, HALF, HALF, BFLOAT, FLOAT, FLOAT, FLOAT, DOUBLE, DOUBLE]),
    };
    ty.vector(if ty.width() * lanes <= 256 { lanes } else { 2 })
}

fn name(value: usize) -> String {
    format!("%v{value}")
}

impl Generator {
    fn new_value(&mut self, facts: Facts) -> usize {
        self.program.values.push(facts);
        self.is_used.push(false);
        self.program.values.len() - 1
    }

    /// Adds a line in which `$` is the new value, and gives its name. What is known of it follows from its operands.
    fn line(&mut self, role: Role, ty: Type, text: String) -> String {
        let mut facts = Facts { ty, spread: Spread::Uniform, is_loose: false };
        for operand in values_in(&text) {
            self.is_used[operand] = true;
            facts.spread = facts.spread.max(self.program.values[operand].spread);
            facts.is_loose |= self.program.values[operand].is_loose && !ty.is_int();
        }
        let value = self.new_value(facts);
        let text = text.replace('$', &name(value));
        self.block().lines.push(Line { value, role, text, slot: None });
        name(value)
    }

    /// Adds a line that is there for what it does.
    fn effect(&mut self, text: String) {
        self.line(Role::Effect, I1, text);
    }

    fn block(&mut self) -> &mut Block {
        &mut self.body.blocks[self.body.current]
    }

    /// `None` for a constant.
    fn facts(&mut self, text: &str) -> Option<&mut Facts> {
        values_in(text).next().map(|value| &mut self.program.values[value])
    }

    fn with_spread(&mut self, value: String, spread: Spread) -> String {
        self.facts(&value).into_iter().for_each(|facts| facts.spread = spread);
        value
    }

    /// Offers a value to later statements.
    fn publish(&mut self, value: &str) {
        self.body.scope.extend(values_in(value).next());
    }

    /// Chooses operands that differ between work-items by no more than `spread`.
    fn within<T>(&mut self, spread: Spread, choose: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.spread, spread);
        let chosen = choose(self);
        self.spread = outer;
        chosen
    }

    fn random_spread(&mut self) -> Spread {
        self.random.pick(&[Spread::Uniform, Spread::Scalar, Spread::Divergent, Spread::Divergent, Spread::Divergent])
    }

    /// Often that of the last value, so that operations form chains.
    fn some_type(&mut self) -> Type {
        let last = self.body.scope.last().map(|&value| self.program.values[value].ty);
        let recent = last.filter(|ty| !ty.is_pointer() && self.random.one_in(2));
        recent.unwrap_or_else(|| self.random.pick(&self.palette))
    }

    fn write_statements(&mut self, count: u32) {
        for _ in 0..count {
            let Some(rest) = self.budget.checked_sub(1) else { return };
            self.budget = rest;
            let statement = self.random.pick(&self.statements);
            self.within(Spread::Divergent, statement);
        }
    }

    fn expression(&mut self) {
        let (ty, spread) = (self.some_type(), self.random_spread());
        let value = self.within(spread, |it| it.operation(ty));
        self.publish(&value);
    }

    /// Many values that stay live to the end of their scope.
    fn crowd(&mut self) {
        if self.context.repeats > 1 || !self.abilities.stores || !self.random.one_in(4) {
            return self.expression();
        }
        let spread = self.random.pick(&[Spread::Uniform, Spread::Divergent]);
        for _ in 0..self.random.pick(&[8, 16, 40]) {
            let ty = self.random.pick(&[I32, I64, FLOAT, I32.vector(3), I32.vector(4), I32.vector(8), I1]);
            let value = self.within(spread, |it| it.input(ty));
            self.publish(&value);
        }
    }
}
