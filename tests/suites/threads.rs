//! `--jobs` shares a module's kernels between threads, and changes nothing but the time.

use std::fmt::Write;

use wavecc_tests::{Outcome, Suite, ensure, wavecc};

pub fn register(suite: &mut Suite) {
    for flags in ["--emit hsaco", "--emit obj -g", "--emit asm -O0"] {
        suite.test(format!("same_bytes::{flags}"), &[], move || {
            let (text, command) = (module(|_| "")?, format!("compile - --target gfx1100 {flags} --jobs"));
            let alone = wavecc(&format!("{command} 1"), text.as_bytes())?;
            ensure!(alone == wavecc(&format!("{command} 4"), text.as_bytes())?, "the bytes differ");
            Ok(())
        });
    }
    suite.test("first_error_wins", &[], || {
        let text = module(|index| if index % 3 == 2 { "call void @llvm.amdgcn.s.dcache.wb()" } else { "" })?;
        let error = wavecc("compile - --target gfx1100 --jobs 4", text.as_bytes()).err().ok_or("it compiled")?;
        ensure!(error.message().is_some_and(|text| text.contains("`@k2`")), "{error:?}");
        Ok(())
    });
}

/// Kernels of different sizes that share a function, LDS and a variable.
fn module(extra: fn(usize) -> &'static str) -> Outcome<String> {
    let mut text = String::from(
        "@tile = addrspace(3) global [64 x i32] poison
        @total = addrspace(1) global i32 0
        define internal i32 @mix(i32 %x) noinline {
          %y = mul i32 %x, %x
          ret i32 %y
        }\n",
    );
    for index in 0..8 {
        writeln!(text, "define amdgpu_kernel void @k{index}(i32 %n) {{\n%v0 = call i32 @mix(i32 %n)")?;
        let steps = 60 + 10 * index;
        for step in 0..steps {
            writeln!(text, "%v{} = {} i32 %v{step}, {}", step + 1, ["mul", "xor"][step % 2], 2 * step + 3)?;
        }
        writeln!(text, "store i32 %v{steps}, ptr addrspace(3) @tile\nstore i32 %v1, ptr addrspace(1) @total")?;
        writeln!(text, "{}\nret void\n}}", extra(index))?;
    }
    Ok(text)
}
