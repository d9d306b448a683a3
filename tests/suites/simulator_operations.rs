//! Operations that the shared cases seldom reach. LLVM compiles each for every processor, and the simulator must
//! agree with the IR interpreter, which shares no arithmetic with it. Lane exchanges are checked against formulas.

use std::fmt::Write as _;
use std::io::Write as _;

use wavecc_sim::{Arg, Launch, Options, Simulator};
use wavecc_tests::{Outcome, Suite, ensure, llvm, processors};

use crate::simulator_rules::assemble;

/// Statements that compute `%r` from `%a`, `%b` and `%c`, all of type `T`. `W` is twice as wide, and `I` is the
/// integer type of the same width. `@name` stands for `call T @llvm.name`.
const INTEGER: &[&str] = &[
    "%r = sub T %a, %b",
    "%p = mul T %a, %b; %r = add T %p, %c",
    "%r = @uadd.sat(T %a, T %b)",
    "%r = @ssub.sat(T %a, T %b)",
    "%r = @abs(T %a, i1 false)",
    "%p = @smin(T %a, T %b); %r = @smax(T %p, T %c)",
    "%p = @umax(T %a, T %b); %r = @umax(T %p, T %c)",
    "%n = and T %b, SPLAT7; %p = ashr T %a, %n; %q = shl T %c, %n; %r = xor T %p, %q",
    "%r = @fshr(T %a, T %b, T %c)",
    "%p = @ctlz(T %a, i1 false); %q = @cttz(T %b, i1 false); %r = sub T %p, %q",
    "%p = @ctpop(T %a); %q = @bitreverse(T %b); %r = add T %p, %q",
    "%t = icmp slt T %a, %b; %r = select B %t, T %b, T %c",
    "%p = and T %a, %b; %q = xor T %a, SPLAT-1; %s = and T %q, %c; %r = or T %p, %s",
    "%p = sext T %a to W; %q = sext T %b to W; %s = mul W %p, %q; %t = lshr W %s, WIDE7; %r = trunc W %t to T",
];

const FLOAT: &[&str] = &[
    "%p = fneg T %a; %q = @fabs(T %b); %r = fadd T %p, %q",
    "%p = fmul T %a, %b; %r = fsub T %c, %p",
    "%r = @fma(T %a, T %b, T %c)",
    "%r = fdiv T %a, %b",
    "%r = @sqrt(T %a)",
    "%p = @minnum(T %a, T %b); %r = @maxnum(T %p, T %c)",
    "%p = @maximum(T %a, T %b); %r = @minimum(T %p, T %c)",
    "%p = @floor(T %a); %q = @roundeven(T %b); %r = @copysign(T %p, T %q)",
    "%p = @ceil(T %a); %q = @trunc(T %b); %r = fadd T %p, %q",
    "%t = fcmp ule T %a, %b; %r = select B %t, T %a, T %c",
    "%t = call B @llvm.is.fpclass(T %a, i32 658); %r = select B %t, T %b, T %c",
    "%p = bitcast T %a to I; %r = sitofp I %p to T",
    "%p = call I @llvm.fptosi.sat(T %a); %r = uitofp I %p to T",
];

/// Each type with its `W`, `I` and bits per element. A vector has two elements.
const INTEGER_TYPES: &[(&str, &str, usize)] =
    &[("i8", "i16", 8), ("i16", "i32", 16), ("i32", "i64", 32), ("i64", "i128", 64)];
const FLOAT_TYPES: &[(&str, &str, usize)] = &[("half", "i16", 16), ("float", "i32", 32), ("double", "i64", 64)];

/// Code that gives `v4` another lane's number, or leaves it at 99, and the result that each lane must get.
type Exchange = (&'static str, &'static str, &'static str, fn(u32) -> u32);

#[rustfmt::skip]
const EXCHANGES: &[Exchange] = &[
    ("quad_perm", "gfx803", "v_mov_b32_dpp v4, v0 quad_perm:[1,2,3,0]", |lane| lane & !3 | (lane + 1) & 3),
    ("row_shl", "gfx900", "v_mov_b32_dpp v4, v0 row_shl:3", |lane| if lane % 16 < 13 { lane + 3 } else { 99 }),
    ("row_shr_bound", "gfx1100", "v_mov_b32_dpp v4, v0 row_shr:2 bound_ctrl:1", |lane| if lane % 16 < 2 { 0 } else { lane - 2 }),
    ("row_ror_banks", "gfx900", "v_mov_b32_dpp v4, v0 row_ror:1 bank_mask:0x1", |lane| if lane % 16 < 4 { lane & !15 | (lane + 15) & 15 } else { 99 }),
    ("row_bcast", "gfx900", "v_mov_b32_dpp v4, v0 row_bcast:15 row_mask:0xa", |lane| if lane & 16 != 0 { lane & !31 | 15 } else { 99 }),
    ("wave_shr", "gfx900", "v_mov_b32_dpp v4, v0 wave_shr:1", |lane| lane.checked_sub(1).unwrap_or(99)),
    ("row_xmask", "gfx1030", "v_mov_b32_dpp v4, v0 row_xmask:5", |lane| lane ^ 5),
    ("dpp8", "gfx1100", "v_mov_b32_dpp v4, v0 dpp8:[7,6,5,4,3,2,1,0]", |lane| lane ^ 7),
    ("permlanex16", "gfx1030", "s_mov_b32 s8, 0x89abcdef; s_mov_b32 s9, 0x01234567; v_permlanex16_b32 v4, v0, s8, s9", |lane| lane ^ 31),
    ("permlane64", "gfx1100-wave64", "v_permlane64_b32 v4, v0", |lane| lane ^ 32),
    ("permlane16_swap", "gfx950", "v_mov_b32 v5, v0; s_nop 1; v_permlane16_swap_b32 v4, v5", |lane| if lane & 16 != 0 { lane - 16 } else { 99 }),
    ("swizzle", "gfx900", "ds_swizzle_b32 v4, v0 offset:swizzle(REVERSE,8)", |lane| lane ^ 7),
    ("bpermute", "gfx900", "v_lshlrev_b32 v5, 2, v0; ds_bpermute_b32 v4, v5, v0 offset:4", |lane| (lane + 1) % 64),
    ("bpermute_halves", "gfx1100-wave64", "v_lshlrev_b32 v5, 2, v0; ds_bpermute_b32 v4, v5, v0 offset:4", |lane| lane & 32 | (lane + 1) & 31),
    ("permute", "gfx900", "v_lshlrev_b32 v5, 2, v0; ds_permute_b32 v4, v5, v0 offset:4", |lane| (lane + 63) % 64),
    ("mbcnt", "gfx900", "v_mbcnt_lo_u32_b32 v4, -1, 0; v_mbcnt_hi_u32_b32 v4, -1, v4", |lane| lane),
    ("buffer_range", "gfx1030", "v_lshlrev_b32 v5, 5, v0; buffer_load_dword v4, v5, s[4:7], 0 offen", |lane| if lane < 32 { 0x0707_0707 } else { 0 }),
    ("preloaded_argument", "gfx942", ".amdhsa_user_sgpr_kernarg_preload_length 2; s_endpgm; .p2align 8; v_mov_b32 v4, v0", |lane| lane),
];

pub fn register(suite: &mut Suite) {
    for processor in processors(&["gfx803", "gfx900", "gfx942", "gfx1100", "gfx1200"]) {
        suite.test(format!("{processor}::integer"), &[llvm::LLC], move || agrees(processor, INTEGER, INTEGER_TYPES));
        suite.test(format!("{processor}::float"), &[llvm::LLC], move || agrees(processor, FLOAT, FLOAT_TYPES));
    }
    for &(name, target, code, expected) in EXCHANGES {
        suite.test(format!("lanes::{name}"), &[], move || exchanges(target, code, expected));
    }
}

/// `index` picks the operands: by lane, or by work-group so that the scalar unit does the work.
fn kernel(name: &str, body: &str, (element, other, _): (&str, &str, usize), is_vector: bool, index: &str) -> String {
    let shaped = |element: &str| if is_vector { format!("<2 x {element}>") } else { element.to_owned() };
    let constant = |of: &str, value: &str| if is_vector { format!("splat ({of} {value})") } else { value.to_owned() };
    let mut text = format!("%i = call i32 @llvm.amdgcn.{index}.id.x()\n");
    for (offset, operand) in ["a", "b", "c"].into_iter().enumerate() {
        let _ = writeln!(text, "%{operand}.at = getelementptr [3 x T], ptr addrspace(1) %in, i32 %i, i32 {offset}");
        let _ = writeln!(text, "%{operand} = load T, ptr addrspace(1) %{operand}.at");
    }
    text += &body.replace("; ", "\n").replace("= @", "= call T @llvm.");
    text += "\n%r.at = getelementptr T, ptr addrspace(1) %out, i32 %i\nstore T %r, ptr addrspace(1) %r.at\n";
    let text = text
        .replace("SPLAT7", &constant(element, "7"))
        .replace("SPLAT-1", &constant(element, "-1"))
        .replace("WIDE7", &constant(other, "7"));
    let text = text.replace('T', &shaped(element)).replace(['W', 'I'], &shaped(other)).replace('B', &shaped("i1"));
    format!(
        "define amdgpu_kernel void @{name}(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {{\n{text}ret void\n}}\n"
    )
}

/// Random bits, small numbers, and values at the ends of the range. No NaN signals: IR leaves their effect open.
fn operands(count: usize, bits: usize, is_float: bool) -> Vec<u8> {
    let fraction = match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let value = |index: usize| {
        let hash = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let (random, sign) =
            ((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> (64 - bits), 1u64 << (bits - 1));
        let infinity = (sign - 1) >> fraction << fraction;
        let value = match hash >> 60 {
            0 => random & sign,
            1 => random & (sign | 15),
            2 => random | (sign - 1),
            3 => random & sign | infinity,
            4..10 => random & (sign | (sign - 1) >> 3 & !(sign >> 4) & !(sign >> 5)) | sign >> 1,
            _ => random,
        };
        if is_float && value & (sign - 1) > infinity { value | 1 << (fraction - 1) } else { value }
    };
    (0..count).flat_map(|index| value(index).to_le_bytes().into_iter().take(bits / 8)).collect()
}

fn llc_is_inexact(processor: &str, element: &str, body: &str) -> bool {
    match (processor, element) {
        // It leaves the product unrounded in f32.
        ("gfx600" | "gfx700", "half") => body.contains("fmul"),
        // It rounds by adding, which loses the sign of a zero.
        ("gfx600", "double") => body.contains("@roundeven") || body.contains("@ceil"),
        _ => false,
    }
}

fn agrees(processor: &str, bodies: &[&str], types: &[(&str, &str, usize)]) -> Outcome {
    const ITEMS: usize = 192;
    let (mut text, mut kernels) = (String::new(), Vec::new());
    for (body, &of) in bodies.iter().flat_map(|body| types.iter().map(move |of| (body, of))) {
        if llc_is_inexact(processor, of.0, body) {
            continue;
        }
        // Packed instructions exist for 16 and 32 bits.
        for (is_vector, index) in
            [(false, "workitem"), (false, "workgroup"), (true, "workitem")].into_iter().take(2 + usize::from(of.2 < 64))
        {
            let name = format!("k{}", kernels.len());
            text += &kernel(&name, body, of, is_vector, index);
            kernels.push((
                name,
                format!("`{body}` on {} x {} by {index}", 1 + u8::from(is_vector), of.0),
                of.2,
                is_vector,
                index,
            ));
        }
    }
    let mut source = tempfile::NamedTempFile::new()?;
    source.write_all(text.as_bytes())?;
    let mut simulator = Simulator::load(&llvm::llc(source.path(), processor, &["-filetype=obj"])?)?;
    let (module, is_float, mut failures) = (wavecc_llvm::parse(&text)?, types == FLOAT_TYPES, String::new());
    for (name, what, bits, is_vector, index) in kernels {
        let count = ITEMS << usize::from(is_vector);
        let args = vec![Arg::Buffer(vec![0; count * bits / 8]), Arg::Buffer(operands(3 * count, bits, is_float))];
        let launch =
            Launch::new(name, [ITEMS as u32, 1, 1], [if index == "workitem" { ITEMS as u32 } else { 1 }, 1, 1], args);
        let expected = wavecc_sim::interpret(&module, &launch, 64, &mut Options::default())?
            .buffers
            .swap_remove(0)
            .unwrap_or_default();
        let got = simulator
            .run(&launch, &mut Options { perturb: Some(1), ..Options::default() })
            .map_err(|error| format!("{what}: {error}"))?;
        let got = got.buffers[0].clone().unwrap_or_default();
        let pairs = got.bytes.chunks(bits / 8).zip(expected.bytes.chunks(bits / 8));
        let mismatch = pairs
            .enumerate()
            .find(|(_, (got, expected))| got != expected && !(is_float && is_nan(got) && is_nan(expected)));
        if mismatch.is_some() || !got.undefined.is_empty() {
            let _ = writeln!(failures, "{what}: {mismatch:x?}, {:?}", got.undefined_store);
        }
    }
    ensure!(failures.is_empty(), "{failures}");
    Ok(())
}

fn is_nan(bytes: &[u8]) -> bool {
    match *bytes {
        [low, high] => u16::from_le_bytes([low, high]) & 0x7fff > 0x7c00,
        [a, b, c, d] => f32::from_le_bytes([a, b, c, d]).is_nan(),
        _ => bytes.try_into().is_ok_and(|bytes| f64::from_le_bytes(bytes).is_nan()),
    }
}

fn exchanges(target: &str, code: &str, expected: fn(u32) -> u32) -> Outcome {
    let store = "s_waitcnt 0; v_lshlrev_b32 v5, 2, v0; v_mov_b32 v7, s3; v_mov_b32 v6, s2; v_or_b32 v6, v6, v5; flat_store_dword v[6:7], v4";
    let lines = ["v_mov_b32 v4, 99; s_nop 1", code, store].into_iter().flat_map(|part| part.split("; "));
    let launch = Launch::new("k", [64, 1, 1], [64, 1, 1], vec![Arg::Buffer(vec![7; 1024])]);
    let buffer = Simulator::load(&assemble(target, lines)?)?
        .run(&launch, &mut Options::default())?
        .buffers
        .swap_remove(0)
        .unwrap_or_default();
    let got: Vec<u32> = buffer.bytes.as_chunks().0[..64].iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    ensure!(buffer.undefined.is_empty() && got.iter().copied().eq((0..64).map(expected)), "the lanes got {got:?}");
    Ok(())
}
