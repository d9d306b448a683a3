//! Every row of the tables, in every form on every kind of processor, survives encoding, decoding, printing and
//! parsing. This needs no reference, so it shows that the routines agree with each other, not that a row is right.

use wavecc_isa::{
    Files, Form, Inst, Modifier, Op, Operand, OperandInfo, Role, Target, Trait, Type, Unit, decode, encode,
    encoded_size, parse, print,
};

const PROCESSORS: [&str; 15] = [
    "gfx600", "gfx700", "gfx803", "gfx810", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010",
    "gfx1030", "gfx1100", "gfx1150", "gfx1200",
];
const FORMS: [Form; 7] = [Form::Native, Form::E64, Form::Sdwa, Form::Dpp, Form::Dpp8, Form::E64Dpp, Form::E64Dpp8];

fn example_operand(target: &Target, inst: &Inst, info: &OperandInfo, index: u8) -> Operand {
    let dwords = target.operand_dwords(inst, info);
    match info.files {
        _ if info.ty.is_immediate() => Operand::Imm(1),
        _ if info.ty == Type::Mask => target.vcc(),
        _ if dwords == 0 => Operand::None,
        _ if info.role == Role::Base && inst.op.info().unit == Unit::Scratch => Operand::None,
        Files::LITERAL => Operand::Literal(0x1234),
        files if files.contains(Files::AGPR) && inst.op.info().has(Trait::Matrix) => Operand::Agpr { index, dwords },
        files if files.contains(Files::VGPR) => Operand::Vgpr { index, dwords },
        Files::AGPR => Operand::Agpr { index, dwords },
        _ if inst.op.info().unit == Unit::Valu => Operand::Sgpr { index: 4, dwords },
        _ => Operand::Sgpr { index, dwords },
    }
}

fn example(target: &Target, op: Op, form: Form) -> Inst {
    let info = target.info(op);
    let mut inst = Inst::new(op, &[], &[]).with_form(form);
    if matches!(form, Form::Dpp | Form::E64Dpp) {
        inst.mods.set(Modifier::DppCtrl, if info.src.first().is_some_and(|it| it.dwords > 1) { 0x151 } else { 0x111 });
    }
    for (index, source) in info.src.iter().enumerate().rev() {
        inst.src[index] = example_operand(target, &inst, source, 16 * (index as u8 + 1));
    }
    let returns = (info.unit == Unit::Ds || !info.has(Trait::Atomic))
        && !(info.has(Trait::Compare) && !info.writes.is_empty() && target.has(wavecc_isa::Feature::NoSdstCmpx));
    for (index, result) in info.dst.iter().enumerate().filter(|_| returns) {
        inst.dst[index] = example_operand(target, &inst, result, 80);
    }
    inst
}

fn round_trip(target: &Target, inst: &Inst) -> Result<(), Box<dyn std::error::Error>> {
    let (mut bytes, mut again) = (Vec::new(), Vec::new());
    encode(target, inst, &mut bytes)?;
    let (decoded, size) = decode(target, &bytes)?;
    assert_eq!((decoded.op, decoded.dst, decoded.src), (inst.op, inst.dst, inst.src), "{target}");
    assert_eq!([size, encoded_size(target, inst)], [bytes.len(); 2], "{target}: {inst:?}");
    // An instruction without operands prints alike in all its forms.
    let text = print(target, &decoded).to_string();
    parse(target, &text)?.encode(target, &mut again)?;
    assert!(again == bytes || inst.op.info().src.is_empty() && inst.form != Form::Native, "{target}: {text}");
    Ok(())
}

#[test]
fn every_row_round_trips() {
    let mut faults = Vec::new();
    let mut covered = vec![false; Op::COUNT];
    for name in PROCESSORS {
        let target: Target = name.parse().unwrap();
        for (&op, form) in Op::ALL.iter().flat_map(|op| FORMS.map(|form| (op, form))) {
            if !target.has_form(op, form) {
                continue;
            }
            let mut inst = example(&target, op, form);
            if op.info().unit == Unit::Image && target.has(wavecc_isa::Feature::SplitCounters) {
                // GFX12 lists the parts of an address, and says how many it wants.
                if let Err(wavecc_isa::EncodeError { problem: wavecc_isa::Problem::AddressParts(count), .. }) =
                    wavecc_isa::check(&target, &inst)
                {
                    inst.mods.set_further_addresses(&[100, 110, 120, 130][..usize::from(count) - 1]);

                    let address = op.info().src.iter().position(|it| it.role == Role::Addr).unwrap();
                    inst.src[address] = example_operand(&target, &inst, &op.info().src[address], 32);
                }
            }
            covered[op as usize] = true;
            faults.extend(
                round_trip(&target, &inst).err().map(|error| format!("{name}: {}: {error}", print(&target, &inst))),
            );
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults[..faults.len().min(30)].join("\n"));
    let missed: Vec<_> = Op::ALL.iter().filter(|&&op| !covered[op as usize]).collect();
    assert!(missed.is_empty(), "no processor has {missed:?}");
}

#[test]
fn names_and_swaps_are_consistent() {
    for &op in Op::ALL {
        assert_eq!(Op::from_name(op.name()), Some(op));
        if let Some(swapped) = op.info().swapped {
            assert_eq!(swapped.info().swapped, Some(op));
            let types = |op: Op| [0, 1].map(|index| op.info().src[index].dwords);
            assert_eq!(types(op), [types(swapped)[1], types(swapped)[0]], "{op:?}");
        }
    }
}
