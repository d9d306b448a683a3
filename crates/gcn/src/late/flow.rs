//! Runs a forward scoreboard over a stream's control flow and inserts the instructions that it asks for.
//!
//! The stream is cut into segments at every label that a branch names. A segment's entry state only ever grows, and
//! the segment is scanned again whenever it does, so the last scan of each holds for all paths. A changed loop header
//! is revisited at once: the code after a loop is scanned only when the loop has settled.

use std::ops::Range;

use wavecc_isa::{Form, Inst, Op};

use crate::stream::{Item, Stream};

/// What a pass knows at one point of the code.
pub(super) trait Scoreboard: Default {
    type Rules;

    /// Makes this a copy of `other` without allocating.
    fn copy_from(&mut self, other: &Self);

    /// Adds what `other` knows, and says whether that changed anything.
    fn merge(&mut self, other: &Self) -> bool;

    /// Passes over `inst`, first emitting whatever must precede it. A branch comes without its offset.
    fn step(&mut self, inst: &Inst, rules: &Self::Rules, out: &mut Insertions);

    /// Passes over both halves of a VOPD instruction, which nothing may separate.
    fn step_pair(&mut self, pair: [&Inst; 2], rules: &Self::Rules, out: &mut Insertions) {
        pair.into_iter().for_each(|half| self.step(half, rules, out));
    }

    /// Passes over an [`Item::Wait`].
    fn request_wait(&mut self, _bits: u16) {}

    /// Falls through into the next segment. `loop_body` is empty unless that starts a loop.
    fn fall_through(&mut self, _loop_body: &[Item], _rules: &Self::Rules, _out: &mut Insertions) {}
}

/// New items, each with the index of the item that it precedes.
#[derive(Default)]
pub(super) struct Insertions {
    pub position: usize,
    list: Vec<(u32, Item)>,
}

impl Insertions {
    pub fn push(&mut self, inst: Inst) {
        self.push_item(Item::Inst(inst));
    }

    pub fn push_item(&mut self, item: Item) {
        self.list.push((self.position as u32, item));
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn item_mut(&mut self, index: usize) -> &mut Item {
        &mut self.list[index].1
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Moves the items into the stream. They must have been pushed in order of position.
    pub fn apply(&mut self, items: &mut Vec<Item>) {
        let mut end = items.len();
        items.resize(end + self.list.len(), Item::Wait(0));
        while let Some((position, item)) = self.list.pop() {
            let (position, earlier) = (position as usize, self.list.len());
            items.copy_within(position..end, position + earlier + 1);
            items[position + earlier] = item;
            end = position;
        }
    }
}

#[derive(Clone, Default)]
struct Segment {
    start: usize,
    /// Just past the last branch back to this segment, or zero.
    loop_end: usize,
    is_reached: bool,
    is_stale: bool,
    /// What its latest scan asked for.
    insertions: Range<usize>,
}

#[derive(Default)]
pub(super) struct Flow {
    segments: Vec<Segment>,
    segment_of_label: Vec<u32>,
    /// The positions of the labels and branches.
    joints: Vec<usize>,
    scanned: Insertions,
    settled: Insertions,
}

impl Flow {
    /// `states` is scratch space.
    pub fn run<S: Scoreboard>(&mut self, stream: &mut Stream, entry: S, rules: &S::Rules, states: &mut Vec<S>) {
        self.cut(stream);
        // The last state is the one that a scan works on.
        let count = self.segments.len();
        if states.len() <= count {
            states.resize_with(count + 1, S::default);
        }
        let (states, board) = states.split_at_mut(count);
        self.scanned.list.clear();
        self.enter(0, &entry, states);
        let mut index = 0;
        while index < count {
            index = if self.segments[index].is_stale {
                self.scan(index, &stream.items, &mut board[0], rules, states)
            } else {
                index + 1
            };
        }
        for segment in &self.segments {
            self.settled.list.extend_from_slice(&self.scanned.list[segment.insertions.clone()]);
        }
        self.settled.apply(&mut stream.items);
    }

    fn cut(&mut self, stream: &Stream) {
        const UNUSED: u32 = u32::MAX;
        self.segments.clear();
        self.segments.push(Segment::default());
        self.segment_of_label.clear();
        self.segment_of_label.resize(stream.label_count as usize, UNUSED);
        if stream.label_count == 0 {
            return;
        }
        self.joints.clear();
        for (position, item) in stream.items.iter().enumerate() {
            match item {
                Item::Branch(_, label) => self.segment_of_label[label.0 as usize] = 0,
                Item::Label(_) => {}
                _ => continue,
            }
            self.joints.push(position);
        }
        for &position in &self.joints {
            match stream.items[position] {
                Item::Label(label) if self.segment_of_label[label.0 as usize] != UNUSED => {
                    self.segment_of_label[label.0 as usize] = self.segments.len() as u32;
                    self.segments.push(Segment { start: position, ..Segment::default() });
                }
                Item::Branch(_, label) => match self.segment_of_label[label.0 as usize] {
                    0 => {}
                    header => self.segments[header as usize].loop_end = position + 1,
                },
                _ => {}
            }
        }
    }

    /// Says whether the segment needs another scan.
    fn enter<S: Scoreboard>(&mut self, index: usize, board: &S, states: &mut [S]) -> bool {
        let segment = &mut self.segments[index];
        if segment.is_reached {
            segment.is_stale |= states[index].merge(board);
        } else {
            states[index].copy_from(board);
            (segment.is_reached, segment.is_stale) = (true, true);
        }
        segment.is_stale
    }

    /// Returns the first segment that may be stale afterwards.
    fn scan<S: Scoreboard>(
        &mut self,
        index: usize,
        items: &[Item],
        board: &mut S,
        rules: &S::Rules,
        states: &mut [S],
    ) -> usize {
        self.segments[index].is_stale = false;
        board.copy_from(&states[index]);
        let first_insertion = self.scanned.list.len();
        let (end, loop_end) = self.segments.get(index + 1).map_or((items.len(), 0), |next| (next.start, next.loop_end));
        let mut resume = index + 1;
        let mut falls_through = end < items.len();
        let start = self.segments[index].start;
        for (position, item) in (start..).zip(&items[start..end]) {
            self.scanned.position = position;
            let op = match item {
                Item::Inst(first @ Inst { form: Form::DualX, .. }) => {
                    if let Some(Item::Inst(second)) = items.get(position + 1) {
                        board.step_pair([first, second], rules, &mut self.scanned);
                    }
                    continue;
                }
                Item::Inst(Inst { form: Form::DualY, .. }) => continue,
                Item::Inst(inst) => {
                    board.step(inst, rules, &mut self.scanned);
                    inst.op
                }
                Item::Branch(op, label) => {
                    board.step(&Inst::new(*op, &[], &[]), rules, &mut self.scanned);
                    let target = self.segment_of_label[label.0 as usize] as usize;
                    if self.enter(target, board, states) {
                        resume = resume.min(target);
                    }
                    *op
                }
                Item::Wait(bits) => {
                    board.request_wait(*bits);
                    continue;
                }
                Item::Label(_) | Item::Address { .. } | Item::Relocation { .. } => continue,
            };
            if matches!(op, Op::SBranch | Op::SEndpgm | Op::SSetpcB64) {
                falls_through = false;
                break;
            }
        }
        if falls_through {
            self.scanned.position = end;
            board.fall_through(&items[end..loop_end.max(end)], rules, &mut self.scanned);
            self.enter(index + 1, board, states);
        }
        self.segments[index].insertions = first_insertion..self.scanned.list.len();
        resume
    }
}
