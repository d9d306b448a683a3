//! Changes that know something of a file's form, so that many get past a parser's first check.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use wavecc_driver::code_object::Document;

pub fn pick<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rng.usize(..items.len())]
}

/// One near the old number, a small one, or one at the edge of some width.
pub fn number(old: u64, rng: &mut Rng) -> u64 {
    match rng.u8(..8) {
        0 | 1 => old.wrapping_add(rng.u64(..9)).wrapping_sub(4),
        2 | 3 => rng.u64(..10),
        4 => rng.u64(..300),
        5 => old ^ 1 << rng.u32(..12),
        6 => (1u64 << pick(&[5, 6, 7, 8, 10, 16, 31, 32, 33, 62, 63], rng)) - rng.u64(..2),
        _ => rng.u64(1..5).wrapping_neg(),
    }
}

/// Knows nothing of the form.
pub fn bytes(file: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=file.len());
    let run = at..file.len().min(at + rng.usize(1..9));
    match (rng.u8(..12), file.get_mut(at)) {
        (0..4, Some(byte)) => *byte ^= 1 << rng.u8(..8),
        (4..7, Some(byte)) => *byte = rng.u8(..),
        (7, _) => file.truncate(at),
        (8, _) => drop(file.drain(run)),
        (9, _) => drop(file.splice(at..at, file[run].repeat(1 << rng.u8(..8)))),
        _ => drop(
            file.splice(at..at, pick(&["\"", "\\", "\n", "\r", "\0", "é", "\u{2028}", "'", "(", "/*"], rng).bytes()),
        ),
    }
}

/// Mostly changes an aligned number, as in a header or a table.
pub fn fields(file: &mut Vec<u8>, rng: &mut Rng) {
    let size = *pick(&[1, 2, 4, 4, 8, 8], rng);
    if file.len() < size || rng.u8(..8) == 0 {
        return bytes(file, rng);
    }
    let field = file.chunks_exact_mut(size).len();
    let field = &mut file[size * rng.usize(..field)..][..size];
    let old = field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    field.copy_from_slice(&number(old, rng).to_le_bytes()[..size]);
}

/// Mostly gives a run of bits in one dword a new value.
pub fn instruction_words(code: &mut Vec<u8>, rng: &mut Rng) {
    let words = code.as_chunks_mut().0;
    if words.is_empty() || rng.u8(..32) == 0 {
        return bytes(code, rng);
    }
    let mask = (u32::MAX >> pick(&[0, 22, 24, 24, 28, 31], rng)).rotate_left(rng.u32(..32));
    let word = &mut words[rng.usize(..words.len())];
    *word = (u32::from_le_bytes(*word) ^ rng.u32(..) & mask).to_le_bytes();
}

pub fn document(node: &mut Document, rng: &mut Rng) {
    let choice = rng.u8(..16);
    match node {
        Document::Array(items) if !items.is_empty() && choice > 0 => {
            let at = rng.usize(..items.len());
            match choice {
                1 => items.push(items[at].clone()),
                2 => drop(items.remove(at)),
                _ => document(&mut items[at], rng),
            }
        }
        Document::Map(entries) if !entries.is_empty() && choice > 0 => {
            let at = rng.usize(..entries.len());
            let at =
                entries.iter().position(|entry| entry.1.elements().len() == 1).filter(|_| choice > 5).unwrap_or(at);
            match choice {
                1 => document(&mut entries[at].0, rng),
                2 => drop(entries.remove(at)),
                _ => document(&mut entries[at].1, rng),
            }
        }
        Document::Int(old) if choice > 1 => *old = number(*old as u64, rng).into(),
        _ => {
            let texts =
                ["", "by_value", "dynamic_shared_pointer", "hidden_block_count_x", "hidden_dynamic_lds_size", "a\nb"];
            let text = Document::String((*pick(&texts, rng)).into());
            *node = match choice % 5 {
                0 => Document::Nil,
                1 => Document::Float(f64::from_bits(rng.u64(..))),
                2 => Document::Array(vec![node.clone()]),
                _ => text,
            }
        }
    }
}

/// Mutates text by its tokens and lines.
pub struct Words {
    lines: Vec<Vec<u8>>,
    /// Words that can stand in each other's place.
    families: Vec<Vec<Vec<u8>>>,
    family_of: BTreeMap<Vec<u8>, usize>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(&byte)
}

/// Words with their sigils, and other characters one by one.
fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(&first) = text.get(start) {
        let is_word = is_word_byte(first) || b"%@!#\\".contains(&first);
        let end = start + 1 + text[start + 1..].iter().take_while(|&&byte| is_word && is_word_byte(byte)).count();
        tokens.extend((!first.is_ascii_whitespace()).then_some(start..end));
        start = end;
    }
    tokens
}

impl Words {
    /// Each line of `families` is one, in which `~` stands for a space. Other words are grouped by how they begin.
    pub fn new(samples: &[impl AsRef<str>], families: &str) -> Self {
        let family = |line: &str| line.split(' ').map(|word| word.replace('~', " ").into()).collect::<Vec<Vec<u8>>>();
        let mut words =
            Self { lines: Vec::new(), families: families.lines().map(family).collect(), family_of: BTreeMap::new() };
        for (index, family) in words.families.iter().enumerate() {
            words.family_of.extend(family.iter().map(|word| (word.clone(), index)));
        }
        let mut by_beginning = BTreeMap::new();
        for text in samples.iter().map(|text| text.as_ref().as_bytes()) {
            words.lines.extend(text.split_inclusive(|&byte| byte == b'\n').map(Vec::from));
            for word in tokens(text).into_iter().map(|range| &text[range]) {
                if !words.family_of.contains_key(word) {
                    let beginning = if word.len() == 1 { &[] } else { &word[..2] };
                    let index = *by_beginning.entry(beginning).or_insert(words.families.len());
                    words.families.resize(words.families.len().max(index + 1), Vec::new());
                    words.families[index].push(word.into());
                    words.family_of.insert(word.into(), index);
                }
            }
        }
        words
    }

    pub fn mutate(&self, text: &mut Vec<u8>, rng: &mut Rng) {
        let tokens = tokens(text);
        if tokens.is_empty() {
            return bytes(text, rng);
        }
        let token = pick(&tokens, rng).clone();
        let line_around = |at: usize| {
            let start = text[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            start..text[at..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |length| at + length + 1)
        };
        let (line, other_line) = (line_around(token.start), line_around(pick(&tokens, rng).start));
        let (place, new) = match rng.u8(..20) {
            0 => return bytes(text, rng),
            1 => (token, Vec::new()),
            2 => (token, pick(&pick(&self.families, rng)[..], rng).clone()),
            3 => (line, Vec::new()),
            4 => (line.end..line.end, pick(&self.lines, rng).clone()),
            5 => (line.end..line.end, text[other_line].to_vec()),
            _ => return self.replace_word(text, &tokens, rng),
        };
        text.splice(place, new);
    }

    /// Replacing a word everywhere keeps the types of a function consistent.
    fn replace_word(&self, text: &mut Vec<u8>, tokens: &[Range<usize>], rng: &mut Rng) {
        let is_word = |token: &&Range<usize>| token.len() > 1 || is_word_byte(text[token.start]);
        let token = (0..4).map(|_| pick(tokens, rng)).find(is_word).unwrap_or(&tokens[0]);
        let old = text[token.clone()].to_vec();
        let (new, is_everywhere) = match (str::from_utf8(&old).map(str::parse), self.family_of.get(&old)) {
            (Ok(Ok(value)), _) => ((number(value, rng) as i64).to_string().into_bytes(), rng.bool()),
            (_, Some(&family)) if old[0] != b'%' => (pick(&self.families[family], rng).clone(), rng.u8(..4) > 0),
            _ => {
                let alike: Vec<_> = tokens.iter().filter(|other| text[other.start] == old[0]).collect();
                let constant = pick(&["undef", "poison", "zeroinitializer", "0", "1", "-1", "null"], rng).as_bytes();
                (if rng.u8(..3) == 0 { constant } else { &text[(*pick(&alike, rng)).clone()] }.to_vec(), false)
            }
        };
        for other in tokens.iter().rev() {
            if other == token || is_everywhere && text[other.clone()] == old[..] {
                text.splice(other.clone(), new.iter().copied());
            }
        }
    }
}
