//! Random functions through both allocators and the checker, and the moves that common shapes must not need.

use wavecc_regalloc::{
    Allocation, File, Function, IonAllocator, Reg, RegSet, Registers, Role, SsaAllocator, Value, check,
};

struct Generator {
    f: Function,
    seed: u64,
    pieces: u32,
    /// The tuples whose definitions dominate the current point.
    scope: Vec<Reg>,
    block: u32,
    depth: u16,
    /// Keeps to what Ion accepts.
    is_simple: bool,
    makes_calls: bool,
}

const MAX_PIECES: u32 = 1 << 13;

impl Generator {
    fn new(seed: u64, is_simple: bool) -> Generator {
        let mut f = Function::default();
        f.clear(MAX_PIECES);
        f.end_inst(Role::Params);
        Generator {
            f,
            seed,
            pieces: 0,
            scope: Vec::new(),
            block: 0,
            depth: 0,
            is_simple,
            makes_calls: !is_simple && seed % 11 < 4,
        }
    }

    fn below(&mut self, bound: u32) -> u32 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.seed >> 33) as u32 % bound
    }

    fn width(&mut self) -> u32 {
        [1, 1, 1, 1, 2, 2, 3, 4][self.below(8) as usize]
    }

    fn def(&mut self, dwords: u32, pin: Option<u8>) -> Reg {
        let reg = Reg::new(File::Vector, self.pieces, dwords);
        self.pieces += dwords;
        self.f.push_def(reg, pin);
        reg
    }

    fn inst(&mut self, role: Role, dwords: u32, uses: &[Reg]) -> Reg {
        let reg = self.def(dwords, None);
        self.read(role, uses);
        reg
    }

    fn read(&mut self, role: Role, uses: &[Reg]) {
        uses.iter().for_each(|&reg| self.f.push_use(Value::Reg(reg), None));
        self.f.end_inst(role);
    }

    /// An aligned part of a tuple in scope, more often a recent one.
    fn pick(&mut self, max_dwords: u32) -> Reg {
        let reach = if self.below(2) == 0 { 3 } else { self.scope.len() as u32 };
        let back = self.below(reach) as usize;
        let tuple = self.scope[self.scope.len() - 1 - back];
        let dwords = if self.below(2) == 0 { tuple.dwords() } else { self.width().min(tuple.dwords()) }.min(max_dwords);
        let align = dwords.next_power_of_two();
        tuple.slice(self.below((tuple.dwords() - dwords) / align + 1) * align, dwords)
    }

    fn sources(&mut self, mut dwords: u32) {
        while dwords > 0 {
            let value = match self.below(10) {
                0 => Value::Const(self.below(3)),
                1 => Value::External(self.f.operand_count() as u32),
                2 => Value::Undef,
                _ => Value::Reg(self.pick(dwords)),
            };
            dwords -= if let Value::Reg(reg) = value { reg.dwords() } else { 1 };
            self.f.push_use(value, None);
        }
    }

    fn random_inst(&mut self) {
        let dwords = if self.is_simple && self.below(30) == 0 { 8 } else { self.width() };
        let mut uses: Vec<Reg> = (0..self.below(3)).map(|_| self.pick(4)).collect();
        let reg = match self.below(8) {
            0 | 1 => {
                let reg = self.def(dwords, None);
                self.sources(dwords);
                self.f.end_inst(Role::Build);
                reg
            }
            2 => self.inst(Role::EarlyClobber, dwords, &uses),
            3 if !self.is_simple => {
                uses.push(self.pick(4));
                let role = [Role::Tied, Role::TiedEarlyClobber, Role::Accumulates][self.below(3) as usize];
                self.inst(role, uses[uses.len() - 1].dwords(), &uses)
            }
            4 if self.makes_calls => {
                let result = self.def(dwords, Some(0));
                let pins = [None, Some(0), Some(4)].into_iter().skip(self.below(2) as usize);
                uses.into_iter().zip(pins).for_each(|(reg, pin)| self.f.push_use(Value::Reg(reg), pin));
                self.f.set_clobbers(RegSet::below(10));
                self.f.end_inst(Role::Plain);
                result
            }
            _ => self.inst(Role::Plain, dwords, &uses),
        };
        self.scope.push(reg);
    }

    /// Ends the block and starts the next.
    fn next_block(&mut self, successors: &[u32], arguments: &[u32], params: &[u32]) -> Vec<Reg> {
        arguments.iter().for_each(|&dwords| self.sources(dwords));
        self.f.end_inst(Role::Edge);
        self.f.end_block(self.depth, successors.iter().copied());
        self.block += 1;
        let params = params.iter().map(|&dwords| self.def(dwords, None)).collect();
        self.f.end_inst(Role::Params);
        params
    }

    /// A region that adds `block_count(levels)` blocks.
    fn region(&mut self, levels: u32) {
        (0..self.below(6)).for_each(|_| self.random_inst());
        let Some(inner) = levels.checked_sub(1) else { return };
        let widths: Vec<u32> = (0..self.below(5)).map(|_| self.width()).collect();
        let (first, size, outer) = (self.block + 1, block_count(inner) + 1, self.scope.len());
        let (second, after) = (first + size, first + 2 * size);
        if self.below(2) == 0 {
            self.next_block(&[first, second], &[], &[]);
            for params in [&[], &widths[..]] {
                self.region(inner);
                let params = self.next_block(&[after], &widths, params);
                self.scope.splice(outer.., params);
            }
        } else {
            let params = self.next_block(&[first], &widths, &widths);
            self.scope.extend(params);
            self.depth += 1;
            self.region(inner);
            let visible = self.scope.len();
            self.next_block(&[second, after], &[], &[]);
            self.region(inner);
            self.next_block(&[first], &widths, &[]);
            self.scope.truncate(visible);
            self.depth -= 1;
        }
        (0..self.below(4)).for_each(|_| self.random_inst());
    }

    fn finish(mut self) -> Function {
        self.f.end_inst(Role::Edge);
        self.f.end_block(0, []);
        self.f.finish();
        self.f
    }
}

fn block_count(levels: u32) -> u32 {
    levels.checked_sub(1).map_or(0, |inner| 2 * block_count(inner) + 3)
}

fn random_function(seed: u64, is_simple: bool) -> Function {
    let mut g = Generator::new(seed, is_simple);
    g.scope = [(2, 0), (1, 2), (1, 3)].map(|(dwords, pin)| g.def(dwords, Some(pin))).to_vec();
    g.f.end_inst(Role::Plain);
    g.region(seed as u32 % 3);
    g.region(seed as u32 % 4);
    for pin in [0, 4, 8].into_iter().filter(|_| !is_simple) {
        let reg = g.pick(4);
        g.f.push_use(Value::Reg(reg), Some(pin));
    }
    g.f.end_inst(Role::Plain);
    g.finish()
}

fn allocate(ssa: &mut SsaAllocator, f: &Function, registers: &Registers) -> Allocation {
    let mut allocation = Allocation::default();
    ssa.analyse(f);
    ssa.assign(f, registers, &mut allocation).unwrap();
    allocation
}

const ROOMY: Registers = Registers {
    usable: RegSet::below(100),
    comfortable: 100,
    costly: RegSet::EMPTY,
    max_align: 4,
    can_swap: false,
    has_banks: false,
};

#[test]
fn ssa_allocations_pass_the_checker() {
    let (mut ssa, mut spilling) = (SsaAllocator::default(), 0);
    for seed in 0..900 {
        let f = random_function(seed, false);
        let count = [13, 16, 24, 40, 256][seed as usize % 5];
        let (max_align, comfortable) = (1 << (seed / 5 % 3), ssa.analyse(&f));
        let registers = Registers {
            usable: RegSet::below(count),
            costly: RegSet::range(10..20),
            comfortable,
            max_align,
            can_swap: seed % 7 < 4,
            has_banks: seed % 5 < 2,
        };
        let allocation = allocate(&mut ssa, &f, &registers);
        assert_eq!(check(&f, &registers, &allocation), Ok(()), "seed {seed}");
        assert!(count < 256 || allocation.spill_count == 0, "seed {seed}");
        spilling += u32::from(allocation.spill_count > 0);
    }
    assert!(spilling > 150, "only {spilling} functions spill");
}

#[test]
fn ion_allocations_pass_the_checker() {
    let (mut ion, mut allocation, mut accepted) = (IonAllocator::default(), Allocation::default(), 0);
    for seed in 0..400 {
        let f = random_function(seed, true);
        if ion.try_assign(&f, &ROOMY, &mut allocation) {
            assert_eq!(check(&f, &ROOMY, &allocation), Ok(()), "seed {seed}");
            accepted += 1;
        }
    }
    assert!(accepted > 100, "Ion takes only {accepted} functions");
}

/// Two accumulators that are stored together after the loop, and a pointer that advances by halves.
fn accumulating_loop() -> Function {
    let mut g = Generator::new(0, true);
    let [a, pointer, b] = [1, 2, 1].map(|dwords| g.inst(Role::Plain, dwords, &[]));
    [a, pointer, b].into_iter().for_each(|reg| g.f.push_use(Value::Reg(reg), None));
    let [a, pointer, b] = g.next_block(&[1], &[], &[1, 2, 1])[..] else { unreachable!() };
    g.depth = 1;
    let loaded = g.inst(Role::Plain, 1, &[pointer]);
    let [a, b] = [a, b].map(|sum| g.inst(Role::Accumulates, 1, &[loaded, sum]));
    let halves = [0, 1].map(|half| g.inst(Role::Plain, 1, &[pointer.slice(half, 1)]));
    let pointer = g.inst(Role::Build, 2, &halves);
    g.next_block(&[2, 3], &[], &[]);
    [a, pointer, b].into_iter().for_each(|reg| g.f.push_use(Value::Reg(reg), None));
    g.next_block(&[1], &[], &[]);
    g.depth = 0;
    let both = g.inst(Role::Build, 2, &[b, a]);
    g.read(Role::Plain, &[pointer, both]);
    g.finish()
}

#[test]
fn loop_parameters_and_builds_cost_no_move() {
    let f = accumulating_loop();
    assert_eq!(allocate(&mut SsaAllocator::default(), &f, &ROOMY).copy_cost(&f), 0);
}

#[test]
fn the_checker_rejects_the_allocation_of_another_function() {
    let [f, other] = [0, 1].map(|which| {
        let mut g = Generator::new(0, true);
        let regs = [1, 1].map(|dwords| g.inst(Role::Plain, dwords, &[]));
        g.read(Role::Plain, &[regs[which], regs[1 - which]]);
        g.finish()
    });
    let allocation = allocate(&mut SsaAllocator::default(), &f, &ROOMY);
    assert!(check(&other, &ROOMY, &allocation).unwrap_err().contains("IncorrectValues"));
}
