//! Cuts a failing program down. Every step keeps it free of undefined behaviour, by the roles of its lines.

use super::program::{Block, Function, Line, Program, Role, Spread, values_in};
use super::types::literal;

/// The smallest program found for which `fails` holds.
pub fn shrink(program: Program, fails: impl FnMut(&Program) -> bool) -> Program {
    let mut shrinker = Shrinker { program, fails };
    loop {
        let before = size(&shrinker.program);
        shrinker.fewer_items();
        shrinker.fewer_effects();
        shrinker.fewer_branches();
        shrinker.fewer_values();
        if size(&shrinker.program) == before {
            return shrinker.program;
        }
    }
}

fn size(program: &Program) -> usize {
    let of_block = |block: &Block| {
        let instructions: usize = block.lines.iter().map(|line| line.text.lines().count()).sum();
        block.phis.len() + instructions + block.targets.len()
    };
    let code: usize = program.functions.iter().flat_map(|function| &function.blocks).map(of_block).sum();
    code + (program.group[0] * program.group[1] * program.groups) as usize
}

struct Shrinker<F> {
    program: Program,
    fails: F,
}

impl<F: FnMut(&Program) -> bool> Shrinker<F> {
    /// Keeps a change if the program gets smaller and still fails.
    fn attempt(&mut self, change: impl FnOnce(&mut Program)) -> bool {
        let mut candidate = self.program.clone();
        change(&mut candidate);
        candidate.prune();
        let is_better = size(&candidate) < size(&self.program) && (self.fails)(&candidate);
        if is_better {
            self.program = candidate;
        }
        is_better
    }

    fn fewer_items(&mut self) {
        self.attempt(|program| program.groups = 1);
        [1, 2, 4, 8, 16, 33, 65].into_iter().any(|width| self.attempt(|program| program.group = [width, 1]));
    }

    fn fewer_effects(&mut self) {
        let effects = |program: &Program| -> Vec<usize> {
            let lines = program.functions.iter().flat_map(Function::lines);
            lines.filter(|line| line.role == Role::Effect).map(|line| line.value).collect()
        };
        let mut run = effects(&self.program).len();
        while run > 1 {
            run = run.div_ceil(2);
            for values in effects(&self.program).chunks(run).rev() {
                self.attempt(|program| values.iter().for_each(|&value| zero(program, value)));
            }
        }
    }

    fn fewer_branches(&mut self) {
        for name in self.program.functions.iter().map(|function| function.name.clone()).collect::<Vec<_>>() {
            let position = |program: &Program| program.functions.iter().position(|function| function.name == name);
            let mut index = 0;
            while let Some(function) = position(&self.program)
                && let Some(block) = self.program.functions[function].blocks.get(index)
            {
                let targets = block.way_out.map_or(block.targets.clone(), |target| vec![target]);
                targets.into_iter().rev().any(|target| {
                    self.attempt(|program| {
                        let block = &mut program.functions[function].blocks[index];
                        (block.exit, block.targets) = ("br ^".into(), vec![target]);
                    })
                });
                let absorbed = position(&self.program)
                    .is_some_and(|function| self.attempt(|program| absorb_successor(program, function, index)));
                index += usize::from(!absorbed);
            }
        }
    }

    fn fewer_values(&mut self) {
        for value in (0..self.program.values.len()).rev() {
            let Some((role, operands)) = definition(&self.program, value) else { continue };
            if role == Role::Fixed || self.attempt(|program| zero(program, value)) || role == Role::Guard {
                continue;
            }
            let (values, own) = (self.program.values.clone(), self.program.values[value]);
            let serves = |&other: &usize| {
                let facts = values[other];
                other != value && facts.ty == own.ty && facts.spread <= own.spread && (own.is_loose || !facts.is_loose)
            };
            let bypass = |other| self.attempt(|program| replace(program, value, &format!("%v{other}")));
            if !operands.into_iter().filter(serves).any(bypass) {
                self.attempt(|program| load_instead(program, value));
            }
        }
    }
}

/// The role of a value that is still there, and its operands. Those of a phi may not dominate its uses, and then the
/// program does not parse, which is no failure of the kind sought.
fn definition(program: &Program, value: usize) -> Option<(Role, Vec<usize>)> {
    let mut phis = program.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.phis);
    if let Some(phi) = phis.find(|phi| phi.value == value) {
        return Some((phi.role, phi.incoming.iter().flat_map(|(_, text)| values_in(text)).collect()));
    }
    let line = program.functions.iter().flat_map(Function::lines).find(|line| line.value == value)?;
    Some((line.role, values_in(&line.text).collect()))
}

fn zero(program: &mut Program, value: usize) {
    replace(program, value, &literal(program.values[value].ty, 0));
}

/// Removes a value, and puts a text in the place of its uses.
fn replace(program: &mut Program, value: usize, by: &str) {
    let name = format!("%v{value}");
    let substitute = |text: &mut String| {
        for (at, _) in text.clone().rmatch_indices(&name) {
            if !text[at + name.len()..].starts_with(|c: char| c.is_ascii_digit()) {
                text.replace_range(at..at + name.len(), by);
            }
        }
    };
    for block in program.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.phis.retain(|phi| phi.value != value);
        block.lines.retain(|line| line.value != value);
        let incoming = block.phis.iter_mut().flat_map(|phi| &mut phi.incoming).map(|(_, text)| text);
        let texts = incoming.chain(block.lines.iter_mut().map(|line| &mut line.text)).chain([&mut block.exit]);
        texts.filter(|text| text.contains(&name)).for_each(substitute);
    }
}

/// Makes a value a load from the input, which the compiler cannot fold as it would a constant.
fn load_instead(program: &mut Program, value: usize) {
    let facts = program.values[value];
    let (name, ty) = (format!("%v{value}"), facts.ty);
    // A float might turn out to be a denormal or a signalling NaN, where the program has ruled those out.
    if !ty.is_int() || !ty.fills_its_bytes() {
        return;
    }
    let index = match facts.spread {
        Spread::Divergent => "call i32 @llvm.amdgcn.workitem.id.x()".into(),
        _ => format!("add i32 0, {}", value % 64),
    };
    let text = format!(
        "{name}.i = {index}\n  {name}.p = getelementptr i32, ptr addrspace(1) %in, i32 {name}.i
  {name} = load {ty}, ptr addrspace(1) {name}.p, align 4"
    );
    let mut lines = program.functions.iter_mut().flat_map(|it| &mut it.blocks).flat_map(|block| &mut block.lines);
    if let Some(line) = lines.find(|line| line.value == value) {
        *line = Line { value, role: Role::Guard, text, slot: None };
    }
}

/// Joins a block to its only successor, if that has no other predecessor.
fn absorb_successor(program: &mut Program, function: usize, index: usize) {
    let blocks = &program.functions[function].blocks;
    let &[next] = &blocks[index].targets[..] else { return };
    if blocks.iter().filter(|block| block.targets.contains(&next)).count() > 1 {
        return;
    }
    for phi in blocks[next].phis.clone() {
        replace(program, phi.value, &phi.incoming[0].1);
    }
    let blocks = &mut program.functions[function].blocks;
    let Block { lines, exit, targets, way_out, .. } = std::mem::take(&mut blocks[next]);
    blocks[index].lines.extend(lines);
    (blocks[index].exit, blocks[index].targets, blocks[index].way_out) = (exit, targets, way_out);
    let edges = blocks.iter_mut().flat_map(|block| &mut block.phis).flat_map(|phi| &mut phi.incoming);
    edges.filter(|(from, _)| *from == next).for_each(|(from, _)| *from = index);
}
