//! Unrolls a loop where a hint asks for it, or where that leaves a private array with constant indices only.
//!
//! A round takes loops that are not within one another, outermost first, since an inner loop's count may depend on
//! the outer one's counter. Folding and `promote` must follow it.

use super::Loops;
use super::copy::{copy_blocks, leave_through_slots};
use super::trips::{Test, Trips};
use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Function, Intrinsic, Opcode::*, Terminator, Value};

/// The most instructions that unrolling may add to one function. A loop that does not fit stays as it is.
pub(crate) const MAX_GROWTH: usize = 16_384;
/// What one array is worth. A larger one would not stay in registers.
const MAX_GROWTH_FOR_ARRAY: usize = 4_096;
const MAX_ARRAY_BYTES: u32 = 1024;
/// The count assumed for a loop whose own is not known until one around it is unrolled.
const LIKELY_COUNT: usize = 8;
/// Beyond this depth of nesting, a loop is left alone.
const MAX_DEPTH: usize = 16;

/// The operand of an [`Intrinsic::Unroll`].
pub(crate) fn hint(func: &Function, value: Value) -> Option<usize> {
    let is_hint = matches!(func.op(value), Intrinsic(Intrinsic::Unroll));
    is_hint.then(|| func.as_const(func.args(value)[0]).unwrap_or(1) as usize)
}

#[derive(Clone, Default)]
struct Facts {
    /// Its instructions and blocks, with those of the loops within it.
    size: usize,
    depth: usize,
    hint: Option<usize>,
    /// Once it has been asked for.
    count: Option<Option<(usize, Test)>>,
    frees_array: bool,
}

struct Job {
    id: usize,
    blocks: Vec<Block>,
    copies: usize,
    count: Option<(usize, Test)>,
}

struct Planner<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    loops: &'a Loops,
    trips: Trips<'a>,
    facts: Vec<Facts>,
    /// How many more iterations may be counted, which bounds the time spent on loops that then stay.
    patience: usize,
}

/// One round, which takes what it adds from `room`. Says whether the graph changed.
pub(crate) fn run(func: &mut Function, cfg: &Cfg, loops: &Loops, room: &mut usize) -> bool {
    if loops.all.is_empty() {
        return false;
    }
    let (trips, facts) = (Trips::new(func, cfg, loops), vec![Facts::default(); loops.all.len()]);
    let mut planner = Planner { func, cfg, loops, trips, facts, patience: 4 * MAX_GROWTH };
    planner.measure();
    planner.want_arrays(*room);
    let (mut jobs, job_of) = planner.choose(room);
    if jobs.is_empty() {
        return false;
    }
    let region_of = |block| job_of[loops.of(block)?];
    let mut slots = Vec::new();
    for (&block, job) in cfg.order().iter().filter_map(|block| Some((block, region_of(*block)?))) {
        jobs[job].blocks.push(block);
        // An inlined function's stack slots serve all the copies.
        let is_slot = |value: &mut Value| matches!(func.op(*value), Alloca { .. }) && func.args(*value).is_empty();
        let mut insts = func.blocks[block].insts.clone();
        slots.extend(insts.extract_if(.., is_slot));
        if loops.of(block) == Some(jobs[job].id) {
            insts.retain(|&value| hint(func, value).is_none());
        }
        func.blocks[block].insts = insts;
    }
    func.blocks[Function::ENTRY].insts.splice(0..0, slots);
    leave_through_slots(func, cfg, region_of);
    jobs.iter().for_each(|job| unroll(func, cfg, job));
    true
}

impl Planner<'_> {
    fn measure(&mut self) {
        for (block, id) in self.cfg.order().iter().filter_map(|&block| Some((block, self.loops.of(block)?))) {
            let (insts, facts) = (&self.func.blocks[block].insts, &mut self.facts[id]);
            facts.size += 1 + self.func.blocks[block].params.len() + insts.len();
            facts.hint = insts.iter().find_map(|&value| hint(self.func, value)).or(facts.hint);
        }
        for (id, parent) in self.loops.nesting() {
            self.facts[parent].size += self.facts[id].size;
        }
        for (id, parent) in self.loops.nesting().rev() {
            self.facts[id].depth = self.facts[parent].depth + 1;
        }
    }

    fn count(&mut self, id: usize) -> Option<(usize, Test)> {
        let facts = &mut self.facts[id];
        *facts.count.get_or_insert_with(|| {
            let limit = (MAX_GROWTH / facts.size + 1).min(self.patience);
            let count = self.trips.count(id, limit);
            self.patience -= count.map_or(limit, |(count, _)| count);
            count
        })
    }

    /// Marks the loops behind the indices of each array that nothing else keeps in memory.
    fn want_arrays(&mut self, room: usize) {
        for mut ids in self.arrays().into_iter().flatten() {
            ids.sort_unstable();
            ids.dedup();
            let is_allowed = |&id: &usize| self.facts[id].hint != Some(1) && self.facts[id].depth < MAX_DEPTH;
            if ids.iter().all(is_allowed) && self.growth(&ids).is_some_and(|it| it <= room.min(MAX_GROWTH_FOR_ARRAY)) {
                ids.into_iter().for_each(|id| self.facts[id].frees_array = true);
            }
        }
    }

    /// For each stack slot that unrolling can free, the loops that it takes.
    fn arrays(&self) -> Vec<Option<Vec<usize>>> {
        let (func, mut arrays) = (self.func, Vec::<Option<Vec<usize>>>::new());
        let mut array_of = vec![None::<usize>; func.values.len()];
        for data in self.cfg.order().iter().map(|&block| &func.blocks[block]) {
            for &value in &data.insts {
                let args = func.args(value);
                let escaping = match (func.op(value), args.first().and_then(|arg| array_of[arg.index()])) {
                    (Alloca { bytes: ..=MAX_ARRAY_BYTES, .. }, _) if args.is_empty() => {
                        array_of[value.index()] = Some(arrays.len());
                        arrays.push(Some(Vec::new()));
                        continue;
                    }
                    (PtrAdd | AddrSpaceCast | Bitcast, Some(array)) if func.ty(value).is_ptr() => {
                        array_of[value.index()] = Some(array);
                        if let Some(&offset) = args.get(1).filter(|&&offset| func.as_const(offset).is_none()) {
                            arrays[array] = arrays[array].take().and_then(|mut ids| {
                                ids.extend(self.trips.loops_behind(offset)?);
                                Some(ids)
                            });
                        }
                        continue;
                    }
                    (Load(access) | Store(access), _) if access.is_plain() => &args[1..],
                    _ => args,
                };
                escaping.iter().filter_map(|arg| array_of[arg.index()]).for_each(|array| arrays[array] = None);
            }
            data.terminator
                .for_each_use(|arg| array_of[arg.index()].into_iter().for_each(|array| arrays[array] = None));
        }
        arrays
    }

    /// About how much these loops, inner ones first, grow when all are unrolled. The outermost need known counts.
    fn growth(&mut self, ids: &[usize]) -> Option<usize> {
        let (mut added, mut total) = (vec![0usize; ids.len()], 0usize);
        for (index, &id) in ids.iter().enumerate() {
            let mut around = std::iter::successors(self.loops.all[id].parent, |&outer| self.loops.all[outer].parent);
            let outer = around.find_map(|outer| ids.binary_search(&outer).ok());
            let counted = self.count(id);
            let is_dependent = outer.is_some() && self.trips.depends_on_others(id);
            // A loop that tests at the top leaves its last copy at once.
            let header = self.loops.all[id].header;
            let tests_first = |test: Test| test.block == header && self.func.successors(header).all(|to| to != header);
            let iterations = |(count, test): (usize, Test)| (count - usize::from(tests_first(test))).max(1);
            let count = counted.map(iterations).or(is_dependent.then_some(LIKELY_COUNT))?;
            let own = (self.facts[id].size.saturating_add(added[index])).saturating_mul(count) - self.facts[id].size;
            let sum = outer.map_or(&mut total, |outer| &mut added[outer]);
            *sum = sum.saturating_add(own);
        }
        Some(total)
    }

    /// The jobs, and for each loop the one that copies it.
    fn choose(&mut self, room: &mut usize) -> (Vec<Job>, Vec<Option<usize>>) {
        let (mut jobs, mut job_of) = (Vec::new(), vec![None; self.facts.len()]);
        for id in (0..self.facts.len()).rev() {
            job_of[id] = self.loops.all[id].parent.and_then(|parent| job_of[parent]);
            let Facts { size, hint, frees_array, .. } = self.facts[id];
            let asked = if frees_array { Some(0) } else { hint.filter(|&copies| copies != 1) };
            let Some(asked) = asked.filter(|_| job_of[id].is_none()) else { continue };
            let count = self.count(id);
            let copies = match count {
                Some((count, _)) if asked == 0 || asked.saturating_add(1) >= count => count,
                _ => asked,
            };
            if let Some(left) = copies.checked_sub(1).and_then(|more| room.checked_sub(more.checked_mul(size)?)) {
                (*room, job_of[id]) = (left, Some(jobs.len()));
                jobs.push(Job { id, blocks: Vec::new(), copies, count });
            }
        }
        (jobs, job_of)
    }
}

/// Chains the original and its copies into one cycle, and settles the test wherever its outcome is known.
fn unroll(func: &mut Function, cfg: &Cfg, job: &Job) {
    let place_of = |block: Block| job.blocks.binary_search_by_key(&cfg.rank(block), |&other| cfg.rank(other)).ok();
    let firsts: Vec<Block> = (1..job.copies).map(|_| copy_blocks(func, &job.blocks)).collect();
    let block_in = |copy: usize, place: usize| match copy % job.copies {
        0 => job.blocks[place],
        copy => Block::new(firsts[copy - 1].index() + place),
    };
    for (copy, place) in (0..job.copies).flat_map(|copy| (0..job.blocks.len()).map(move |place| (copy, place))) {
        let terminator = &mut func.blocks[block_in(copy, place)].terminator;
        for edge in terminator.edges_mut() {
            // The header comes first.
            edge.target = place_of(edge.target).map_or(edge.target, |to| block_in(copy + usize::from(to == 0), to));
        }
        let outcome = job.count.filter(|(_, test)| test.block == job.blocks[place]).and_then(|(count, test)| {
            let may_leave = copy == (count - 1) % job.copies;
            (!may_leave || count == job.copies).then_some(test.stays ^ usize::from(may_leave))
        });
        if let Some(edge) = outcome {
            *terminator = Terminator::Jump(terminator.edges()[edge].clone());
        }
    }
}
