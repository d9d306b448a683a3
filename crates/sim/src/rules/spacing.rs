//! Hazards that distance cures: on GFX6 to GFX9 and CDNA, some pairs of instructions need wait states between them.
//!
//! Every instruction is one wait state, and `s_nop k` is `k + 1`.

use super::hazards::Standing::{self, Absent, Disputed, Firm};
use super::{Facts, Machine, MatrixShape, Unit};
use crate::registers::{AGPR, M0, Span};
use wavecc_isa::{Feature, Form, Modifier, Operand};

pub(super) struct Spacing {
    pub name: &'static str,
    pub standing: fn(&Machine) -> Standing,
    pub first: fn(&Facts) -> bool,
    pub second: fn(&Facts) -> bool,
    /// The wait states that this pair needs: 0 if they do not conflict.
    pub needs: fn(&Machine, &Facts, &Facts) -> u8,
    /// No pair needs more.
    pub longest: u8,
}

fn gcn(machine: &Machine) -> Standing {
    Standing::firm_if(machine.generation < 10)
}

fn cdna3(machine: &Machine) -> Standing {
    Standing::firm_if(machine.cdna() >= 3)
}

fn when(conflicts: bool, wait_states: u8) -> u8 {
    if conflicts { wait_states } else { 0 }
}

fn valu_writes_sgpr(facts: &Facts) -> bool {
    facts.is_valu() && facts.writes.sgprs() != 0
}

fn valu_writes_vgpr(facts: &Facts) -> bool {
    facts.is_valu() && facts.writes.has_vectors()
}

fn valu_writes_exec(facts: &Facts) -> bool {
    facts.is_valu() && facts.writes_exec()
}

fn passes_sgpr(first: &Facts, second: &Facts) -> bool {
    first.writes.sgprs() & second.reads.sgprs() != 0
}

fn passes_vgpr(first: &Facts, second: &Facts) -> bool {
    first.writes.meets_vectors(&second.reads)
}

fn selects_lane(facts: &Facts) -> bool {
    matches!(facts.name, "v_readlane_b32" | "v_writelane_b32")
}

fn is_mfma(facts: &Facts) -> bool {
    facts.matrix.is_some()
}

fn is_dot(facts: &Facts) -> bool {
    facts.name.starts_with("v_dot")
}

fn writes_part_of_register(facts: &Facts) -> bool {
    let by_op_sel = facts.inst.mods.op_sel & 8 != 0 && !facts.has_word("pk") && facts.matrix.is_none();
    let by_sdwa = facts.inst.form == Form::Sdwa && facts.inst.mods.get(Modifier::DstSel) != 6;
    valu_writes_vgpr(facts) && (by_sdwa || by_op_sel)
}

pub(super) const RULES: &[Spacing] = &[
    Spacing {
        name: "a vector memory instruction reads an SGPR that a VALU wrote",
        standing: |machine| match machine.generation {
            ..8 => Disputed,
            8 | 9 => Firm,
            _ => Absent,
        },
        first: valu_writes_sgpr,
        second: Facts::is_vmem,
        needs: |_, first, second| when(passes_sgpr(first, second), 5),
        longest: 5,
    },
    Spacing {
        name: "a lane is selected by an SGPR that a VALU wrote",
        standing: gcn,
        first: valu_writes_sgpr,
        second: selects_lane,
        needs: |_, first, second| when(first.writes.has_any(second.source(1)), 4),
        longest: 4,
    },
    Spacing {
        name: "v_div_fmas reads the VCC that a VALU wrote",
        standing: gcn,
        first: valu_writes_sgpr,
        second: |facts| facts.has_word("fmas"),
        needs: |_, first, second| when(first.writes.has_any(second.mask), 4),
        longest: 4,
    },
    Spacing {
        name: "DPP reads a VGPR that a VALU wrote",
        standing: gcn,
        first: valu_writes_vgpr,
        second: Facts::is_dpp,
        needs: |_, first, second| when(passes_vgpr(first, second), 2),
        longest: 2,
    },
    Spacing {
        name: "DPP follows a VALU that wrote EXEC",
        standing: gcn,
        first: valu_writes_exec,
        second: Facts::is_dpp,
        needs: |_, _, _| 5,
        longest: 5,
    },
    Spacing {
        name: "a hardware register is used after s_setreg",
        standing: gcn,
        first: |facts| facts.has_word("setreg"),
        second: |facts| facts.has_word("setreg") || facts.has_word("getreg"),
        needs: |machine, first, second| {
            let is_brief = machine.generation < 8 && second.has_word("setreg");
            when(first.immediate() & 63 == second.immediate() & 63, 2 - u8::from(is_brief))
        },
        longest: 2,
    },
    Spacing {
        name: "a VALU overwrites the data of a store wider than 64 bits",
        standing: |machine| Standing::firm_if(machine.has(Feature::WideStoreHazard)),
        first: |facts| {
            facts.is_vmem() && facts.data.count > 2 && !(facts.unit == Unit::Buffer && facts.source(3).is_scalar())
        },
        second: valu_writes_vgpr,
        needs: |machine, first, second| when(second.writes.has_any(first.data), 1 + u8::from(machine.cdna() >= 3)),
        longest: 2,
    },
    Spacing {
        name: "M0 is read implicitly after a SALU wrote it",
        standing: |machine| if machine.generation < 8 { Disputed } else { gcn(machine) },
        first: |facts| facts.is_salu() && facts.writes.has(M0),
        second: |facts| facts.reads.has(M0),
        needs: |machine, _, second| {
            let indexes =
                second.name.starts_with("s_movrel") || second.name.starts_with("ds_") && second.has_word("addtid");
            u8::from(
                second.name.starts_with("s_sendmsg") || (machine.generation == 9 && (indexes || second.loads_to_lds())),
            )
        },
        longest: 1,
    },
    Spacing {
        name: "a scalar load reads an SGPR that was just written",
        standing: |machine| Standing::firm_if(machine.has(Feature::SmrdSgprHazard)),
        first: |facts| (facts.is_valu() || facts.is_salu()) && facts.writes.sgprs() != 0,
        second: |facts| facts.unit == Unit::ScalarMemory,
        needs: |_, first, second| when(passes_sgpr(first, second) && (first.is_valu() || second.has_word("buffer")), 4),
        longest: 4,
    },
    Spacing {
        name: "a VALU reads the result of a transcendental",
        standing: cdna3,
        first: |facts| facts.is_trans,
        second: |facts| facts.is_valu() && !facts.is_trans,
        needs: |_, first, second| passes_vgpr(first, second).into(),
        longest: 1,
    },
    Spacing {
        name: "a VALU reads a register that was partly written",
        standing: cdna3,
        first: writes_part_of_register,
        second: Facts::is_valu,
        needs: |_, first, second| {
            let merges = writes_part_of_register(second) && first.writes.meets_vectors(&second.writes);
            u8::from(passes_vgpr(first, second) || merges)
        },
        longest: 1,
    },
    Spacing {
        name: "a VALU reads an SGPR that a VALU wrote",
        standing: cdna3,
        first: valu_writes_sgpr,
        second: Facts::is_valu,
        needs: |_, first, second| when(passes_sgpr(first, second), 2),
        longest: 2,
    },
    Spacing {
        name: "a lane is read from a VGPR that a VALU wrote",
        standing: cdna3,
        first: valu_writes_vgpr,
        second: |facts| matches!(facts.name, "v_readlane_b32" | "v_readfirstlane_b32"),
        needs: |_, first, second| passes_vgpr(first, second).into(),
        longest: 1,
    },
    Spacing {
        name: "a lane access follows a VALU that wrote EXEC",
        standing: cdna3,
        first: valu_writes_exec,
        second: |facts| {
            selects_lane(facts) || facts.name == "v_readfirstlane_b32" || facts.name.starts_with("v_permlane")
        },
        needs: |_, _, _| 4,
        longest: 4,
    },
    Spacing {
        name: "a lane swap reads a VGPR that a VALU wrote",
        standing: |machine| Standing::firm_if(machine.has(Feature::PermlaneSwapHazard)),
        first: valu_writes_vgpr,
        second: |facts| facts.name.starts_with("v_permlane"),
        needs: |_, first, second| when(passes_vgpr(first, second), 2),
        longest: 2,
    },
    Spacing {
        name: "another instruction uses the result of a dot product",
        standing: |machine| Standing::firm_if(machine.has(Feature::DotHazard)),
        first: is_dot,
        second: |facts| (facts.is_valu() && !is_mfma(facts)) || facts.is_vector_access(),
        needs: |_, first, second| {
            // Only the same instruction can take it at once, and only as its addend.
            let conflicts = match first.inst.op == second.inst.op {
                true => first.dest().overlaps(second.source(0)) || first.dest().overlaps(second.source(1)),
                false => second.reads.has_any(first.dest()) || second.writes.has_any(first.dest()),
            };
            when(conflicts, 3)
        },
        longest: 3,
    },
    Spacing {
        name: "a matrix instruction follows a VALU that wrote EXEC",
        standing: |machine| Standing::firm_if(machine.cdna() > 0),
        first: valu_writes_exec,
        second: is_mfma,
        needs: |_, _, _| 4,
        longest: 4,
    },
    Spacing {
        name: "a matrix instruction reads a register that a VALU wrote",
        standing: |machine| Standing::firm_if(machine.cdna() > 0),
        first: |facts| valu_writes_vgpr(facts) && !is_mfma(facts) && !is_dot(facts),
        second: |facts| is_mfma(facts) || facts.has_word("accvgpr"),
        needs: valu_to_matrix,
        longest: 3,
    },
    Spacing {
        name: "a memory instruction reads a VGPR just copied from an AGPR",
        standing: |machine| Standing::firm_if(machine.cdna() == 1),
        first: |facts| facts.name == "v_accvgpr_read_b32",
        second: Facts::is_vector_access,
        needs: |_, first, second| when(passes_vgpr(first, second), 2),
        longest: 2,
    },
    Spacing {
        name: "the registers of a matrix instruction are used while it runs",
        standing: |machine| Standing::firm_if(machine.cdna() > 0),
        first: is_mfma,
        second: |facts| facts.is_valu() || facts.is_vector_access(),
        needs: |machine, first, second| match (first.matrix, machine.cdna()) {
            (Some(shape), 1) => after_first_mfma(shape, first, second),
            (Some(shape), cdna) => after_mfma(cdna, shape, first, second),
            (None, _) => 0,
        },
        longest: 20,
    },
];

fn addend(facts: &Facts) -> Span {
    if facts.has_word("smfmac") { facts.dest() } else { facts.source(2) }
}

fn multiplies(facts: &Facts, registers: Span) -> bool {
    registers.overlaps(facts.source(0)) || registers.overlaps(facts.source(1))
}

fn valu_to_matrix(machine: &Machine, first: &Facts, second: &Facts) -> u8 {
    match machine.cdna() {
        _ if !passes_vgpr(first, second) => 0,
        1 if first.dest().first >= AGPR => {
            if is_mfma(second) && !multiplies(second, first.dest()) {
                1
            } else {
                3
            }
        }
        1 => 2,
        _ => when(is_mfma(second), 2),
    }
}

/// gfx908, where results go to AGPRs only.
fn after_first_mfma(shape: MatrixShape, first: &Facts, second: &Facts) -> u8 {
    let result = first.dest();
    if is_mfma(second) {
        return when(multiplies(second, result), 4)
            .max(when(addend(second).overlaps(result) && addend(second) != result, 2));
    }
    let read = when(second.reads.has_any(result), shape.passes + 2);
    let overwritten = when(second.writes.has_any(result), shape.passes - 1);
    read.max(overwritten).max(when(second.writes.has_any(addend(first)), shape.passes.saturating_sub(3)))
}

fn after_mfma(cdna: u8, shape: MatrixShape, first: &Facts, second: &Facts) -> u8 {
    let (result, passes, is_double) = (first.dest(), shape.passes, shape.result.bits == 64);
    let newest = u8::from(cdna == 4 && passes > 2);
    let until_written = match (is_double, shape.m) {
        (true, 4) => 6,
        (true, _) => 11,
        _ if cdna == 2 => passes + 3,
        _ if shape.is_xdl => passes + 3 + newest,
        _ => passes + 2,
    };
    let until_readable = match (is_double, shape.m) {
        (true, 4) if second.is_vector_access() => 9,
        (true, 16) if second.is_vector_access() => 18,
        (true, 16) if cdna == 4 => 19,
        _ => until_written,
    };
    let Some(next) = second.matrix else {
        let holds_addend =
            !is_double && (cdna == 2 || shape.is_xdl) && !matches!(first.inst.src[2], Operand::Inline(_));
        return when(second.reads.has_any(result), until_readable)
            .max(when(second.writes.has_any(result), until_written))
            .max(when(holds_addend && second.writes.has_any(addend(first)), passes - 1));
    };
    let as_addend = match (is_double, next.result.bits == 64) {
        _ if !addend(second).overlaps(result) => 0,
        // The same registers are forwarded inside the pipeline.
        (true, true) if addend(second) == result => when(shape.m == 4 && next.m == 4, 4),
        _ if addend(second) == result => when(cdna >= 3 && passes == 2, 2),
        (true, false) if cdna == 2 || next.is_xdl => 0,
        (true, _) if shape.m == 4 => 4,
        (true, _) => {
            if cdna == 4 {
                17
            } else {
                9
            }
        }
        (false, into_double) if cdna == 2 => passes + u8::from(into_double),
        _ if shape.is_xdl => passes + 1 + newest,
        _ => when(!next.is_xdl, passes),
    };
    as_addend.max(when(multiplies(second, result), until_readable))
}
