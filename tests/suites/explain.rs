//! `wavecc explain`, on kernels whose limit is known from how they are built, and its page in a browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use wavecc_tests::{Need, Outcome, Suite, THE_TWELVE, ensure, files_in, llvm, run_wavecc, shared, stem, wavecc};

pub fn register(suite: &mut Suite) {
    suite.test("limited_by_vgprs", &[], limited_by_vgprs);
    suite.test("limited_by_a_callee", &[], limited_by_a_callee);
    suite.test("limited_by_lds", &[], limited_by_lds);
    suite.test("limited_by_sgprs_or_group_size", &[], limited_by_sgprs_or_group_size);
    suite.test("spills", &[], spills);
    suite.test("divergent_branches", &[], divergent_branches);
    suite.test("bitcode_has_names", &[Need::Tool("llvm-as-22")], bitcode_has_names);
    suite.test("multiply_adds", &[], multiply_adds);
    suite.test("inspect_compares", &[llvm::LLC], inspect_compares);
    suite.test("refusals", &[], refusals);
    for processor in THE_TWELVE {
        suite.test(format!("occupancy::{processor}"), &[llvm::LLC], move || occupancy(processor));
    }
    for folder in ["hip", "iree", "rustc", "triton-3.9"] {
        suite.test(format!("adds_up::{folder}"), &[Need::Shared], move || adds_up(folder));
    }
    suite.test("page", &[Need::Tool("chromium")], page);
}

fn kernels(flags: &str, ir: &str) -> Outcome<Vec<Value>> {
    let all: Value = serde_json::from_slice(&wavecc(&format!("explain - --json {flags}"), ir.as_bytes())?)?;
    Ok(list(&all["kernels"]).to_vec())
}

fn explain(flags: &str, ir: &str) -> Outcome<Value> {
    Ok(kernels(flags, ir)?.pop().ok_or("there is no kernel")?)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn expect(found: &Value, expected: Value) -> Outcome {
    ensure!(*found == expected, "expected {expected}, found {found}");
    Ok(())
}

fn says(flags: &str, ir: &str, phrases: &[&str]) -> Outcome {
    let text = String::from_utf8(wavecc(&format!("explain - {flags}"), ir.as_bytes())?)?;
    ensure!(phrases.iter().all(|phrase| text.contains(phrase)), "expected {phrases:?} in\n{text}");
    Ok(())
}

/// Volatile loads all come before volatile stores, so `%v0` and the rest are live together. `%vN` is on line N + 4.
fn crowded(values: u64, group_size: u32) -> String {
    let loads: String = (0..values).map(|n| format!("%v{n} = load volatile i32, ptr addrspace(1) %p\n")).collect();
    let stores: String = (0..values).map(|n| format!("store volatile i32 %v{n}, ptr addrspace(1) %p\n")).collect();
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %all) \"amdgpu-flat-work-group-size\"=\"1,{group_size}\" {{
         %id = call i32 @llvm.amdgcn.workitem.id.x()
         %p = getelementptr i32, ptr addrspace(1) %all, i32 %id\n{loads}{stores}ret void\n}}\n"
    )
}

/// Whether a value is one of those of [`crowded`], at its own line.
fn is_loaded(value: &Value) -> bool {
    let index = value["name"].as_str().and_then(|name| name.strip_prefix('v')?.parse::<u64>().ok());
    value["registers"] == 1 && index.is_some_and(|index| value["location"][0]["line"] == index + 4)
}

/// A SIMD of gfx900 has 256 VGPRs: two waves of up to 128, or three of up to 84.
fn limited_by_vgprs() -> Outcome {
    let kernel = explain("-t gfx900", &crowded(100, 256))?;
    expect(&kernel["occupancy"]["waves"], json!(2))?;
    expect(&kernel["occupancy"]["limited_by"], json!(["vgprs"]))?;
    expect(&kernel["occupancy"]["next"], json!({ "waves": 3, "at_most": { "vgprs": 84 } }))?;
    let live = list(&kernel["registers"]["vgprs"]["live"]);
    ensure!(live.iter().filter(|value| is_loaded(value)).count() == 100, "these are live: {live:?}");
    let excess = number(&kernel["resources"]["vgprs"]) - 84;
    says(
        "-t gfx900",
        &crowded(100, 256),
        &["2 of 10 waves per SIMD, limited by VGPRs", &format!("{excess} fewer VGPRs"), "--all"],
    )?;
    says("-t gfx900 --all", &crowded(100, 256), &["%v99", "<stdin>:103", "%v99 = load volatile"])?;
    expect(&explain("-t gfx900", &crowded(100 - excess, 256))?["occupancy"]["waves"], json!(3))
}

fn limited_by_a_callee() -> Outcome {
    let callee = crowded(100, 256)
        .replace("amdgpu_kernel void @k(ptr addrspace(1) %all)", "void @big(ptr addrspace(1) %all) noinline");
    let caller = "define amdgpu_kernel void @k(ptr addrspace(1) %p) \"amdgpu-flat-work-group-size\"=\"1,256\" {
        call void @big(ptr addrspace(1) %p)\nret void\n}";
    let ir = callee + caller;
    expect(&explain("-t gfx900", &ir)?["largest_callee"], json!("big"))?;
    says("-t gfx900", &ir, &["limited by VGPRs", "those of `big`", "Function `big`", "%v0"])
}

/// Names registers and LDS, and so has exactly these counts from any compiler, apart from special SGPRs.
fn demanding(name: &str, [vgprs, sgprs, lds, group_size]: [u64; 4]) -> String {
    let touch = format!("store volatile i8 0, ptr addrspace(3) @{name}.tile");
    format!(
        "@{name}.tile = internal addrspace(3) global [{lds} x i8] poison
         define amdgpu_kernel void @{name}() \"amdgpu-flat-work-group-size\"=\"{group_size},{group_size}\" {{
         {}
         call void asm sideeffect \"s_nop 0\", \"~{{v{}}},~{{s{}}},~{{vcc}}\"()
         ret void\n}}\n",
        if lds > 0 { &touch } else { "" },
        vgprs - 1,
        sgprs - 1
    )
}

/// A compute unit of gfx900 has 64 KiB, and a group of 256 puts one wave on each of its SIMDs.
fn limited_by_lds() -> Outcome {
    let ir = |lds| demanding("k", [8, 16, lds, 256]);
    let kernel = explain("-t gfx900", &ir(20000))?;
    expect(&kernel["occupancy"]["limited_by"], json!(["lds"]))?;
    expect(&kernel["occupancy"]["next"], json!({ "waves": 4, "at_most": { "lds": 16384 } }))?;
    expect(&kernel["lds_variables"], json!([{ "name": "k.tile", "bytes": 20000 }]))?;
    says("-t gfx900", &ir(20000), &["3 of 10 waves per SIMD, limited by LDS", "3616 bytes less LDS", "@k.tile"])?;
    let dynamic =
        ir(1).replace("internal addrspace(3) global [1 x i8] poison", "external addrspace(3) global [0 x i8]");
    expect(&explain("-t gfx900 --dynamic-lds 20000", &dynamic)?["occupancy"], kernel["occupancy"].clone())?;
    expect(&explain("-t gfx900", &ir(16384))?["occupancy"]["waves"], json!(4))
}

fn limited_by_sgprs_or_group_size() -> Outcome {
    for (counts, limits, next) in [
        ([8, 90, 0, 256], json!(["sgprs"]), json!({ "waves": 9, "at_most": { "sgprs": 88 } })),
        // Two groups of 16 waves leave 8 of the 40 places empty. Three groups of 13 leave one.
        ([8, 16, 0, 1024], json!(["group_size"]), json!({ "waves": 10, "at_most": { "group_size": 832 } })),
        (
            [64, 16, 16384, 256],
            json!(["vgprs", "lds"]),
            json!({ "waves": 5, "at_most": { "vgprs": 48, "lds": 13107 } }),
        ),
        ([8, 16, 0, 256], json!([]), Value::Null),
    ] {
        let kernel = explain("-t gfx900", &demanding("k", counts))?;
        expect(&kernel["occupancy"]["limited_by"], limits)?;
        expect(&kernel["occupancy"]["next"], next)?;
    }
    Ok(())
}

/// A group of 1024 needs four waves on each SIMD, which leaves each 64 VGPRs.
fn spills() -> Outcome {
    let kernel = explain("-t gfx900", &crowded(100, 1024))?;
    let (vgprs, spills) = (&kernel["registers"]["vgprs"], list(&kernel["spills"]));
    expect(&json!([vgprs["available"], vgprs["capped_by"]]), json!([64, "group_size"]))?;
    ensure!(spills.len() >= 36 && kernel["resources"]["spills"] == spills.len(), "there are {} spills", spills.len());
    for spill in spills {
        // It comes back for its own store, 100 lines on, or in a batch up to 12 stores sooner.
        let (store, reload) =
            (number(&spill["location"][0]["line"]) + 100, &spill["reloads"][0]["location"][0]["line"]);
        let is_right = is_loaded(spill) && spill["to"] == "scratch" && (store - 12..=store).contains(&number(reload));
        ensure!(is_right, "this is wrong: {spill}");
    }
    says(
        "-t gfx900",
        &crowded(100, 1024),
        &["Spills:", "Only 64 VGPRs are allowed", "to scratch, 1 reload at <stdin>:"],
    )?;
    expect(&explain("-t gfx908", &crowded(100, 1024))?["spills"][0]["to"], json!("agprs"))?;
    let by_attribute = crowded(100, 256).replacen('{', "\"amdgpu-waves-per-eu\"=\"4\" {", 1);
    expect(&explain("-t gfx900", &by_attribute)?["registers"]["vgprs"]["capped_by"], json!("waves_per_eu"))?;
    expect(&explain("-t gfx900", &crowded(100, 256))?["spills"], json!([]))
}

const BRANCHES: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %cube = mul i32 %id, %n
  %low = icmp ult i32 %cube, 77
  br i1 %low, label %then, label %join
then:
  store volatile i32 1, ptr addrspace(1) %p
  br label %join
join:
  %path = phi i32 [ %n, %then ], [ 5, %entry ]
  %odd = icmp ugt i32 %path, 9
  br i1 %odd, label %again, label %uniform
again:
  store volatile i32 2, ptr addrspace(1) %p
  br label %uniform
uniform:
  %old = atomicrmw xchg ptr addrspace(1) %p, i32 1 monotonic
  %few = icmp ult i32 %n, 3
  br i1 %few, label %test, label %end
test:
  store volatile i32 3, ptr addrspace(1) %p
  %won = icmp eq i32 %old, 0
  br i1 %won, label %last, label %end
last:
  store volatile i32 4, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
";

/// The counter is the same in all lanes that are still in the loop.
const SEARCH: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p) {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 3
  store volatile i32 0, ptr addrspace(1) %p
  %more = icmp ult i32 %next, %id
  br i1 %more, label %loop, label %after
after:
  %late = icmp ugt i32 %next, 20
  br i1 %late, label %then, label %end
then:
  store volatile i32 1, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
";

/// The branch on `%few` is uniform, and so is not listed.
fn divergent_branches() -> Outcome {
    let link = |it: &Value| format!("{}:{} {}", it["name"], it["location"][0]["line"], it["cause"]).replace('"', "");
    let chain = |branch: &Value| list(&branch["chain"]).iter().map(link).collect::<Vec<_>>().join(", ");
    let chains = |ir| Outcome::Ok(list(&explain("-t gfx1100", ir)?["divergent_branches"]).iter().map(chain).collect());
    let (first, exit) = ("low:5 operand, cube:4 operand, id:3 workitem_id", "more:9 operand, id:3 workitem_id");
    let second = format!("odd:12 operand, path:11 join, {first}");
    expect(&chains(BRANCHES)?, json!([first, second, "won:23 operand, old:18 atomic"]))?;
    expect(&chains(SEARCH)?, json!([exit, format!("late:12 operand, next:7 loop_exit, {exit}")]))
}

fn bitcode_has_names() -> Outcome {
    let bitcode = llvm::run_on("llvm-as-22", &["-o", "-"], BRANCHES.as_bytes())?;
    let all: Value = serde_json::from_slice(&wavecc("explain - --json -t gfx1100", &bitcode)?)?;
    let chain = list(&all["kernels"][0]["divergent_branches"][1]["chain"]);
    expect(&chain.iter().map(|link| link["name"].clone()).collect(), json!(["odd", "path", "low", "cube", "id"]))
}

fn multiply_adds() -> Outcome {
    let fmuladd = "%r = call float @llvm.fmuladd.f32(float %a, float %b, float %c)";
    let (strict, shared) = ("%m = fmul float %a, %b\n%r = fadd float %m, %c", "\nstore float %m, ptr null");
    for (flags, body, form, reason) in [
        ("-t gfx900", fmuladd, "fma", "may round once"),
        ("-t gfx803", fmuladd, "separate", "would flush denormals"),
        ("-t gfx803 --denormals flush", fmuladd, "mad", "FMA is slow"),
        ("-t gfx803", &fmuladd.replace("fmuladd", "fma"), "fma", "must round once"),
        ("-t gfx1100", strict, "separate", "--fp-contract fast"),
        ("-t gfx1100 --fp-contract fast", strict, "fma", "allow contraction"),
        ("-t gfx1100 --fp-contract fast", &format!("{strict}{shared}"), "separate", "also needed"),
        ("-t gfx900 --denormals flush", strict, "mad", "denormals are flushed"),
    ] {
        // The square root expands to multiply-adds that are not the user's.
        let ir = format!(
            "define float @f(float %a, float %b, float %c) {{\n{body}\n%s = call float @llvm.sqrt.f32(float %r)\nret float %s\n}}"
        );
        let all: Value = serde_json::from_slice(&wavecc(&format!("explain - --json {flags}"), ir.as_bytes())?)?;
        let sums = list(&all["functions"][0]["multiply_adds"]);
        let is_right =
            |sum: &Value| sum["name"] == "r" && sum["form"] == form && sum["reason"].to_string().contains(reason);
        ensure!(matches!(sums, [sum] if is_right(sum)), "with `{flags}`, `{body}` gives {sums:?}");
    }
    Ok(())
}

/// LLVM's object beside ours, which has more LDS in one kernel and lacks another.
fn inspect_compares() -> Outcome {
    let theirs = demanding("both", [8, 16, 1000, 256]) + &demanding("lone", [8, 16, 0, 256]);
    let file = tempfile::NamedTempFile::new()?;
    let flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "-o", "-"];
    fs::write(&file, llvm::run_on("llc-22", &flags, theirs.as_bytes())?)?;
    let ours = wavecc("compile - -t gfx900", demanding("both", [8, 16, 20000, 256]).as_bytes())?;
    let table = String::from_utf8(wavecc(&format!("inspect {} -", file.path().display()), &ours)?)?;
    ensure!(["1000 -> 20000", "10 -> 3", "only in A"].iter().all(|cell| table.contains(cell)), "{table}");
    Ok(())
}

fn refusals() -> Outcome {
    let (ir, object) = (crowded(1, 64), wavecc("compile - -t gfx900", BRANCHES.as_bytes())?);
    for (flags, input, status, message) in [
        ("-t gfx900", &object[..], 1, "wavecc inspect"),
        ("-t cypress", ir.as_bytes(), 1, "R600"),
        ("-t gfx900 --kernel other", ir.as_bytes(), 1, "only `k`"),
        ("-t gfx900", b"define nonsense", 1, "<stdin>:1:"),
        ("-t gfx900 --json --html", ir.as_bytes(), 2, "--json"),
    ] {
        let finished = run_wavecc(&Vec::from_iter(["explain", "-"].into_iter().chain(flags.split(' '))), input);
        ensure!(finished.status == status && finished.errors.contains(message), "`{flags}`: {}", finished.errors);
    }
    Ok(())
}

/// llc's occupancy for kernels with our counts, and then for the counts that we say reach the next step.
fn occupancy(processor: &str) -> Outcome {
    let by_llc = |all: &[[u64; 4]]| -> Outcome<(String, Vec<[u64; 3]>)> {
        let ir: String =
            all.iter().enumerate().map(|(index, &counts)| demanding(&format!("k{index}"), counts)).collect();
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={processor}"), "-o", "-"];
        let assembly = String::from_utf8(llvm::run_on("llc-22", &flags, ir.as_bytes())?)?;
        let remark =
            |key: &str| Vec::from_iter(assembly.lines().filter_map(|it| it.strip_prefix(key)?.trim().parse().ok()));
        let [vgprs, sgprs, waves] = ["; NumVgprs:", "; TotalNumSgprs:", "; Occupancy:"].map(remark);
        ensure!(waves.len() == all.len(), "llc reports on {} kernels", waves.len());
        Ok((ir, (0..all.len()).map(|index| [vgprs[index], sgprs[index], waves[index]]).collect()))
    };
    let vgprs = [24, 25, 41, 65, 97, 129, 169, 248].map(|vgprs| [vgprs, 20, 0, 128]);
    let sgprs = [47, 63, 79, 87].map(|sgprs| [8, sgprs, 0, 256]);
    let others = [[8, 20, 9000, 64], [8, 20, 13000, 256], [8, 20, 32768, 512], [8, 20, 0, 704], [40, 20, 20000, 1024]];
    let counts = [&vgprs[..], &sgprs, &others].concat();
    let (ir, theirs) = by_llc(&counts)?;
    let (mut reduced, mut promised) = (Vec::new(), Vec::new());
    for ((kernel, theirs), counts) in kernels(&format!("-t {processor}"), &ir)?.iter().zip(theirs).zip(counts) {
        let (resources, next) = (&kernel["resources"], &kernel["occupancy"]["next"]);
        let ours = [&resources["vgprs"], &resources["sgprs"], &kernel["occupancy"]["waves"]].map(number);
        ensure!(ours == theirs, "for {counts:?} we have VGPRs, SGPRs and waves {ours:?}, and llc {theirs:?}");
        if !next.is_null() {
            let at_most = |key: &str, special: u64| next["at_most"][key].as_u64().map(|most| most - special);
            let cuts = [("vgprs", 0), ("sgprs", ours[1] - counts[1]), ("lds", 0), ("group_size", 0)];
            reduced.push(std::array::from_fn(|index| at_most(cuts[index].0, cuts[index].1).unwrap_or(counts[index])));
            promised.push(number(&next["waves"]));
        }
    }
    let reached: Vec<_> = by_llc(&reduced)?.1.iter().map(|figures| figures[2]).collect();
    ensure!(reached.len() > 4 && reached == promised, "{reduced:?} reach {reached:?} waves, not {promised:?}");
    Ok(())
}

/// On real kernels, the figures are those of the code that `compile` makes.
fn adds_up(folder: &str) -> Outcome {
    let files = files_in(&shared(&format!("frontends/{folder}")), "ll");
    ensure!(!files.is_empty(), "`{folder}` has no files");
    for file in files.iter().step_by(3) {
        let (ir, target) =
            (fs::read_to_string(file)?, format!("-t {}", stem(file).rsplit('.').next().unwrap_or_default()));
        let inspected: Value = serde_json::from_slice(&wavecc(&format!("inspect - --json {target}"), ir.as_bytes())?)?;
        for (kernel, figures) in kernels(&target, &ir)?.iter().zip(list(&inspected["kernels"])) {
            let place = format!("{} in {}", kernel["name"], stem(file));
            let mut resources = kernel["resources"].as_object().into_iter().flatten();
            ensure!(resources.all(|(key, value)| figures[key] == *value), "{place} is not {figures}");
            ensure!(kernel["occupancy"]["waves"] == figures["occupancy"], "{place} has another occupancy");
            let spilled: u64 = list(&kernel["spills"]).iter().map(|spill| number(&spill["registers"])).sum();
            ensure!(figures["spills"] == spilled, "{place} lists {spilled} spills");
            for branch in list(&kernel["divergent_branches"]) {
                let source = list(&branch["chain"]).last();
                ensure!(source.is_some_and(|link| link["cause"] != "operand"), "{place} has no source for {branch}");
            }
        }
    }
    Ok(())
}

/// Uses the page as a reader would, and leaves what it saw in an attribute.
const READER: &str = r#"<script>
const texts = selector => [...document.querySelectorAll(selector)].map(node => node.textContent);
const picked = () => ({ source: texts('#source .chosen').join(), assembly: texts('#assembly .chosen').join() });
const click = (selector, text) => [...document.querySelectorAll(selector)].find(it => it.textContent.includes(text)).click();
const seen = { names: texts('option'), headline: texts('summary')[0], cells: texts('td'), files: texts('h3'), first: picked() };
seen.curveHeight = document.querySelector('#plot .VGPR .curve').getBBox().height;
click('#source .row', '%v7 = load'); seen.afterLine = picked();
click('#assembly .row', 'global_store'); seen.afterInstruction = picked();
click('#report button', ':6'); seen.afterLink = picked();
const plot = document.getElementById('plot');
plot.dispatchEvent(new MouseEvent('click', { clientX: plot.getBoundingClientRect().right })); seen.afterPlot = picked();
const list = document.querySelector('select');
list.selectedIndex = 1; list.dispatchEvent(new Event('change'));
Object.assign(seen, { second: texts('summary')[0], planted: document.querySelectorAll('img, b').length, ran: 'ran' in window });
document.body.dataset.seen = [...new TextEncoder().encode(JSON.stringify(seen))].join();
</script>"#;

fn page() -> Outcome {
    const MARKUP: &str = "<!--<img src=x onerror=ran=1><b>&amp;";
    let (folder, name) = (tempfile::tempdir()?, format!("</script><script>ran=1</script>{MARKUP}"));
    let ir = crowded(100, 256).replace("@k", &format!("@\"{name}\"")).replace("%v0", &format!("%\"{MARKUP}\""));
    let [input, output] = ["<b>k.ll", "page.html"].map(|file| folder.path().join(file));
    fs::write(&input, ir + &demanding("other", [8, 16, 20000, 256]))?;
    let page = String::from_utf8(wavecc(&format!("explain {} -t gfx900 --html", input.display()), &[])?)?;
    ensure!(!["http:", "https:", " href=", "url("].iter().any(|link| page.contains(link)), "it is not self-contained");
    fs::write(&output, page.replace("</body>", &format!("{READER}</body>")))?;

    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args([
        "--disable-component-update",
        "--disable-sync",
        "--window-size=1280,800",
        "--timeout=60000",
        "--dump-dom",
    ]);
    // As root it does not start with its sandbox.
    #[cfg(unix)]
    browser.args((std::os::unix::fs::MetadataExt::uid(&fs::metadata(&output)?) == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let finished = browser.arg(format!("file://{}", output.display())).output()?;
    let document = String::from_utf8_lossy(&finished.stdout);
    let bytes = document.split("data-seen=\"").nth(1).and_then(|rest| rest.split('"').next());
    let bytes = bytes.ok_or_else(|| format!("the page did not run:\n{}", String::from_utf8_lossy(&finished.stderr)))?;
    let seen: Value = serde_json::from_slice(&bytes.split(',').map(str::parse).collect::<Result<Vec<u8>, _>>()?)?;

    expect(&json!([seen["names"], seen["planted"], seen["ran"]]), json!([[name, "other"], 0, false]))?;
    expect(&seen["files"], json!([input]))?;
    ensure!(list(&seen["cells"]).contains(&json!(format!("%{MARKUP}"))), "the value's name is lost: {}", seen["cells"]);
    ensure!(seen["curveHeight"].as_f64() > Some(50.0), "the curve is flat");
    for (path, text) in [
        ("/headline", "limited by VGPRs"),
        ("/first/source", "%v99 = load"),
        ("/afterLine/assembly", "global_load"),
        ("/afterLine/source", "%v7 = load"),
        ("/afterInstruction/source", &format!("store volatile i32 %\"{MARKUP}\"")),
        ("/afterLink/source", "%v2 = load"),
        ("/afterPlot/assembly", "s_endpgm"),
        ("/second", "limited by LDS"),
    ] {
        let found = seen.pointer(path).and_then(Value::as_str).unwrap_or_default();
        ensure!(found.contains(text), "{path} is `{found}`, without `{text}`");
    }
    Ok(())
}
