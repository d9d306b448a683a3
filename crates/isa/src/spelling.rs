//! Finds the name that a user most likely meant.

fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=b.len()).collect();
    for (i, x) in a.iter().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, y) in b.iter().enumerate() {
            let best = (diagonal + usize::from(!x.eq_ignore_ascii_case(y))).min(row[j] + 1).min(row[j + 1] + 1);
            diagonal = std::mem::replace(&mut row[j + 1], best);
        }
    }
    row[b.len()]
}

/// The closest of `known`, if any is close enough to be a slip.
pub(crate) fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = (wrong.len() / 3).clamp(1, 3);
    let candidates = known.into_iter().filter(|name| name.len().abs_diff(wrong.len()) <= limit);
    let scored = candidates.map(|name| (edit_distance(wrong.as_bytes(), name.as_bytes()), name));
    scored.filter(|entry| entry.0 <= limit).min_by_key(|entry| entry.0).map(|entry| entry.1)
}
