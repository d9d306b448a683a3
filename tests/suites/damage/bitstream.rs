//! LLVM's bitstream as a tree of blocks and records, so that a mutation can change one operand and leave the rest.
//! It is written back without abbreviations.

use std::collections::HashMap;

use fastrand::Rng;

use super::mutate::{self, number, pick};

const MAGIC: &[u8] = b"BC\xc0\xde";
const ID_WIDTH: u32 = 8;

#[derive(Clone)]
enum Node {
    Block(u64, Vec<Node>),
    /// The code and the operands, then any blob.
    Record(Vec<u64>, Option<Vec<u8>>),
}

/// An encoding, with 0 for a literal, and its value or width.
type Abbreviation = Vec<(u64, u64)>;

struct Reader<'a> {
    bytes: &'a [u8],
    bit: usize,
    /// By kind of block.
    inherited: HashMap<u64, Vec<Abbreviation>>,
}

impl Reader<'_> {
    fn fixed(&mut self, width: u64) -> Option<u64> {
        let bytes = self.bytes.get(self.bit / 8..(self.bit + width.min(33) as usize).div_ceil(8))?;
        let window = bytes.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)) >> (self.bit % 8);
        self.bit += width.min(33) as usize;
        (width <= 32).then(|| window & ((1 << width) - 1))
    }

    fn variable(&mut self, width: u64) -> Option<u64> {
        let (more, mut value) = (1 << width.checked_sub(1).filter(|bits| (1..32).contains(bits))?, 0);
        for shift in (0..64).step_by(width as usize - 1) {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk < more {
                return Some(value);
            }
        }
        None
    }

    fn count(&mut self, width: u64) -> Option<u64> {
        self.variable(width).filter(|&count| count < 1 << 14)
    }

    fn scalar(&mut self, (encoding, value): (u64, u64)) -> Option<u64> {
        const CHAR6: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            0 => Some(value),
            1 => self.fixed(value),
            2 => self.variable(value),
            _ => Some(CHAR6[self.fixed(6)? as usize].into()),
        }
    }

    fn abbreviation(&mut self) -> Option<Abbreviation> {
        let fields = 0..self.count(5)?;
        let field = |_| match if self.fixed(1)? == 1 { 0 } else { self.fixed(3)? } {
            0 => Some((0, self.variable(8)?)),
            encoding @ (1 | 2) => Some((encoding, self.variable(5)?)),
            encoding => Some((encoding, 0)),
        };
        fields.map(field).collect()
    }

    fn record(&mut self, abbreviation: &[(u64, u64)]) -> Option<Node> {
        let (mut numbers, mut blob, mut fields) = (Vec::new(), None, abbreviation.iter().copied());
        while let Some(field) = fields.next() {
            match field.0 {
                3 => {
                    let element = fields.next()?;
                    (0..self.count(6)?).try_for_each(|_| self.scalar(element).map(|number| numbers.push(number)))?;
                }
                5 => {
                    let (length, start) = (self.count(6)? as usize, self.bit.next_multiple_of(32) / 8);
                    blob = Some(self.bytes.get(start..start + length)?.to_vec());
                    self.bit = (8 * (start + length)).next_multiple_of(32);
                }
                _ => numbers.push(self.scalar(field)?),
            }
        }
        (!numbers.is_empty()).then_some(Node::Record(numbers, blob))
    }

    fn block(&mut self, depth: u32) -> Option<Node> {
        const UNABBREVIATED: [(u64, u64); 3] = [(2, 6), (3, 0), (2, 6)];
        let (kind, width) = (self.variable(8)?, self.variable(4).filter(|_| depth < 8)?);
        self.bit = self.bit.next_multiple_of(32) + 32;
        let (mut abbreviations, mut nodes) = (self.inherited.get(&kind).cloned().unwrap_or_default(), Vec::new());
        loop {
            match (self.fixed(width)?, nodes.last()) {
                (0, _) => break,
                (1, _) => nodes.push(self.block(depth + 1)?),
                (2, Some(Node::Record(subject, _))) if kind == 0 => {
                    let abbreviation = self.abbreviation()?;
                    self.inherited.entry(*subject.get(1)?).or_default().push(abbreviation);
                }
                (2, _) => abbreviations.push(self.abbreviation()?),
                (3, _) => nodes.push(self.record(&UNABBREVIATED)?),
                (id, _) => nodes.push(self.record(abbreviations.get(id as usize - 4)?)?),
            }
        }
        self.bit = self.bit.next_multiple_of(32);
        Some(Node::Block(kind, nodes))
    }
}

fn read(file: &[u8]) -> Option<Vec<Node>> {
    let mut reader = Reader { bytes: file.strip_prefix(MAGIC)?, bit: 0, inherited: HashMap::new() };
    let mut blocks = Vec::new();
    while reader.fixed(2) == Some(1) {
        blocks.push(reader.block(0)?);
    }
    Some(blocks)
}

#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    pending: u64,
    pending_bits: u32,
}

impl Writer {
    fn fixed(&mut self, value: u64, width: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += width;
        if self.pending_bits >= 32 {
            self.bytes.extend((self.pending as u32).to_le_bytes());
            (self.pending, self.pending_bits) = (self.pending >> 32, self.pending_bits - 32);
        }
    }

    fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending_bits) % 32);
    }

    fn nodes(&mut self, nodes: &[Node], id_width: u32) {
        let mut next_abbreviation = 4..1 << ID_WIDTH;
        for node in nodes {
            match node {
                Node::Block(kind, inner) => {
                    self.fixed(1, id_width);
                    self.variable(*kind, 8);
                    self.variable(ID_WIDTH.into(), 4);
                    self.align();
                    self.fixed(0, 32);
                    let start = self.bytes.len();
                    self.nodes(inner, ID_WIDTH);
                    self.fixed(0, ID_WIDTH);
                    self.align();
                    let words = (self.bytes.len() - start) as u32 / 4;
                    self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
                }
                // Only an abbreviation can have a blob. This one has the numbers as its literals.
                Node::Record(numbers, Some(blob)) => {
                    self.fixed(2, id_width);
                    self.variable(numbers.len() as u64 + 1, 5);
                    for &number in numbers {
                        self.fixed(1, 1);
                        self.variable(number, 8);
                    }
                    self.fixed(5 << 1, 4);
                    self.fixed(next_abbreviation.next().unwrap_or(4), id_width);
                    self.variable(blob.len() as u64, 6);
                    self.align();
                    blob.iter().for_each(|&byte| self.fixed(byte.into(), 8));
                    self.align();
                }
                Node::Record(numbers, None) => {
                    self.fixed(3, id_width);
                    self.variable(numbers[0], 6);
                    self.variable(numbers.len() as u64 - 1, 6);
                    numbers[1..].iter().for_each(|&number| self.variable(number, 6));
                }
            }
        }
    }
}

fn write(blocks: &[Node]) -> Vec<u8> {
    let mut writer = Writer { bytes: MAGIC.into(), ..Writer::default() };
    writer.nodes(blocks, 2);
    writer.bytes
}

/// The same module without what wavecc passes over, which is most of a small file.
pub fn trim(file: &[u8]) -> Option<Vec<u8>> {
    const IGNORED_BLOCKS: [u64; 4] = [0, 13, 21, 25];
    const METADATA_KINDS: u64 = 22;
    fn trim_nodes(nodes: &mut Vec<Node>, kind: u64) {
        nodes.retain_mut(|node| match node {
            Node::Block(kind, inner) => {
                trim_nodes(inner, *kind);
                !IGNORED_BLOCKS.contains(kind)
            }
            Node::Record(numbers, _) if kind == METADATA_KINDS => {
                let name: String = numbers.iter().skip(2).map(|&byte| byte as u8 as char).collect();
                ["dbg", "fpmath", "mmra", "nontemporal", "reqd_work_group_size"].contains(&&*name)
            }
            Node::Record(..) => true,
        })
    }
    let mut blocks = read(file)?;
    trim_nodes(&mut blocks, 0);
    Some(write(&blocks))
}

pub fn mutate(file: &mut Vec<u8>, rng: &mut Rng) {
    let Some(mut blocks) = read(file).filter(|_| rng.u8(..8) > 0) else { return mutate::bytes(file, rng) };
    let mut lists: Vec<&mut Vec<Node>> = blocks
        .iter_mut()
        .filter_map(|node| if let Node::Block(_, inner) = node { Some(inner) } else { None })
        .collect();
    if let Some(longest) = lists.iter_mut().max_by_key(|list| list.len()) {
        change(longest, rng);
    }
    *file = write(&blocks);
}

fn change(nodes: &mut Vec<Node>, rng: &mut Rng) {
    const FUNCTION: u64 = 12;
    if nodes.is_empty() {
        return;
    }
    let body = nodes.iter().rposition(|node| matches!(node, Node::Block(FUNCTION, _)));
    let (at, other) = (body.filter(|_| rng.u8(..3) == 0).unwrap_or(rng.usize(..nodes.len())), pick(nodes, rng).clone());
    match (rng.u8(..16), &mut nodes[at]) {
        (0, _) => drop(nodes.remove(at)),
        (1, _) => nodes.insert(at, other),
        (_, Node::Block(_, inner)) => change(inner, rng),
        (2, Node::Record(numbers, _)) => numbers.truncate(rng.usize(1..=numbers.len())),
        (3, Node::Record(numbers, _)) => numbers.push(number(0, rng)),
        (4, Node::Record(numbers, _)) => numbers[0] = rng.u64(..64),
        (5..8, Node::Record(_, Some(blob))) => mutate::bytes(blob, rng),
        (_, Node::Record(numbers, _)) => {
            let index = rng.usize(1..numbers.len().max(2)).min(numbers.len() - 1);
            numbers[index] = number(numbers[index], rng);
        }
    }
}
