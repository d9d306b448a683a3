//! How many pieces are live at each instruction, and which at the most crowded one. Only explanations need it.

use crate::function::Function;
use crate::liveness::Liveness;
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Pressure {
    /// By instruction: the pieces that are live into it.
    pub before: Vec<u32>,
    /// By instruction: those, or the ones that it writes and that outlive it, whichever are more.
    pub during: Vec<u32>,
    /// The instructions of each block.
    pub blocks: Vec<Range<usize>>,
    /// The first instruction at which most are live, and those pieces.
    pub peak: usize,
    pub live_at_peak: Vec<u32>,
}

#[derive(Default)]
struct LiveSet {
    /// A piece is in the set if it has the current stamp.
    stamps: Vec<u32>,
    stamp: u32,
    count: u32,
}

impl LiveSet {
    fn set(&mut self, piece: usize, is_live: bool) {
        let was_live = std::mem::replace(&mut self.stamps[piece], if is_live { self.stamp } else { 0 }) == self.stamp;
        self.count = self.count + u32::from(is_live) - u32::from(was_live);
    }

    /// Walks a block backwards, and shows the set at the end and then at the start of each instruction.
    fn walk(&mut self, f: &Function, live: &Liveness, block: usize, mut visit: impl FnMut(usize, &LiveSet)) {
        (self.stamp, self.count) = (self.stamp + 1, 0);
        for &successor in f.successors(block) {
            live.live_in(successor as usize).iter().for_each(|&piece| self.set(piece as usize, true));
        }
        for at in (f.blocks[block].first..=f.blocks[block].last).rev() {
            let inst = f.insts[at];
            f.pieces(inst.defs()).for_each(|piece| self.set(piece, true));
            visit(at, self);
            f.pieces(inst.defs()).for_each(|piece| self.set(piece, false));
            f.pieces(inst.uses()).for_each(|piece| self.set(piece, true));
            visit(at, self);
        }
    }
}

impl Pressure {
    pub fn of(f: &Function) -> Pressure {
        let mut live = Liveness::default();
        live.compute(f);
        let mut set = LiveSet { stamps: vec![0; f.piece_count], ..LiveSet::default() };
        let (mut before, mut during) = (vec![0; f.insts.len()], vec![0; f.insts.len()]);
        for block in 0..f.blocks.len() {
            set.walk(f, &live, block, |at, set| (before[at], during[at]) = (set.count, set.count.max(during[at])));
        }
        let most = during.iter().copied().max().unwrap_or(0);
        let peak = during.iter().position(|&count| count == most).unwrap_or(0);
        let mut live_at_peak = Vec::new();
        if most > 0 {
            set.walk(f, &live, f.blocks.partition_point(|block| block.last < peak), |at, set| {
                if at == peak && set.count == most {
                    live_at_peak = (0..).zip(&set.stamps).filter(|it| *it.1 == set.stamp).map(|it| it.0).collect();
                }
            });
        }
        let blocks = f.blocks.iter().map(|block| block.first..block.last + 1).collect();
        Pressure { before, during, blocks, peak, live_at_peak }
    }
}
