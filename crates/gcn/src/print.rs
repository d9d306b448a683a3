//! Machine code as text, for `--print-after`.

use crate::mir::{Arg, Exit, Kind, Program};
use crate::stream::{Item, Stream};
use std::fmt::{self, Display, Formatter};
use wavecc_isa::{Modifiers, Operand, Target};

struct Args<'a>(&'a [Arg]);

impl Display for Args<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, arg) in self.0.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { ", " })?;
            match arg {
                Arg::Reg(reg) => write!(f, "{reg:?}"),
                Arg::Pinned(reg, index) => write!(f, "{reg:?}@{index}"),
                Arg::Final(Operand::None) => f.write_str("off"),
                Arg::Final(Operand::Special(special)) => f.write_str(special.name()),
                Arg::Final(operand) => match operand.constant_bits(wavecc_isa::Type::B32) {
                    Some(bits) => write!(f, "{bits:#x}"),
                    None => write!(f, "{operand:?}"),
                },
                Arg::Const(bits) => write!(f, "{bits:#x}"),
                Arg::Undef => f.write_str("undef"),
            }?;
        }
        Ok(())
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (block, data) in &self.blocks {
            writeln!(f, "{block}{:?}{:?}:", data.scalar_params, data.vector_params)?;
            for inst in self.block_insts(block) {
                write!(f, "  {}{}", Args(self.defs(inst)), if inst.def_count > 0 { " = " } else { "" })?;
                match inst.kind {
                    Kind::Real(op) => f.write_str(op.name()),
                    pseudo => write!(f, "{pseudo:?}"),
                }?;
                write!(f, " {}", Args(self.uses(inst)))?;
                let Modifiers { offset, neg, abs, .. } = inst.mods;
                for (name, value) in [("offset", offset), ("neg", neg.into()), ("abs", abs.into())] {
                    if value != 0 {
                        write!(f, " {name}:{value}")?;
                    }
                }
                writeln!(f)?;
            }
            if data.is_logical {
                writeln!(f, "  lanes -> {:?} [{}]", data.logical_successors, Args(&data.vector_args))?;
            }
            match data.exit {
                Exit::Jump(to) => writeln!(f, "  wave -> {to} [{}]", Args(&data.scalar_args)),
                Exit::Branch { op, taken, otherwise } => writeln!(f, "  {} {taken}, else {otherwise}", op.name()),
                Exit::End => Ok(()),
            }?;
        }
        Ok(())
    }
}

pub struct Listing<'a>(pub &'a Target, pub &'a Stream);

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.1.items.iter().try_for_each(|item| match item {
            Item::Label(label) => writeln!(f, "L{}:", label.0),
            Item::Inst(inst) => writeln!(f, "  {}", wavecc_isa::print(self.0, inst)),
            Item::Branch(op, label) => writeln!(f, "  {} L{}", op.name(), label.0),
            other => writeln!(f, "  {other:?}"),
        })
    }
}
