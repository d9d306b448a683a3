//! What must come before what, within one run of instructions between markers.

use crate::mir::{Code, Kind, NONE, memory};
use crate::refill;

/// A fetch ends a clause, so what leads to one is worth doing early.
const FETCH_HEIGHT: u32 = 8;

#[derive(Clone, Copy)]
pub struct Node {
    /// How many instructions it still waits for.
    pub waits_for: u32,
    /// The longest chain that starts here.
    pub height: u32,
    pub leads_to_fetch: bool,
    pub is_done: bool,
    first_link: u32,
}

/// An entry of a linked list of successors, or of the readers of a variable.
#[derive(Clone, Copy)]
struct Link {
    to: u32,
    next: u32,
    /// The successor only overwrites what this reads, which it may do in the same bundle.
    is_weak: bool,
}

/// A register's or a memory's last write, and its readers since. Entries from before the current run are stale.
#[derive(Clone, Copy)]
struct History {
    write: u32,
    readers: u32,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    links: Vec<Link>,
    /// The memories, then the registers.
    histories: Vec<History>,
    start: u32,
}

impl Graph {
    pub fn reset(&mut self, code: &Code) {
        let node = Node { waits_for: 0, height: 0, leads_to_fetch: false, is_done: false, first_link: NONE };
        refill(&mut self.nodes, code.insts.len(), node);
        refill(&mut self.histories, memory::COUNT + code.regs.len(), History { write: NONE, readers: NONE });
        self.links.clear();
    }

    pub fn build(&mut self, code: &Code, run: std::ops::Range<u32>) {
        self.start = run.start;
        for index in run.clone() {
            let inst = &code.insts[index as usize];
            for reg in code.source_regs(inst) {
                self.read(memory::COUNT + reg as usize, index, code.regs[reg as usize].is_variable);
            }
            for class in (0..memory::COUNT).filter(|class| (inst.reads | inst.writes) >> class & 1 != 0) {
                // An indexed read may be of any element, so it must follow the writes that name theirs.
                match inst.writes >> class & 1 != 0 || inst.kind == Kind::ReadIndexed {
                    true => self.write(class, index, false),
                    false => self.read(class, index, true),
                }
            }
            inst.results().for_each(|reg| self.write(memory::COUNT + reg as usize, index, true));
        }
        for index in run.rev() {
            let is_fetch = matches!(code.insts[index as usize].kind, Kind::Fetch(_));
            let (mut height, mut leads_to_fetch, mut cursor) = (0, is_fetch, self.first_link(index));
            while let Some((next, is_weak)) = self.follow(&mut cursor) {
                let next = self.nodes[next as usize];
                height = height.max(next.height - u32::from(is_weak));
                leads_to_fetch |= next.leads_to_fetch;
            }
            let node = &mut self.nodes[index as usize];
            (node.height, node.leads_to_fetch) = (height + if is_fetch { FETCH_HEIGHT } else { 1 }, leads_to_fetch);
        }
    }

    pub fn first_link(&self, index: u32) -> u32 {
        self.nodes[index as usize].first_link
    }

    /// The next successor in a list, and whether the link to it is weak.
    #[inline]
    pub fn follow(&self, cursor: &mut u32) -> Option<(u32, bool)> {
        let link = self.links.get(*cursor as usize)?;
        *cursor = link.next;
        Some((link.to, link.is_weak))
    }

    fn link(&mut self, from: u32, to: u32, is_weak: bool) {
        if (self.start..to).contains(&from) {
            let next = std::mem::replace(&mut self.nodes[from as usize].first_link, self.links.len() as u32);
            self.links.push(Link { to, next, is_weak });
            self.nodes[to as usize].waits_for += 1;
        }
    }

    fn read(&mut self, place: usize, index: u32, may_change: bool) {
        self.link(self.histories[place].write, index, false);
        if may_change {
            let next = std::mem::replace(&mut self.histories[place].readers, self.links.len() as u32);
            self.links.push(Link { to: index, next, is_weak: false });
        }
    }

    fn write(&mut self, place: usize, index: u32, is_weak: bool) {
        let History { write, mut readers } =
            std::mem::replace(&mut self.histories[place], History { write: index, readers: NONE });
        self.link(write, index, false);
        while let Some((reader, _)) = self.follow(&mut readers) {
            self.link(reader, index, is_weak);
        }
    }
}
