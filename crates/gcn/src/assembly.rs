//! Inline assembly between selection and the stream: its template, and the expansion of that into instructions once
//! the operands have registers.
//!
//! The instructions join the stream like any others, so the late passes add the waits and the wait states they need.
//! For the same reason their addresses are unknown here, and a branch can only go to a label of the template.

use crate::mir::{Arg, File, Kind, Program};
use crate::stream::{Item, Label};
use wavecc_ir::{Diagnostic, Span};
use wavecc_isa::{Operand, Parsed, Target, Type};
use wavecc_regalloc::{Registers, Role};

/// What `$N` stands for.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// Some dwords of an argument, counting the definitions and then the uses.
    Registers {
        arg: usize,
        offset: u8,
        dwords: u8,
    },
    Final(Operand),
    Immediate(i64),
}

#[derive(Clone, Debug)]
pub struct Template {
    pub text: String,
    pub slots: Vec<Slot>,
    /// How its definitions relate to its uses, by [`File`].
    pub roles: [Role; 2],
    pub span: Span,
}

impl Template {
    fn error(&self, message: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::error(self.span, format!("in inline assembly: {message}"))
    }

    /// The text for what follows a `$`: `0`, `0:n` or `:uid`.
    fn substitution(&self, reference: &str, args: &[Operand]) -> Option<String> {
        let (number, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        // Labels are local to their statement anyway.
        if (number, modifier) == ("", "uid") {
            return Some("0".to_owned());
        }
        Some(match (*self.slots.get(number.parse::<usize>().ok()?)?, modifier) {
            (Slot::Immediate(value), "" | "c") => value.to_string(),
            (Slot::Immediate(value), "n") => value.wrapping_neg().to_string(),
            (Slot::Final(operand), "" | "r") => operand.to_string(),
            (Slot::Registers { arg, offset, dwords }, "" | "r") => match args[arg] {
                Operand::Sgpr { index, .. } => Operand::Sgpr { index: index + offset, dwords },
                Operand::Vgpr { index, .. } => Operand::Vgpr { index: index + offset, dwords },
                other => other,
            }
            .to_string(),
            _ => return None,
        })
    }

    /// The text with its operands in place, and without comments.
    fn substitute(&self, args: &[Operand]) -> Result<String, Diagnostic> {
        let code = self.text.lines().flat_map(|line| line.split(';').next()?.split("//").next());
        let code = code.collect::<Vec<_>>().join("\n");
        let (mut text, mut rest) = (String::new(), code.as_str());
        while let Some((before, after)) = rest.split_once('$') {
            text.push_str(before);
            let digits = after.len() - after.trim_start_matches(|c: char| c.is_ascii_digit()).len();
            let reference;
            (reference, rest) =
                after.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or(after.split_at(digits));
            match rest.strip_prefix('$').filter(|_| reference.is_empty()) {
                Some(after) => (text, rest) = (text + "$", after),
                None => {
                    let missing = || self.error(format_args!("`${reference}` is not one of its operands"));
                    text += &self.substitution(reference, args).ok_or_else(missing)?;
                }
            }
        }
        Ok(text + rest)
    }

    /// Appends the instructions. Its labels take their numbers from `label_count`.
    pub fn expand(
        &self,
        target: &Target,
        args: &[Operand],
        label_count: &mut u32,
        out: &mut Vec<Item>,
    ) -> Result<(), Diagnostic> {
        let text = self.substitute(args)?;
        let statements = statements(&text);
        let labels: Vec<&str> = statements.iter().copied().filter_map(label_name).collect();
        let first_label = *label_count;
        *label_count += labels.len() as u32;
        let mut passed = 0;
        for statement in statements {
            if let Some(name) = label_name(statement) {
                if labels[..passed].contains(&name) && name.parse::<u32>().is_err() {
                    return Err(self.error(format_args!("the label `{name}` is defined twice")));
                }
                out.push(Item::Label(Label(first_label + passed as u32)));
                passed += 1;
                continue;
            }
            if statement.starts_with('.') {
                return Err(self.error(format_args!("the directive `{statement}` is not supported")));
            }
            let (mnemonic, last) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
            let label = find_label(&labels, passed, last.trim());
            let line = if label.is_some() { &format!("{mnemonic} 0") } else { statement };
            let Parsed { inst, dual } = wavecc_isa::parse(target, line).map_err(|error| {
                self.error(error.message).note(format!("at column {} of `{statement}`", error.column))
            })?;
            match (label, inst.op.info().src.iter().any(|source| source.ty == Type::Label)) {
                (Some(index), true) => out.push(Item::Branch(inst.op, Label(first_label + index as u32))),
                (None, false) => out.extend([inst].into_iter().chain(dual).map(Item::Inst)),
                _ => {
                    return Err(
                        self.error(format_args!("`{statement}`: only a branch names a label, and it must name one"))
                    );
                }
            }
        }
        Ok(())
    }
}

/// Refuses inline assembly that names a register which the function may not allocate.
pub fn check_pins(program: &Program, file: File, registers: &Registers) -> Result<(), Diagnostic> {
    for inst in if program.templates.is_empty() { &[][..] } else { &program.insts } {
        let Kind::Assembly(index) = inst.kind else { continue };
        for &arg in &program.args[inst.defs().start..inst.uses().end] {
            if let Arg::Pinned(reg, first) = arg
                && reg.file() == file
                && let Some(barred) =
                    (first.into()..).take(reg.dwords() as usize).find(|&it| !registers.usable.contains(it))
            {
                let name = format!("{}{barred}", if file == File::Scalar { 's' } else { 'v' });
                let error = program.templates[index as usize].error(format_args!("this function cannot use `{name}`"));
                return Err(
                    error.note("it is reserved, or beyond what the work-group size and the waves per SIMD allow")
                );
            }
        }
    }
    Ok(())
}

fn label_name(statement: &str) -> Option<&str> {
    let is_name =
        |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    statement.strip_suffix(':').filter(is_name)
}

/// The instructions, and the labels with their colons.
fn statements(text: &str) -> Vec<&str> {
    let mut all = Vec::new();
    for line in text.lines() {
        let mut rest = line.trim();
        while let Some(colon) = rest.find(':').filter(|&colon| label_name(&rest[..=colon]).is_some()) {
            all.push(&rest[..=colon]);
            rest = rest[colon + 1..].trim_start();
        }
        all.extend(Some(rest).filter(|rest| !rest.is_empty()));
    }
    all
}

/// The label that `name` means after `passed` labels. `1b` and `1f` are the nearest `1:` before and after.
fn find_label(labels: &[&str], passed: usize, name: &str) -> Option<usize> {
    let numbered = |suffix| name.strip_suffix(suffix).filter(|number: &&str| number.parse::<u32>().is_ok());
    match (numbered('b'), numbered('f')) {
        (Some(number), _) => labels[..passed].iter().rposition(|&label| label == number),
        (_, Some(number)) => labels[passed..].iter().position(|&label| label == number).map(|index| passed + index),
        _ => labels.iter().position(|&label| label == name && name.parse::<u32>().is_err()),
    }
}
