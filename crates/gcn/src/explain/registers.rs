//! What each register file holds: the pressure along the code, the values at its peak, and the spills.

use super::Line;
use crate::allocate::{Allocator, Budget, FileState};
use crate::mir::{Arg, File, Frame, Inst, Kind};
use crate::stream::Item;
use crate::trace::Trace;
use crate::{Options, select};
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use wavecc_ir::{LocationId, Opcode, Span};
use wavecc_isa::{Op, Target};
use wavecc_regalloc::Pressure;

#[derive(Clone, Debug)]
pub struct FileUse {
    pub file: File,
    /// How many the function may use before it has to spill, and what decides that.
    pub available: u32,
    pub ceiling: Ceiling,
    /// By line of the listing: the registers that live values need, spilled ones included.
    pub pressure: Vec<u32>,
    /// The first line at which most are needed, and what needs them, the largest first.
    pub peak: usize,
    pub live: Vec<Held>,
    pub spills: Vec<Spill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ceiling {
    Processor,
    /// The waves of the largest work-group must all fit at once.
    GroupSize,
    /// The attribute `amdgpu-waves-per-eu`.
    WavesPerSimd,
    /// A stress switch.
    Option,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    /// The result of an instruction of the input, or a step towards it.
    Value(Span),
    Constant,
    /// What the launch or the caller provides.
    Input,
    /// The lanes that wait for a later block.
    LaneMask,
}

#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub holder: Holder,
    pub registers: u32,
}

#[derive(Clone, Debug)]
pub struct Spill {
    pub value: Held,
    /// Otherwise it goes to registers of another file.
    pub uses_scratch: bool,
    pub reloads: Vec<Reload>,
}

#[derive(Clone, Copy, Debug)]
pub struct Reload {
    pub location: Option<LocationId>,
    pub loop_depth: u16,
    pub registers: u32,
}

pub(super) fn explain(
    trace: &Trace,
    listing: &[Line],
    target: &Target,
    options: Options,
    selection: &select::Buffers,
    allocator: &Allocator,
) -> Vec<FileUse> {
    let holders = holders(trace, selection);
    let mut has_code = vec![false; trace.program.insts.len()];
    trace.stream.items.iter().filter_map(Trace::position).for_each(|position| has_code[position] = true);
    let explain_file = |(file, state, slots_in_registers): (File, &FileState, usize)| {
        let FileState { function, allocation, positions } = state;
        let pressure = Pressure::of(function);
        let sites = Sites::new(trace, file, &pressure, positions);
        // A copy may have left no instruction, so what it needs counts at the next one.
        let (mut by_position, mut carried) = (sites.pressure, 0);
        for (count, &has_code) in by_position.iter_mut().zip(&has_code) {
            *count = carried.max(*count);
            carried = if has_code { 0 } else { *count };
        }
        let mut by_item = trace.spread(0, |position| Some(by_position[position]));
        count_edge_copies(&trace.stream.items, &mut by_item);
        let next = |line: usize| listing.get(line + 1).map_or(by_item.len(), |next| next.item);
        let most_in = |(index, line): (usize, &Line)| by_item[line.item..next(index)].iter().copied().max();
        let by_line: Vec<u32> = listing.iter().enumerate().filter_map(most_in).collect();
        let is_own = |line: usize| Trace::position(&trace.stream.items[listing[line].item]).is_some();
        let peak = (0..listing.len()).min_by_key(|&line| (Reverse(by_line[line]), !is_own(line))).unwrap_or(0);

        let mut reloads = HashMap::<_, Vec<_>>::new();
        for &(piece, inst) in &allocation.reloads {
            let (position, loop_depth) = sites.of_insts[inst as usize];
            let location = position.and_then(|position| trace.map.location_of(trace.span_at(position)));
            let list = reloads.entry(holders[piece as usize]).or_default();
            let earlier = list.pop_if(|last: &mut Reload| (last.location, last.loop_depth) == (location, loop_depth));
            list.push(Reload { location, loop_depth, registers: 1 + earlier.map_or(0, |it| it.registers) });
        }
        let in_scratch = allocation.spilled.iter().filter(|&&(_, slot)| slot as usize >= slots_in_registers);
        let in_scratch: HashSet<_> = in_scratch.map(|&(piece, _)| holders[piece as usize]).collect();
        let spill = |value: Held| {
            let reloads = reloads.remove(&value.holder).unwrap_or_default();
            Spill { value, uses_scratch: in_scratch.contains(&value.holder), reloads }
        };
        let spilled: Vec<_> = allocation.spilled.iter().map(|&(piece, _)| piece).collect();
        let mut spills: Vec<_> = group(&spilled, &holders).into_iter().map(spill).collect();
        spills.sort_by_key(|spill| Reverse(spill.reloads.iter().map(|reload| reload.loop_depth).max()));
        let (available, ceiling) = ceiling(&trace.program.frame, target, options, file);
        let live = group(&pressure.live_at_peak, &holders);
        FileUse { file, available, ceiling, pressure: by_line, peak, live, spills }
    };
    allocator.files().map(explain_file).collect()
}

/// The copies that end a block fill the registers of the block that it goes on to.
fn count_edge_copies(items: &[Item], pressure: &mut [u32]) {
    let label_at =
        |(item, &after): (&Item, &u32)| if let Item::Label(label) = item { Some((label.0, after)) } else { None };
    let at_labels: HashMap<_, _> = items.iter().zip(&pressure[1..]).filter_map(label_at).collect();
    let mut ahead = 0;
    for (item, count) in items.iter().zip(pressure).rev() {
        ahead = match item {
            Item::Label(label) | Item::Branch(Op::SBranch, label) => at_labels.get(&label.0).copied().unwrap_or(0),
            Item::Inst(_) if Trace::position(item).is_none() => ahead,
            _ => 0,
        };
        *count = ahead.max(*count);
    }
}

/// Relates what one file's allocator saw to the program.
struct Sites {
    /// By position in the program.
    pressure: Vec<u32>,
    /// By the allocator's instruction: its position, or a near one, and its loop depth.
    of_insts: Vec<(Option<usize>, u16)>,
}

impl Sites {
    fn new(trace: &Trace, file: File, seen: &Pressure, positions: &[u32]) -> Sites {
        let (mut pressure, mut of_insts) = (vec![0; trace.program.insts.len()], Vec::new());
        let (mut blocks, mut through) = (seen.blocks.iter().cloned(), 0);
        for data in trace.program.blocks.values() {
            let range = data.insts.start as usize..data.insts.end as usize;
            let insts = (file == File::Scalar || data.is_logical).then(|| blocks.next()).flatten().unwrap_or_default();
            let mut next = range.start;
            for inst in insts {
                // The start and the end of a block have no position.
                let own = Some(positions[inst] as usize).filter(|position| range.contains(position));
                let position = own.unwrap_or(next.saturating_sub(1).max(range.start)).min(pressure.len() - 1);
                pressure[next.min(position)..position].iter_mut().for_each(|it| *it = seen.before[inst].max(*it));
                pressure[position] = seen.during[inst].max(pressure[position]);
                (next, through) = (own.map_or(next, |own| own + 1), seen.before[inst]);
                of_insts.push((Some(position).filter(|position| range.contains(position)), data.loop_depth));
            }
            pressure[next..range.end].iter_mut().for_each(|it| *it = through.max(*it));
        }
        Sites { pressure, of_insts }
    }
}

/// What each piece holds.
fn holders(trace: &Trace, selection: &select::Buffers) -> Vec<Holder> {
    let Trace { func, program, .. } = *trace;
    let mut holders = vec![None; program.piece_count as usize];
    let named = |span| Some(Holder::Value(span)).filter(|_| span != func.span);
    for block in trace.flow.nodes.iter().map(|node| &func.blocks[node.block]) {
        for &value in block.params.iter().chain(&block.insts) {
            // Neighbouring loads have become one, and each is now a lane of it.
            let was = trace.map.site(trace.spans[value]).and_then(|site| site.operation);
            let is_part = func.op(value) == Opcode::ExtractLane && matches!(was, Some(Opcode::Load(_)));
            for piece in selection.registers_of(value).flat_map(|reg| reg.pieces()) {
                let own = named(trace.spans[value]);
                holders[piece] = if is_part { own.or(holders[piece]) } else { holders[piece].or(own) };
            }
        }
    }
    for (position, inst) in program.insts.iter().enumerate() {
        let uses = program.uses(inst);
        let copied = uses.iter().flat_map(|arg| match *arg {
            Arg::Reg(reg) | Arg::Pinned(reg, _) => holders[reg.pieces()].to_vec(),
            _ => vec![matches!(arg, Arg::Const(_)).then_some(Holder::Constant)],
        });
        let mut copied = if inst.kind == Kind::Build { copied.collect() } else { Vec::new() }.into_iter();
        let otherwise = match inst.origin.is_some() {
            _ if inst.has(Inst::OPENS_BLOCK | Inst::CLOSES_BLOCK) => Holder::LaneMask,
            true => named(trace.span_at(position)).unwrap_or(Holder::Input),
            false => Holder::Input,
        };
        for piece in program.defs(inst).iter().filter_map(Arg::reg).flat_map(|reg| reg.pieces()) {
            holders[piece] = holders[piece].or(copied.next().flatten()).or(Some(otherwise));
        }
    }
    for piece in program.blocks.values().flat_map(|block| &block.vector_params).flat_map(|reg| reg.pieces()) {
        holders[piece].get_or_insert(Holder::Value(func.span));
    }
    holders.into_iter().map(|holder| holder.unwrap_or(Holder::LaneMask)).collect()
}

fn group(pieces: &[u32], holders: &[Holder]) -> Vec<Held> {
    let (mut groups, mut indices) = (Vec::<Held>::new(), HashMap::new());
    for holder in pieces.iter().map(|&piece| holders[piece as usize]) {
        let index = *indices.entry(holder).or_insert(groups.len());
        groups.extend((index == groups.len()).then_some(Held { holder, registers: 0 }));
        groups[index].registers += 1;
    }
    groups.sort_by_key(|held| Reverse(held.registers));
    groups
}

/// Asks the allocator's own budget what each limit takes away.
fn ceiling(frame: &Frame, target: &Target, options: Options, file: File) -> (u32, Ceiling) {
    let count = |frame: Frame| match Budget::new(&frame, target) {
        budget if file == File::Scalar => budget.all_sgprs(false).count(),
        budget if file == File::Vector => budget.all_vgprs().count(),
        budget => budget.agpr_count(),
    };
    let limit = if file == File::Scalar { options.max_sgprs } else { options.max_vgprs };
    let without_attribute = Frame { waves_per_simd: (0, 0), ..*frame };
    let steps = [
        (count(Frame { max_workgroup_size: 1, ..without_attribute }), Ceiling::Processor),
        (count(without_attribute), Ceiling::GroupSize),
        (count(*frame), Ceiling::WavesPerSimd),
        (limit.unwrap_or(u32::MAX), Ceiling::Option),
    ];
    steps.into_iter().min_by_key(|step| step.0).unwrap_or(steps[0])
}
