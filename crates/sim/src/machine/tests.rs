use super::arithmetic::{Part, run_vector};
use super::bulk::Bulk;
use super::operand::{Dest, Place, Source};
use super::wave::Wave;
use super::*;
use crate::alu::{Mode, Operation, Type, scramble};
use crate::registers::{EXEC, VGPR};
use crate::{Arg, FindingKind};
use wavecc_code_object::Unit;

/// A kernel `k` with the address of its buffer in `s[2:3]`.
fn object(processor: &str, code: &str, vgprs: u32) -> Vec<u8> {
    let extra = match processor {
        "gfx950" => ".amdhsa_accum_offset 128",
        "gfx1100" => ".amdhsa_user_sgpr_count 15",
        _ => "",
    };
    let wait = if processor == "gfx1200" { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let source = format!(
        ".globl k\n.p2align 8\n.type k,@function\nk:\ns_load_dwordx2 s[2:3], s[0:1], 0\n{wait}\n{code}\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr 90
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_group_segment_fixed_size 256\n{extra}\n.end_amdhsa_kernel\n"
    );
    Unit::assemble(&source, &processor.parse().unwrap(), 5).unwrap().write_linked().unwrap()
}

fn launch(groups: u32) -> Launch {
    Launch::new("k", [64 * groups, 1, 1], [64, 1, 1], vec![Arg::Buffer(vec![0; 256])])
}

#[test]
fn any_bytes_as_code_give_a_result_or_a_finding() {
    const MARKER: u32 = 0x1234_5678;
    let rounds = std::env::var("WAVECC_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    for processor in ["gfx600", "gfx803", "gfx950", "gfx1010", "gfx1100", "gfx1200"] {
        let scalars = (4..8).map(|index| format!("s_mov_b32 s{index}, {}\n", -(index % 2)));
        let vectors = (1..8).map(|index| format!("v_mov_b32 v{index}, s{index}\n"));
        let code =
            scalars.chain(vectors).collect::<String>() + &format!("s_mov_b32 m0, 1\ns_nop 7\n.fill 3, 4, {MARKER}");
        let mut bytes = object(processor, &code, 256);
        let at = bytes.windows(4).position(|word| word == MARKER.to_le_bytes()).unwrap();
        let mut ran = 0;
        for round in 0..rounds {
            // Most formats have high first bits, and low register numbers are the defined ones.
            let mut words = scramble(round) | [0, 0xc000_0000, 0x8000_0000, 0xd000_0000][round as usize % 4];
            words &= [u64::MAX, 0x0707_0707_ffff_ff07, 0x041f_0f07_ffff_0007][round as usize % 3];
            bytes[at..][..8].copy_from_slice(&words.to_le_bytes());
            bytes[at + 8..][..4].copy_from_slice(&0xbf80_0000u32.to_le_bytes());
            let result = Simulator::load(&bytes)
                .unwrap()
                .run(&launch(1), &mut Options { wave_instruction_limit: 50, ..Options::default() });
            assert!(!matches!(result, Err(Error::Input(_))), "{processor}: {words:#x}");
            ran += u64::from(result.is_ok());
        }
        assert!(ran > rounds / 50, "{processor}: only {ran} ran");
    }
}

#[test]
fn shortcuts_agree_with_the_general_arithmetic() {
    let names = wavecc_isa::Op::ALL
        .iter()
        .filter_map(|op| op.name().strip_prefix("v_"))
        .filter(|name| Bulk::find(name).is_some());
    for (name, round) in names.flat_map(|name| (0..80).map(move |round| (name, round))) {
        let mut wave =
            Wave::new(64, 12, 0, Mode { register: (round as u32 % 16) << 4, generation: 9, ..Mode::default() });
        wave.set_scalar(EXEC, true, (scramble(round) | 0xff).into());
        for (register, lane) in (0..6).flat_map(|register| (0..64).map(move |lane| (register, lane))) {
            // Few bits make ties and denormals common.
            let sparse = [u64::MAX, 0xbf80_1801, 0x8180_0003, 0x9f80_0801, 0x8000_0001][round as usize / 16];
            wave.set_vector(
                VGPR + register,
                false,
                lane,
                (scramble(round << 16 | u64::from(register) << 8 | lane as u64) & sparse).into(),
            );
        }
        let operation = Operation::find(name, false).unwrap();
        let of = operation.result;
        let sources = [0, 1, 2, 3].map(|input| match operation.inputs[input] {
            of if of.bits == 1 => Source::new(Place::MaskBit(8), of),
            of => Source::new(Place::Vector(VGPR + 2 * input as u16), of),
        });
        wave.set_scalar(8, true, scramble(!round).into());
        let part = |register: u16, bulk| {
            let dest = (of != Type::NONE).then(|| Dest::whole(register, of.bits));
            Part { bulk, flags: Some(register - VGPR + 8), ..Part::new(operation, sources, dest) }
        };
        run_vector(
            &[part(VGPR + 8, None), part(VGPR + 10, Bulk::find(name))],
            None,
            &mut wave,
            &mut Default::default(),
        )
        .unwrap();
        assert_eq!(wave.mask(16), wave.mask(18), "{name}, round {round}");
        for lane in 0..64 {
            let [general, quick] = [8, 10].map(|register| wave.vector(VGPR + register, of.bits == 64, lane));
            let both_nan = of.is_float() && of.float(general.bits).is_nan() && of.float(quick.bits).is_nan();
            assert!(general == quick || both_nan, "{name}, round {round}: {general:x?} and {quick:x?}");
        }
    }
}

#[test]
fn the_timing_model_rewards_overlap_and_occupancy() {
    let cycles = |code: &str, vgprs, groups| {
        let mut simulator = Simulator::load(&object("gfx900", &format!("v_mov_b32 v1, 0\n{code}"), vgprs)).unwrap();
        simulator.run(&launch(groups), &mut Options::default()).unwrap().cycles
    };
    let [first, second] = [2, 3].map(|register| format!("global_load_dword v{register}, v1, s[2:3]\n"));
    let (serial, overlapped) = (
        format!("{first}s_waitcnt vmcnt(0)\n{second}s_waitcnt vmcnt(0)"),
        format!("{first}{second}s_waitcnt vmcnt(0)"),
    );
    assert!(cycles(&serial, 8, 1) > cycles(&overlapped, 8, 1) + 300);
    assert!(cycles(&serial, 256, 100) > 4 * cycles(&serial, 32, 100));
}

#[test]
fn hooks_see_every_instruction_and_group() {
    let (mut lines, mut reports) = (Vec::new(), Vec::new());
    let mut trace = |step: &crate::Step| lines.push(format!("{} ; {}", step.instruction, step.results));
    let mut progress = |progress: Progress| reports.push((progress.groups_done, progress.groups));
    let mut options = Options { trace: Some(&mut trace), progress: Some(&mut progress), ..Options::default() };
    let outcome =
        Simulator::load(&object("gfx900", "v_add_u32 v1, 1, v0", 4)).unwrap().run(&launch(2), &mut options).unwrap();
    assert_eq!((outcome.instructions, lines.len()), (8, 8));
    assert_eq!(lines[2], "v_add_u32_e32 v1, 1, v0 ; v1=[0x1 0x2 0x3 0x4 ..]");
    assert_eq!(reports, [(1, 2), (2, 2)]);
}

#[test]
fn a_finding_gives_its_place_and_a_bad_launch_says_why() {
    let code = "v_lshlrev_b32 v1, 3, v0\nglobal_store_dword v1, v0, s[2:3]";
    let mut simulator = Simulator::load(&object("gfx900", code, 4)).unwrap();
    let entry = simulator.object().kernels[0].entry;
    let Err(Error::Finding(finding)) = simulator.run(&launch(1), &mut Options::default()) else { panic!("no finding") };
    assert_eq!((finding.kind, &finding.kernel[..], finding.address), (FindingKind::BadAccess, "k", entry + 16));
    assert_eq!(
        (&finding.instruction[..], finding.wave, finding.lane),
        ("global_store_dword v1, v0, s[2:3]", Some(([0; 3], 0)), Some(32))
    );
    let bad_launches = [
        (Launch { kernel: "other".into(), ..launch(1) }, "the code object has: k"),
        (Launch { block: [0, 1, 1], ..launch(1) }, "at least 1"),
        (Launch { block: [64, 64, 1], ..launch(1) }, "1024 work-items"),
        (Launch { args: vec![Arg::Local(65537)], ..launch(1) }, "bytes of LDS"),
        (Launch { args: vec![Arg::Local(u32::MAX)], ..launch(1) }, "bytes of memory"),
    ];
    for (launch, phrase) in bad_launches {
        let error = simulator.run(&launch, &mut Options::default()).unwrap_err().to_string();
        assert!(error.contains(phrase), "{error}");
    }
}

/// Whole families are modelled, so a new row in the tables either works or shows up here.
#[test]
fn every_arithmetic_instruction_is_modelled_but_the_listed_ones() {
    const ABSENT: &[&str] = &[
        "v_cvt_scalef32",
        "v_cvt_sr_bf16",
        "v_cvt_sr_f16",
        "v_mqsad_u32",
        "v_screen_partition",
        "v_interp",
        "v_illegal",
    ];
    let mut missing = Vec::new();
    for processor in ["gfx600", "gfx803", "gfx900", "gfx950", "gfx1010", "gfx1100", "gfx1200"] {
        let machine = Machine::new(&processor.parse().unwrap(), &Default::default());
        for &op in wavecc_isa::Op::ALL.iter().filter(|&&op| machine.target.supports(op)) {
            let register = wavecc_isa::Operand::Vgpr { index: 0, dwords: 2 };
            let facts =
                crate::rules::Facts::new(&machine, 0, wavecc_isa::Inst::new(op, &[register], &[register; 3]), None);
            let is_arithmetic = (facts.is_valu()
                || facts.is_salu() && op.name().split('_').any(|word| Type::parse(word).is_some()))
                && !facts.name.contains("mfma");
            if is_arithmetic && facts.matrix.is_none() && lower::lower(&machine, &facts, 4).is_none() {
                missing.push(op.name());
            }
        }
    }
    missing.retain(|name| !ABSENT.iter().chain(&["s_rfe", "s_sendmsg_rtn"]).any(|prefix| name.starts_with(prefix)));
    assert!(missing.is_empty(), "{missing:?}");
}
