//! Machine blocks, their linear edges, and the EXEC masks that carry out the plan in `Flow`.
//!
//! A block that gathers lanes enables them in one of three ways. If it has an anchor, they are the lanes that were
//! active there. If it is the else of a plain if, they are those of the if that the then-side lacks. Otherwise each
//! edge to it adds its lanes to a mask, which is an ordinary SSA value along the linear edges.

use super::emit::Src;
use super::{Piece, Selected, Selector};
use crate::mir::{Arg, Block, BlockData, Exit, File, Inst, Reg};
use smallvec::SmallVec;
use wavecc_ir::{Edge, Opcode, Terminator, Type, Value};
use wavecc_isa::Op::*;
use wavecc_middle::flow::{Flow, Position, Spread};

/// The most instructions that run with no lanes rather than being branched over.
const SHORT_BLOCK: usize = 6;

/// The SGPRs that an edge copies to VGPRs must all be in registers at once, so later arguments are copied before it.
const SCALARS_ON_EDGE: usize = 8;

/// The lanes that wait for each later block. A block that is not listed has none.
type Waiting = SmallVec<[(Position, Reg); 2]>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Jump,
    Taken,
    Otherwise,
}

/// A linear edge whose target does not exist yet.
struct Arrival {
    from: Block,
    way: Way,
    waiting: Waiting,
}

#[derive(Default)]
struct Site {
    arrivals: SmallVec<[Arrival; 2]>,
    /// The machine block with the instructions.
    body: Option<Block>,
    /// Whether a later block needs the lanes that are active here, and then their mask.
    is_anchor: bool,
    saved: Option<Reg>,
    /// The branch whose saved mask gives this block's lanes, when the first side's are taken out.
    else_of: Option<Position>,
    /// For a loop header, the blocks whose masks are its last scalar parameters.
    loop_masks: SmallVec<[Position; 2]>,
}

#[derive(Default)]
pub struct Buffers {
    sites: Vec<Site>,
    waiting: Waiting,
}

impl Buffers {
    pub fn reset(&mut self, flow: &Flow) {
        self.sites.clear();
        self.sites.resize_with(flow.nodes.len(), Site::default);
        self.waiting.clear();
        for anchor in flow.nodes.iter().filter(|node| node.gathers).filter_map(|node| node.anchor) {
            self.sites[anchor as usize].is_anchor = true;
        }
    }
}

fn mask_for(waiting: &Waiting, target: Position) -> Option<Reg> {
    waiting.iter().find(|&&(position, _)| position == target).map(|&(_, mask)| mask)
}

impl Selector<'_> {
    fn site(&mut self, position: Position) -> &mut Site {
        &mut self.control.sites[position as usize]
    }

    fn current_block(&mut self) -> Block {
        self.program.blocks.keys().next_back().expect("a block is open")
    }

    fn start_block(&mut self, is_logical: bool) -> Block {
        let start = self.program.insts.len() as u32;
        self.scc = None;
        self.copies.open_block(self.position, start);
        self.program.blocks.push(BlockData::new(start, is_logical, self.flow.node(self.position).loop_depth))
    }

    fn end_block(&mut self, exit: Exit) -> Block {
        let block = self.current_block();
        self.program.blocks[block].insts.end = self.program.insts.len() as u32;
        self.program.blocks[block].exit = exit;
        block
    }

    fn connect(&mut self, from: Block, way: Way, to: Block) {
        match (&mut self.program.blocks[from].exit, way) {
            (Exit::Branch { taken, .. }, Way::Taken) => *taken = to,
            (Exit::Branch { otherwise, .. }, _) => *otherwise = to,
            (exit, _) => *exit = Exit::Jump(to),
        }
    }

    fn head_for(&mut self, from: Block, way: Way, target: Position) {
        let waiting = self.control.waiting.clone();
        self.site(target).arrivals.push(Arrival { from, way, waiting });
    }

    fn end_with_branch(&mut self, op: wavecc_isa::Op, taken: Position) -> Block {
        let this = self.current_block();
        self.end_block(Exit::Branch { op, taken: this, otherwise: this });
        self.head_for(this, Way::Taken, taken);
        this
    }

    pub(super) fn open_block(&mut self) -> Selected<()> {
        let node = self.flow.node(self.position);
        let mut arrivals = std::mem::take(&mut self.site(self.position).arrivals);
        if arrivals.len() > 1 {
            for arrival in arrivals.iter_mut().filter(|arrival| arrival.way != Way::Jump) {
                let between = self.start_block(false);
                self.connect(arrival.from, arrival.way, between);
                (arrival.from, arrival.way) = (between, Way::Jump);
            }
        }
        let skip = node
            .waiting
            .first()
            .filter(|_| node.gathers && node.anchor.is_none() && !self.runs_without_lanes(self.position));
        let first = self.start_block(skip.is_none());
        arrivals.iter().for_each(|arrival| self.connect(arrival.from, arrival.way, first));
        if let Some(latch) = node.latch {
            self.copies.open_loop(arrivals[0].from, latch, self.program.piece_count);
        }
        let vector_params = self.define_params(first)?;
        self.merge_waiting(&arrivals, first);
        if node.gathers {
            self.gather_lanes();
        }
        if let Some(&next) = skip {
            self.end_with_branch(SCbranchExecz, next);
            let body = self.start_block(true);
            self.connect(first, Way::Otherwise, body);
        }
        let body = self.current_block();
        self.program.blocks[body].vector_params = vector_params;
        self.site(self.position).body = Some(body);
        Ok(())
    }

    /// Whether a block is cheap and harmless with no lanes, and leads to one that enables its own.
    fn runs_without_lanes(&self, position: Position) -> bool {
        let block = &self.func.blocks[self.flow.node(position).block];
        let is_cheap = |&value: &Value| self.func.op(value).is_pure() && self.func.op(value) != Opcode::FDiv;
        let Terminator::Jump(edge) = &block.terminator else { return false };
        self.flow.node(self.flow.position(edge.target)).gathers
            && block.insts.len() <= SHORT_BLOCK
            && block.insts.iter().all(is_cheap)
    }

    /// The file of a block parameter, and the width of each register that it is passed in.
    fn param_class(&self, param: Value) -> (File, u32) {
        let ty = self.func.ty(param);
        let gathers = self.flow.node(self.flow.definition(param)).gathers;
        let file = if self.flow.spread(param) == Spread::Scalar { File::Scalar } else { File::Vector };
        match ty {
            Type::I1 if gathers => (File::Vector, 1),
            Type::I1 => (File::Scalar, self.target.mask_dwords().into()),
            // Integers are mostly worked on in halves, which then need not stay together.
            Type::I64 => (file, 1),
            _ => (file, ty.dwords()),
        }
    }

    /// Gives `first` the scalar parameters, and returns the vector ones.
    fn define_params(&mut self, first: Block) -> Selected<SmallVec<[Reg; 2]>> {
        let mut vector_params = SmallVec::new();
        let params = &self.func.blocks[self.flow.node(self.position).block].params;
        for &param in if self.position > 0 { &params[..] } else { &[] } {
            let ((file, width), ty) = (self.param_class(param), self.func.ty(param));
            if width > Reg::MAX_DWORDS {
                return Err(self.refuse(param, &format!("a phi of `{ty}`")));
            }
            let mut place = self.values.of(&[]);
            for _ in 0..ty.dwords().div_ceil(width) {
                let reg = self.new_reg(file, width);
                place = place.followed_by(self.values.of_reg(reg));
                match file {
                    File::Scalar => self.program.blocks[first].scalar_params.push(reg),
                    File::Vector | File::Accumulator => vector_params.push(reg),
                }
            }
            self.values.define(param, place);
        }
        Ok(vector_params)
    }

    fn pass_arguments(&mut self, edge: &Edge) {
        for (&arg, &param) in edge.args.iter().zip(&self.func.blocks[edge.target].params) {
            let (file, width) = self.param_class(param);
            let place = match (self.func.ty(param), file) {
                _ if self.func.op(arg) == Opcode::Undef => {
                    self.place(arg).slice(0, width.max(self.func.ty(param).dwords()))
                }
                (Type::I1, File::Vector) => {
                    let number = self.boolean_as_number(arg, 1);
                    self.place_of(number)
                }
                (Type::I1, File::Scalar) if !self.is_scalar(arg) => {
                    let mask = self.mask(arg);
                    self.place_of(mask)
                }
                _ => self.place(arg),
            };
            for start in (0..place.dwords).step_by(width as usize) {
                let block = self.current_block();
                let index = self.program.blocks[block].vector_args.len();
                let part = place.slice(start, width);
                let arg = match *self.values.pieces(part) {
                    ref pieces if pieces.iter().all(|&piece| piece == Piece::Undef) => Arg::Undef,
                    [Piece::Const(low), Piece::Const(high)] if high == (low as i32 >> 31) as u32 => Arg::Const(low),
                    [Piece::Reg(reg)]
                        if reg.file() == File::Scalar && file == File::Vector && index >= SCALARS_ON_EDGE =>
                    {
                        Arg::Reg(self.build(file, 1, &[Arg::Reg(reg)]))
                    }
                    [only] if only.is_scalar() || file == File::Vector => only.arg(),
                    _ => Arg::Reg(self.tuple(part, file)),
                };
                let block = &mut self.program.blocks[block];
                if file == File::Scalar { &mut block.scalar_args } else { &mut block.vector_args }.push(arg);
            }
        }
    }

    /// Joins the masks that the linear predecessors bring. A loop may add lanes to those of its exits.
    fn merge_waiting(&mut self, arrivals: &[Arrival], first: Block) {
        let node = self.flow.node(self.position);
        let accumulates = |&exit: &Position| self.flow.node(exit).gathers && self.flow.node(exit).anchor.is_none();
        let loop_masks: SmallVec<[Position; 2]> = node.exits.iter().copied().filter(accumulates).collect();
        let mut targets: SmallVec<[Position; 4]> =
            arrivals.iter().flat_map(|arrival| &arrival.waiting).map(|&(target, _)| target).collect();
        targets.extend_from_slice(&loop_masks);
        targets.sort_unstable();
        targets.dedup();
        self.control.waiting.clear();
        for target in targets {
            let mut masks = arrivals.iter().map(|arrival| mask_for(&arrival.waiting, target));
            let common = masks.next().flatten().filter(|&mask| masks.all(|other| other == Some(mask)));
            let mask = common.filter(|_| !loop_masks.contains(&target)).unwrap_or_else(|| {
                let param = self.new_reg(File::Scalar, self.target.mask_dwords().into());
                self.program.blocks[first].scalar_params.push(param);
                for arrival in arrivals {
                    let arg = mask_for(&arrival.waiting, target).map_or(Arg::Const(0), Arg::Reg);
                    self.program.blocks[arrival.from].scalar_args.push(arg);
                }
                param
            });
            self.control.waiting.push((target, mask));
        }
        self.site(self.position).loop_masks = loop_masks;
    }

    fn exec_def(&self) -> Arg {
        Arg::Final(self.target.exec())
    }

    fn saved_at(&mut self, position: Position) -> Src {
        self.site(position).saved.expect("an anchor saves its lanes").into()
    }

    fn gather_lanes(&mut self) {
        self.flags = Inst::OPENS_BLOCK;
        let (exec, position) = (self.exec_def(), self.position);
        if let Some(branch) = self.site(position).else_of {
            let srcs = [self.target.exec().into(), self.saved_at(branch)];
            self.salu_into(self.by_wave(SXorB32, SXorB64), &[exec], &srcs);
        } else {
            let lanes = match self.flow.node(position).anchor {
                Some(anchor) => self.saved_at(anchor),
                None => mask_for(&self.control.waiting, position).map_or(0.into(), Src::from),
            };
            self.control.waiting.retain(|(target, _)| *target != position);
            self.salu_into(self.by_wave(SMovB32, SMovB64), &[exec], &[lanes]);
        }
        self.flags = 0;
    }

    fn add_waiting(&mut self, target: Position, lanes: Src) {
        let mask = match mask_for(&self.control.waiting, target) {
            Some(earlier) => self.salu(self.by_wave(SOrB32, SOrB64), &[earlier.into(), lanes]),
            None => lanes,
        };
        let mask = self.scalar_copy(mask);
        self.control.waiting.retain(|(known, _)| *known != target);
        self.control.waiting.push((target, mask));
    }

    /// A mask in a virtual register. EXEC is copied anew each time, since it changes.
    fn scalar_copy(&mut self, mask: Src) -> Reg {
        self.in_file(mask, File::Scalar, self.target.mask_dwords().into())
    }

    fn save_lanes_if_anchor(&mut self) {
        if self.site(self.position).is_anchor {
            self.site(self.position).saved = Some(self.scalar_copy(self.target.exec().into()));
        }
    }

    pub(super) fn close_block(&mut self) -> Selected<()> {
        let node = self.flow.node(self.position);
        match &self.func.blocks[node.block].terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, edges) => {
                let [if_true, if_false] = [0, 1].map(|index| self.flow.position(edges[index].target));
                let (later, enters_if_false) = (if_true.max(if_false), if_false < if_true);
                if node.splits {
                    self.split(*condition, enters_if_false, later);
                } else {
                    self.save_lanes_if_anchor();
                    let op = self.uniform_branch(*condition, enters_if_false);
                    let from = self.end_with_branch(op, later);
                    self.head_for(from, Way::Otherwise, self.position + 1);
                }
            }
            terminator => {
                self.leave_function(terminator.operands())?;
                self.end_block(Exit::End);
            }
        }
        Ok(())
    }

    fn jump(&mut self, edge: &Edge) {
        self.pass_arguments(edge);
        self.save_lanes_if_anchor();
        let target = self.flow.position(edge.target);
        if let Some(header) = self.site(target).body {
            let latch = self.end_block(Exit::Jump(header));
            for exit in std::mem::take(&mut self.site(target).loop_masks) {
                let arg = mask_for(&self.control.waiting, exit).map_or(Arg::Const(0), Arg::Reg);
                self.program.blocks[latch].scalar_args.push(arg);
            }
            return;
        }
        if self.flow.node(target).gathers && self.flow.node(target).anchor.is_none() {
            self.add_waiting(target, self.target.exec().into());
        }
        let from = self.end_block(Exit::End);
        self.head_for(from, Way::Jump, self.first_needed(target));
    }

    /// Where the wave goes when the active lanes want `target`.
    fn first_needed(&self, target: Position) -> Position {
        self.flow.node(self.position).waiting.first().map_or(target, |&first| first.min(target))
    }

    /// Whether all of the first side's lanes, and no others, are active when the wave comes to the second side.
    fn is_plain_else(&self, later: Position) -> bool {
        let last = self.flow.node(later - 1);
        let jumps = matches!(self.func.blocks[last.block].terminator, Terminator::Jump(_));
        jumps && last.first_with_same_lanes == self.position + 1 && last.loop_depth == self.flow.node(later).loop_depth
    }

    /// Leaves active the lanes that enter the next block, and has the others wait for `later`.
    fn split(&mut self, condition: Value, enters_if_false: bool, later: Position) {
        let (mask, inverted) = self.branch_mask(condition, enters_if_false);
        let [and, and_not] = self.by_wave([SAndB32, SAndNot1B32], [SAndB64, SAndNot1B64]);
        let (keep, leave) = if inverted { (and_not, and) } else { (and, and_not) };
        let (exec, position) = (Src::from(self.target.exec()), self.position);
        if self.flow.node(later).anchor.is_none() {
            if self.is_plain_else(later) {
                self.site(later).else_of = Some(position);
                self.site(position).is_anchor = true;
            } else {
                let leaving = self.salu(leave, &[exec, mask]);
                self.add_waiting(later, leaving);
            }
        }
        let save_and_keep = if inverted {
            self.by_wave(SAndNot0SaveexecB32, SAndNot0SaveexecB64)
        } else {
            self.by_wave(SAndSaveexecB32, SAndSaveexecB64)
        };
        let mask = self.scalar_copy(mask).into();
        self.flags = Inst::CLOSES_BLOCK | Inst::SIDE_EFFECTS;
        if self.site(position).is_anchor && self.target.supports(save_and_keep) {
            let saved = self.salu(save_and_keep, &[mask]);
            self.site(position).saved = Some(self.scalar_copy(saved));
        } else {
            self.save_lanes_if_anchor();
            self.salu_into(keep, &[self.exec_def()], &[exec, mask]);
        }
        self.flags = 0;
        if self.runs_without_lanes(position + 1) {
            let from = self.end_block(Exit::End);
            self.head_for(from, Way::Jump, position + 1);
        } else {
            let from = self.end_with_branch(SCbranchExecz, self.first_needed(later));
            self.head_for(from, Way::Otherwise, position + 1);
        }
    }

    /// The logical edges are those of the IR.
    pub(super) fn link_lanes(&mut self) {
        let body = |position: Position| self.control.sites[position as usize].body.expect("every block was selected");
        for (position, node) in self.flow.nodes.iter().enumerate() {
            let successors = self.func.successors(node.block).map(|to| body(self.flow.position(to))).collect();
            self.program.blocks[body(position as Position)].logical_successors = successors;
        }
    }
}
