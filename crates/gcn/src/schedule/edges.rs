//! Empties the side of a divergent branch that only passes constants on, by setting them before the branch.
//!
//! The other side overwrites them in its own lanes. The empty side then needs no change of EXEC and, after a guarded
//! load, no wait for the register.

use crate::mir::{Arg, Block, File, Inst, Kind, Program, Reg};
use cranelift_entity::SecondaryMap;
use wavecc_isa::{Form, Modifiers};

/// How many nested branches can share one copy.
const MAX_DEPTH: usize = 4;

struct Preset {
    /// The block that branches, and the parameter that gets the value.
    block: Block,
    param: Reg,
    value: Arg,
    copy: Reg,
}

#[derive(Default)]
pub(super) struct Buffers {
    presets: Vec<Preset>,
    /// The branch that each block is a side of.
    parents: SecondaryMap<Block, Option<Block>>,
    insts: Vec<Inst>,
}

impl Buffers {
    pub fn run(&mut self, program: &mut Program) {
        self.presets.clear();
        self.parents.clear();
        for block in program.blocks.keys() {
            let &[first, second] = &program.blocks[block].logical_successors[..] else { continue };
            (self.parents[first], self.parents[second]) = (Some(block), Some(block));
            if !program.block_insts(block).last().is_some_and(|inst| inst.has(Inst::CLOSES_BLOCK)) {
                continue;
            }
            let sides = [first.max(second), first.min(second)];
            if let Some((side, join)) =
                sides.into_iter().find_map(|side| Some((side, passes_on(program, block, side)?)))
            {
                self.preset_arguments(program, block, side, join);
            }
        }
        if !self.presets.is_empty() {
            self.insert(program);
        }
    }

    fn preset_arguments(&mut self, program: &mut Program, block: Block, side: Block, join: Block) {
        let inherited = self.presets.len();
        for index in 0..program.blocks[side].vector_args.len() {
            let (param, value) = (program.blocks[join].vector_params[index], program.blocks[side].vector_args[index]);
            if !matches!(value, Arg::Const(_)) && !matches!(value, Arg::Reg(reg) if reg.file() == File::Scalar) {
                continue;
            }
            let ancestors = std::iter::successors(self.parents[block], |&parent| self.parents[parent]).take(MAX_DEPTH);
            let mut recent = self.presets[..inherited].iter().rev().take(8 * MAX_DEPTH);
            let shared = recent
                .find(|old| (old.param, old.value) == (param, value) && ancestors.clone().any(|b| b == old.block));
            let copy = shared.map(|old| old.copy).unwrap_or_else(|| {
                let copy = program.new_reg(File::Vector, param.dwords());
                self.presets.push(Preset { block, param, value, copy });
                copy
            });
            program.blocks[side].vector_args[index] = Arg::Reg(copy);
        }
    }

    fn insert(&mut self, program: &mut Program) {
        std::mem::swap(&mut self.insts, &mut program.insts);
        program.insts.clear();
        let mut presets = self.presets.iter().peekable();
        for (block, data) in program.blocks.iter_mut() {
            let insts = &self.insts[data.insts.start as usize..data.insts.end as usize];
            let body = insts.iter().rposition(|inst| !inst.has(Inst::CLOSES_BLOCK)).map_or(0, |last| last + 1);
            data.insts.start = program.insts.len() as u32;
            program.insts.extend_from_slice(&insts[..body]);
            while let Some(preset) = presets.next_if(|preset| preset.block == block) {
                let (first_arg, mods) = (program.args.len() as u32, Modifiers::default());
                program.args.extend([Arg::Reg(preset.copy), preset.value]);
                program.insts.push(Inst {
                    kind: Kind::Build,
                    form: Form::Native,
                    flags: 0,
                    def_count: 1,
                    use_count: 1,
                    first_arg,
                    mods,
                    origin: None.into(),
                });
            }
            program.insts.extend_from_slice(&insts[body..]);
            data.insts.end = program.insts.len() as u32;
        }
    }
}

/// Where `side` leads, if it does nothing else, and runs as often as `branch`.
fn passes_on(program: &Program, branch: Block, side: Block) -> Option<Block> {
    let data = &program.blocks[side];
    let &[join] = &data.logical_successors[..] else { return None };
    let only_sets_exec =
        |inst: &Inst| inst.has(Inst::OPENS_BLOCK) || !is_vector(program, inst) && !is_argument(program, inst, side);
    let is_empty = program.block_insts(side).iter().all(only_sets_exec) && data.vector_params.is_empty();
    (is_empty && join > side && data.loop_depth == program.blocks[branch].loop_depth).then_some(join)
}

fn is_vector(program: &Program, inst: &Inst) -> bool {
    program.args[inst.defs().start..inst.uses().end]
        .iter()
        .any(|arg| arg.reg().is_some_and(|reg| reg.file() == File::Vector))
}

/// Whether the instruction makes part of what the block passes on.
fn is_argument(program: &Program, inst: &Inst, block: Block) -> bool {
    let arguments = || program.blocks[block].vector_args.iter().filter_map(Arg::reg);
    let mut results = program.defs(inst).iter().filter_map(Arg::reg);
    results.any(|result| arguments().any(|argument| result.pieces().contains(&argument.pieces().start)))
}
