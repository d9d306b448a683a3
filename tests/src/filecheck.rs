//! A matcher for the `CHECK` lines of LLVM's FileCheck.
//!
//! It has the plain, `-NEXT`, `-SAME`, `-EMPTY`, `-NOT`, `-DAG`, `-LABEL` and `-COUNT-n` directives, `{{regex}}`,
//! `[[NAME:regex]]`, `[[NAME]]` and `[[@LINE+n]]`. Anything else, such as a numeric variable, is an error.

use std::collections::HashMap;
use std::ops::Range;

use regex_lite::{Regex, escape};

type Result<T = ()> = std::result::Result<T, String>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

#[derive(Clone)]
struct Directive {
    kind: Kind,
    pattern: String,
    line: usize,
}

/// Checks `input` against the directives in `checks`. `flags` are FileCheck's.
pub fn check(checks: &str, input: &str, flags: &[&str]) -> Result {
    let (mut prefixes, mut never, mut scopes_variables) = (Vec::new(), Vec::new(), false);
    for flag in flags {
        match flag.trim_start_matches('-').split_once('=').unwrap_or((flag.trim_start_matches('-'), "")) {
            ("check-prefix" | "check-prefixes", list) => prefixes.extend(list.split(',')),
            ("implicit-check-not", pattern) => {
                never.push(Directive { kind: Kind::Not, pattern: pattern.into(), line: 0 })
            }
            ("enable-var-scope", _) => scopes_variables = true,
            _ => return Err(format!("the flag `{flag}` is not supported")),
        }
    }
    let directives = read_directives(checks, if prefixes.is_empty() { &["CHECK"] } else { &prefixes })?;
    let input = collapse_spaces(input);
    let mut matcher =
        Matcher { input: &input, variables: HashMap::new(), position: 0, forbidden: never.clone(), never };
    // Labels are found first, so that no other directive can match beyond its own block.
    for block in directives.split_inclusive(|directive| directive.kind == Kind::Label) {
        let label = block.last().filter(|directive| directive.kind == Kind::Label);
        let end = label.map_or(Ok(input.len()), |label| {
            matcher.require(label, matcher.position..input.len()).map(|found| found.end)
        })?;
        matcher.check_block(block, end)?;
        matcher.variables.retain(|name, _| !scopes_variables || name.starts_with('$'));
    }
    matcher.advance(input.len()..input.len())
}

fn collapse_spaces(text: &str) -> String {
    let mut characters: Vec<char> = text.replace('\t', " ").chars().filter(|&c| c != '\r').collect();
    characters.dedup_by(|next, last| *next == ' ' && *last == ' ');
    characters.into_iter().collect()
}

fn read_directives(checks: &str, prefixes: &[&str]) -> Result<Vec<Directive>> {
    let names: Vec<_> = prefixes.iter().map(|prefix| escape(prefix)).collect();
    let suffixes = r"-NEXT|-SAME|-EMPTY|-NOT|-DAG|-LABEL|-COUNT-(\d+)";
    let syntax = regex(&format!(r"(?:^|[^\w-])(RUN|COM|{})({suffixes}|):(.*)", names.join("|")))?;
    let (mut directives, mut unused) = (Vec::new(), prefixes.to_vec());
    for (line, text) in (1..).zip(checks.lines()) {
        let Some(parts) = syntax.captures(text).filter(|parts| !matches!(&parts[1], "RUN" | "COM")) else { continue };
        unused.retain(|&prefix| prefix != &parts[1]);
        let kind = match &parts[2] {
            "-NEXT" => Kind::Next,
            "-SAME" => Kind::Same,
            "-EMPTY" => Kind::Empty,
            "-NOT" => Kind::Not,
            "-DAG" => Kind::Dag,
            "-LABEL" => Kind::Label,
            _ => Kind::Plain,
        };
        let pattern = collapse_spaces(parts[4].trim());
        let count = parts.get(3).map_or(1, |count| count.as_str().parse().unwrap_or(0));
        if pattern.is_empty() != (kind == Kind::Empty) || count == 0 {
            return Err(format!("line {line}: malformed directive"));
        }
        directives.extend(std::iter::repeat_n(Directive { kind, pattern, line }, count));
    }
    unused.first().map_or(Ok(directives), |prefix| Err(format!("no directive has the prefix `{prefix}`")))
}

fn regex(source: &str) -> Result<Regex> {
    Regex::new(source).map_err(|error| format!("bad regular expression `{source}`: {error}"))
}

struct Matcher<'a> {
    input: &'a str,
    variables: HashMap<String, String>,
    /// The end of the last match.
    position: usize,
    /// What may not come before the next match.
    forbidden: Vec<Directive>,
    never: Vec<Directive>,
}

impl Matcher<'_> {
    fn check_block(&mut self, block: &[Directive], end: usize) -> Result {
        for group in block.chunk_by(|a, b| a.kind == Kind::Dag && b.kind == Kind::Dag) {
            let directive = &group[0];
            let found = match directive.kind {
                Kind::Not => {
                    self.forbidden.push(directive.clone());
                    continue;
                }
                Kind::Dag => self.match_in_any_order(group, end)?,
                _ => self.require(directive, self.position..end)?,
            };
            let lines = self.input[self.position..found.start].matches('\n').count();
            if matches!((directive.kind, lines), (Kind::Same | Kind::Empty, 1..) | (Kind::Next, 0 | 2..)) {
                return Err(self.complain(directive, "matches on the wrong line", self.position));
            }
            self.advance(found)?;
        }
        Ok(())
    }

    /// Returns the span of all the matches, which may not overlap.
    fn match_in_any_order(&mut self, group: &[Directive], end: usize) -> Result<Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for directive in group {
            let mut found = self.require(directive, self.position..end)?;
            while let Some(other) = taken.iter().find(|other| other.start < found.end && found.start < other.end) {
                found = self.require(directive, other.end..end)?;
            }
            taken.push(found);
        }
        Ok(taken.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default())
    }

    fn advance(&mut self, found: Range<usize>) -> Result {
        for directive in std::mem::replace(&mut self.forbidden, self.never.clone()) {
            if let Some(unwanted) = self.find(&directive, self.position..found.start)? {
                return Err(self.complain(&directive, "must not match, but does", unwanted.start));
            }
        }
        self.position = found.end;
        Ok(())
    }

    fn require(&mut self, directive: &Directive, range: Range<usize>) -> Result<Range<usize>> {
        self.find(directive, range.clone())?.ok_or_else(|| self.complain(directive, "does not match", range.start))
    }

    fn complain(&self, directive: &Directive, problem: &str, at: usize) -> String {
        let context: Vec<_> = self.input[at..].lines().take(25).collect();
        format!("line {}: `{}` {problem} here:\n{}", directive.line, directive.pattern, context.join("\n"))
    }

    fn find(&mut self, directive: &Directive, range: Range<usize>) -> Result<Option<Range<usize>>> {
        if directive.kind == Kind::Empty {
            return Ok(self.input[range.clone()].find("\n\n").map(|at| range.start + at..range.start + at + 1));
        }
        let (source, names) = self.translate(directive).map_err(|error| format!("line {}: {error}", directive.line))?;
        let (expression, text, mut from) = (regex(&source)?, &self.input[range.clone()], 0);
        while let Some(captures) = (from <= text.len()).then(|| expression.captures_at(text, from)).flatten() {
            let whole = captures.get(0).expect("group 0 is the match").range();
            let mut bound = HashMap::new();
            let mut values = names
                .iter()
                .enumerate()
                .map(|(index, name)| (name, captures.name(&format!("v{index}")).map_or("", |it| it.as_str())));
            if values.all(|(name, value)| bound.entry(name.clone()).or_insert(value.to_owned()) == value) {
                self.variables.extend(bound);
                return Ok(Some(range.start + whole.start..range.start + whole.end));
            }
            from = whole.start + text[whole.start..].chars().next().map_or(1, char::len_utf8);
        }
        Ok(None)
    }

    /// A regular expression, and the variable of each of its groups `v0`, `v1`... It has no back-references, so a
    /// variable that is used on the line that defines it is captured again, to be compared.
    fn translate(&self, directive: &Directive) -> Result<(String, Vec<String>)> {
        let (mut source, mut rest) = (String::from("(?m)"), directive.pattern.as_str());
        let mut groups: Vec<(String, &str)> = Vec::new();
        while let Some(first) = rest.chars().next() {
            if let Some(inner) = rest.strip_prefix("{{") {
                let (expression, after) = split_at_close(inner, '{', "}}")?;
                source += &format!("(?:{expression})");
                rest = after;
            } else if let Some(inner) = rest.strip_prefix("[[").filter(|inner| !inner.starts_with('[')) {
                let (variable, after) = split_at_close(inner, '[', "]]")?;
                let earlier = groups.iter().find(|group| group.0 == variable).map(|group| (variable, group.1));
                if let Some((name, expression)) =
                    variable.split_once(':').filter(|_| !variable.starts_with('#')).or(earlier)
                {
                    source += &format!("(?<v{}>{expression})", groups.len());
                    groups.push((name.into(), expression));
                } else {
                    source +=
                        &escape(&self.value_of(variable, directive.line).ok_or(format!("`{variable}` has no value"))?);
                }
                rest = after;
            } else {
                source += &escape(&rest[..first.len_utf8()]);
                rest = &rest[first.len_utf8()..];
            }
        }
        Ok((source, groups.into_iter().map(|group| group.0).collect()))
    }

    fn value_of(&self, variable: &str, line: usize) -> Option<String> {
        match variable.trim_start_matches('#').strip_prefix("@LINE") {
            Some("") => Some(line.to_string()),
            Some(offset) => Some(line.checked_add_signed(offset.parse().ok()?)?.to_string()),
            None => self.variables.get(variable).cloned(),
        }
    }
}

/// Splits at the first `close` that is outside the brackets of the regular expression before it.
fn split_at_close<'a>(text: &'a str, open: char, close: &str) -> Result<(&'a str, &'a str)> {
    let (mut depth, mut characters) = (0, text.char_indices());
    while let Some((at, character)) = characters.next() {
        match character {
            _ if depth <= 0 && text[at..].starts_with(close) => return Ok((&text[..at], &text[at + close.len()..])),
            '\\' => _ = characters.next(),
            _ => depth += i32::from(character == open) - i32::from(close.starts_with(character)),
        }
    }
    Err(format!("`{close}` is missing"))
}
