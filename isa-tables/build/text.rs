//! What all tables share: rows, comments, numbers and lists of families.

use crate::schema::Family;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Calls `visit` with the words of each row, split into sections at `|`. Errors gain the row's place.
pub fn each_row(path: &str, mut visit: impl FnMut(&[Vec<&str>]) -> Result<()>) -> Result<()> {
    println!("cargo::rerun-if-changed={path}");
    let text = std::fs::read_to_string(path).map_err(|error| format!("{path}: {error}"))?;
    let mut rows: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        match rows.last_mut() {
            Some((_, row)) if line.starts_with(' ') => row.push_str(line),
            _ => rows.push((number, line.to_owned())),
        }
    }
    for (number, row) in rows {
        let sections: Vec<Vec<&str>> = row.split('|').map(|section| section.split_whitespace().collect()).collect();
        visit(&sections).map_err(|error| format!("{path}:{number}: {error}"))?;
    }
    Ok(())
}

/// The first `N` words, and the rest.
pub fn columns<'a, 'w, const N: usize>(words: &'a [&'w str]) -> Result<([&'w str; N], &'a [&'w str])> {
    let (first, rest) = words.split_first_chunk().ok_or_else(|| format!("expected {N} columns"))?;
    Ok((*first, rest))
}

pub fn number<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let value = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    value.ok().and_then(|value| T::try_from(value).ok()).ok_or_else(|| format!("bad number `{text}`").into())
}

pub fn named<T>(from_name: impl Fn(&str) -> Option<T>, text: &str) -> Result<T> {
    from_name(text).ok_or_else(|| format!("unknown word `{text}`").into())
}

#[derive(Clone, Copy)]
pub struct Families(pub u16);

impl Families {
    /// Reads a list such as `gfx6..gfx8,gfx11..`.
    pub fn parse(text: &str) -> Result<Self> {
        let index = |name| named(Family::from_name, name).map(|family| family as usize);
        let mut set = 0;
        for part in text.split(',') {
            let (first, last) = part.split_once("..").unwrap_or((part, part));
            let last = if last.is_empty() { Family::COUNT - 1 } else { index(last)? };
            set = (index(first)?..=last).fold(set, |set, family| set | 1 << family);
        }
        Ok(Self(set))
    }

    pub fn contains(self, family: Family) -> bool {
        self.0 >> family as u8 & 1 != 0
    }
}

/// The words that apply to `family`, without their `@families`.
pub fn words_for<'w>(family: Family, words: &[&'w str]) -> Result<Vec<&'w str>> {
    let mut kept = Vec::new();
    for &word in words {
        match word.split_once('@') {
            Some((word, families)) => kept.extend(Families::parse(families)?.contains(family).then_some(word)),
            None => kept.push(word),
        }
    }
    Ok(kept)
}

pub fn camel_case(name: &str) -> String {
    name.split(['_', '-']).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

pub fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

pub fn optional<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| "None".to_owned(), |value| format!("Some({})", show(value)))
}
