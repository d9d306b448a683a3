#!/usr/bin/env bash
# Installs the last commit in each way that users do, outside the checkout, and compiles and runs a kernel with each.
# It needs cargo, git, a C compiler and Python with venv. Name steps to run only those. The builds are unoptimised.
set -euo pipefail
repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
git clone --quiet "$repository" clone
git -C clone checkout --quiet -B main
url=file://$scratch/clone
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target} CARGO_INCREMENTAL=0 CARGO_TERM_QUIET=true
export CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false MATURIN_PEP517_ARGS='--profile dev'
built=$CARGO_TARGET_DIR/debug

try_program() {
    "$1" compile clone/benches/kernels/collatz.ll --target gfx1100 -o collatz.hsaco
    "$1" run collatz.hsaco --cases clone/benches/kernels/collatz.json
}

# In a fresh virtual environment, with nothing else installed.
try_python() {
    python3 -m venv --clear venv
    venv/bin/pip install --quiet "$1"
    venv/bin/python - <<'PYTHON'
import array, pathlib, struct, wavecc

assert (pathlib.Path(wavecc.__file__).parent / "py.typed").exists()
output = wavecc.Compiler("gfx942").compile(pathlib.Path("clone/crates/wavecc/examples/aot/src/fill.ll").read_text())
out = array.array("f", [0] * 4)
wavecc.simulate(output.data, "fill", 4, 4, out, struct.pack("f", 2.5))
assert list(out) == [2.5] * 4, out
print(wavecc.__version__, out)
PYTHON
}

step_install() {
    cargo install --debug --locked --git "$url" --root installed wavecc-cli
    try_program installed/bin/wavecc
}

# One crate that needs wavecc both to build and to run.
step_dependent() {
    cp -r clone/crates/wavecc/examples/aot dependent
    cp clone/crates/wavecc/examples/calculator.rs dependent/src/
    cp clone/Cargo.lock dependent/
    local dependency="wavecc = { git = \"$url\", features = [\"simulator\"] }"
    sed -i "s|^wavecc = .*|$dependency\n[dependencies]\n$dependency|" dependent/Cargo.toml
    printf '[[bin]]\nname = "calculator"\npath = "src/calculator.rs"\n' >>dependent/Cargo.toml
    cargo run --manifest-path dependent/Cargo.toml --bin wavecc-example-aot
    cargo run --manifest-path dependent/Cargo.toml --bin calculator -- 'x * x' | grep -F '[0.0, 1.0, 4.0, 9.0, 16.0]'
}

# The program and the C library from the .crate files alone, which stand in for the registry.
step_packages() {
    cargo package --manifest-path clone/Cargo.toml --target-dir packed --no-verify \
        --workspace --exclude wavecc-tests --exclude wavecc-benches --exclude wavecc-python
    mkdir unpacked
    cp clone/Cargo.lock unpacked/
    printf '[workspace]\nresolver = "3"\nmembers = ["wavecc*"]\n[patch.crates-io]\n' >unpacked/Cargo.toml
    for crate in packed/package/*.crate; do
        local name=${crate##*/}
        name=${name%-*}
        mkdir "unpacked/$name"
        tar -xzmf "$crate" -C "unpacked/$name" --strip-components 1
        echo "$name = { path = \"$name\" }" >>unpacked/Cargo.toml
    done
    cargo build --manifest-path unpacked/Cargo.toml --workspace
    try_program "$built/wavecc"
    cc -Iunpacked/wavecc-capi/include unpacked/wavecc-capi/examples/iota.c -L"$built" -lwavecc_c -o iota
    LD_LIBRARY_PATH=$built ./iota | grep -x '0 1 2 3'
}

step_wheel() {
    python3 -m venv --clear venv
    venv/bin/pip wheel --quiet --wheel-dir wheels clone/crates/python
    try_python wheels/wavecc-*-abi3-*.whl
}

step_pip() {
    try_python "git+$url#subdirectory=crates/python"
}

(($#)) || set -- install dependent packages wheel pip
for step; do
    echo "== $step"
    "step_$step"
done
echo "== all passed"
