//! Lowers loads, stores and atomics. The mnemonic gives the size and the transfer, and the unit the addressing.

use crate::alu::{Class, Operation, Type};
use crate::machine::access::{Access, MemoryInstruction, ScalarLoad, Transfer};
use crate::machine::address::Addressing;
use crate::machine::format::Components;
use crate::machine::operand::{Dest, Place, Rest, Source};
use crate::registers::Span;
use crate::rules::{Facts, Machine, Unit};
use wavecc_isa::{Feature, Modifier};

pub(super) fn lower(machine: &Machine, facts: &Facts) -> Option<MemoryInstruction> {
    let mods = &facts.inst.mods;
    if facts.name == "ds_read_b64_tr_b16" {
        let transfer = Transfer::Load { to: Dest::whole(facts.dest().first, 64), element: Type::U32, transposes: true };
        return Some(MemoryInstruction::Vector(Access {
            addressing: addressing(facts)?,
            offsets: (mods.offset, None),
            size: 8,
            transfer,
        }));
    }
    let is_exotic = ["image", "tr", "block", "src2", "gs", "ordered"].into_iter().any(|word| facts.has_word(word));
    if is_exotic || mods.get(Modifier::Gds) != 0 || mods.get(Modifier::Tfe) != 0 {
        return None;
    }
    if let Some(transfer) = formatted(machine, facts).or_else(|| count(facts)) {
        let (addressing, offsets) = (addressing(facts)?, (mods.offset, None));
        return Some(MemoryInstruction::Vector(Access { addressing, offsets, size: 0, transfer }));
    }
    let (size, class) = facts.name.rsplit('_').find_map(element)?;
    let element = Type { class, bits: 8 * size.min(4) as u8 };
    if facts.unit == Unit::ScalarMemory {
        let (is_buffer, soffset) = (facts.has_word("buffer"), Source::dword(facts.inst.src[1]));
        let load = ScalarLoad {
            to: Dest::of(facts.inst.dst[0], 32).register,
            base: register(facts.source(0))?,
            is_buffer,
            soffset,
            offset: mods.offset,
            size,
            element,
        };
        return (facts.has_word("load") && !facts.has_word("scratch")).then_some(MemoryInstruction::Scalar(load));
    }
    let stride = size as i32 * if facts.has_word("stride64") { 64 } else { 1 };
    let offsets = if facts.has_word("2addr") {
        (mods.offset * stride, Some(i32::from(mods.offset1) * stride))
    } else {
        (mods.offset, None)
    };
    let transfer = if facts.has_word("load") {
        load(machine, facts, element)
    } else if facts.has_word("store") && !facts.has_word("lds") {
        Transfer::Store {
            from: [facts.data.first, facts.source(2).first],
            shift: if facts.has_word("hi") { 16 } else { 0 },
        }
    } else {
        atomic(facts)?
    };
    let size = if facts.has_word("pk") { 4 } else { size };
    Some(MemoryInstruction::Vector(Access { addressing: addressing(facts)?, offsets, size, transfer }))
}

/// The bytes and the signedness that a word of a mnemonic names.
fn element(word: &str) -> Option<(usize, Class)> {
    let (letters, bits) = match word {
        "ubyte" => ("u", 8),
        "sbyte" => ("i", 8),
        "ushort" => ("u", 16),
        "sshort" => ("i", 16),
        "dword" => ("b", 32),
        "dwordx3" => ("b", 96),
        "dwordx4" => ("b", 128),
        _ => word
            .split_at_checked(word.find(|c: char| c.is_ascii_digit())?)
            .and_then(|(letters, bits)| Some((letters, bits.parse().ok()?)))?,
    };
    matches!(letters, "b" | "u" | "i" | "f" | "bf")
        .then_some((bits / 8, if letters == "i" { Class::Signed } else { Class::Unsigned }))
}

fn register(span: Span) -> Option<u16> {
    (!span.is_empty()).then_some(span.first)
}

fn load(machine: &Machine, facts: &Facts, element: Type) -> Transfer {
    if facts.loads_to_lds() {
        return Transfer::LoadToLds { element };
    }
    // Error correction covers whole registers, so it cannot keep the other half.
    let rest = if machine.may_have_ecc { Rest::Undefined } else { Rest::Keep };
    let first = facts.dest().first;
    Transfer::Load {
        to: if facts.has_word("d16") { Dest::half(first, facts.has_word("hi"), rest) } else { Dest::whole(first, 32) },
        element,
        transposes: false,
    }
}

fn formatted(machine: &Machine, facts: &Facts) -> Option<Transfer> {
    if !facts.has_word("format") || facts.has_word("hi") || facts.loads_to_lds() {
        return None;
    }
    let (is_store, bits) = (facts.has_word("store"), if facts.has_word("d16") { 16 } else { 32 });
    let components = Components {
        register: if is_store { facts.data.first } else { facts.dest().first },
        count: facts.name.rsplit('_').next()?.len() as u16,
        bits,
        stride: if machine.has(Feature::UnpackedD16) { 32 } else { bits.into() },
        format: facts.name.starts_with("tbuffer").then(|| facts.inst.mods.get(Modifier::Format) as u8),
    };
    Some(Transfer::Formatted { components, is_store })
}

fn count(facts: &Facts) -> Option<Transfer> {
    let step = [("ds_append", 1), ("ds_consume", -1)].into_iter().find(|(name, _)| *name == facts.name)?.1;
    Some(Transfer::Count { to: Dest::whole(facts.dest().first, 32), step })
}

fn atomic(facts: &Facts) -> Option<Transfer> {
    let words = facts.name.split('_').skip(1).filter(|word| !matches!(*word, "atomic" | "rtn"));
    let update = Operation::find(&["atomic"].into_iter().chain(words).collect::<Vec<_>>().join("_"), false)?;
    let (of, first) = (update.result, register(facts.data)?);
    let second = if facts.unit == Unit::Lds { facts.source(2).first } else { first + u16::from(of.bits / 32) };
    let source = |input: usize, register| match update.inputs[input] {
        Type::NONE => Source::ZERO,
        of => Source::new(Place::Vector(register), of),
    };
    let returns = register(facts.dest()).map(|register| Dest::whole(register, of.bits));
    Some(Transfer::Atomic { update, data: [source(1, first), source(2, second)], returns })
}

fn addressing(facts: &Facts) -> Option<Addressing> {
    let mods = &facts.inst.mods;
    let vector = register(facts.source(0)).filter(|_| !facts.has_word("addtid"));
    let base = (0..3).map(|input| facts.source(input)).find(|span| span.is_scalar()).and_then(register);
    Some(match facts.unit {
        Unit::Lds => Addressing::Lds(vector),
        Unit::Flat => Addressing::Flat(vector?),
        Unit::Segment if facts.has_word("scratch") => Addressing::Scratch { vector, base },
        Unit::Segment => Addressing::Global { vector, base },
        _ => {
            let at = usize::from(!facts.data.is_empty());
            let first = facts.source(at).first;
            Addressing::Buffer {
                descriptor: register(facts.source(at + 1))?,
                soffset: Source::dword(facts.inst.src[at + 2]),
                index: mods.idxen.then_some(first),
                offset: mods.offen.then_some(first + u16::from(mods.idxen)),
                address: mods.addr64.then_some(first),
            }
        }
    })
}
