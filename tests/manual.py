"""Runs the snippets of README.md and docs/, or of the pages named. docs/testing.md says what each kind must do."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
# Commands that build, install, or run whole suites.
SLOW = re.compile(r"(\w+=('[^']*'|\S*) +)*(cargo|pip|python3?|\.ci/\S+|(tests|benches)/\S+)(\s|$)")
FIXTURES = {
    "kernel.ll": "benches/kernels/collatz.ll",
    "kernel.json": "benches/kernels/collatz.json",
    "saxpy.ll": "crates/cli/src/run/saxpy.ll",
}


class Failure(Exception):
    pass


@dataclass
class Snippet:
    line: int
    language: str
    attributes: dict[str, str]
    body: str
    rest_of_page: str


def snippets(text: str) -> Iterator[Snippet]:
    for match in FENCE.finditer(text):
        language, *words = match[2].split() or [""]
        attributes = {key: value for key, _, value in (word.partition("=") for word in words)}
        body = re.sub(f"(?m)^{match[1]}", "", match[3])
        yield Snippet(text.count("\n", 0, match.start()) + 1, language, attributes, body, text[match.end() :])


def require_in_order(body: str, text: str, where: str) -> None:
    """Spacing is ignored, and `...` stands for anything."""
    text, position = " ".join(text.split()), 0
    for part in re.split(r"\n|\.\.\.", body):
        part = " ".join(part.split())
        position = text.find(part, position)
        if position < 0:
            raise Failure(f"`{part}` is not in {where}")
        position += len(part)


def require_names_exist(command: str) -> None:
    manifests = [*ROOT.glob("crates/*/Cargo.toml"), *ROOT.glob("*/Cargo.toml")]
    known = "".join(manifest.read_text() for manifest in manifests)
    missing = [name for name in re.findall(r" -p (\S+)", command) if f'name = "{name}"' not in known]
    missing += [name for name in re.findall(r"--example (\S+)", command) if not any(ROOT.glob(f"*/*/examples/{name}.rs"))]
    paths = re.findall(r"(?:^|[ =])((?:\./)?(?:crates|tests|benches|\.ci)/[\w./-]*)", command)
    missing += [path for path in paths if not (ROOT / path).exists()]
    if missing:
        raise Failure(f"no such package, example or path: {', '.join(missing)}")


class Page:
    """Runs one page's snippets in order, in a folder that looks like the checkout and holds the fixtures."""

    def __init__(self, scratch: Path, runs_slow: bool, counts: Counter[str]) -> None:
        self.runs_slow, self.counts, self.folder = runs_slow, counts, scratch / "wavecc"
        (self.folder / "target").mkdir(parents=True)
        for entry in ROOT.iterdir():
            if entry.name != "target":
                (self.folder / entry.name).symlink_to(entry)
        (self.folder / "target/debug").symlink_to(BUILT)
        (self.folder / "target/release").symlink_to(BUILT.parent / "release" if runs_slow else BUILT)
        (scratch / "shared").symlink_to(os.environ.get("WAVECC_SHARED", ROOT.parent / "shared"))
        tools = scratch / "bin"
        tools.mkdir()
        for tool in ["llc", "clang", "llvm-mc", "llvm-objdump", "llvm-dwarfdump", "llvm-symbolizer"]:
            if path := shutil.which(f"{tool}-22"):
                (tools / tool).symlink_to(path)
        search = [tools, BUILT, Path(sys.executable).parent, os.environ["PATH"]]
        self.environment = os.environ | {
            "PATH": os.pathsep.join(map(str, search)),
            "CARGO_INSTALL_ROOT": str(scratch),
            "CARGO_TARGET_DIR": str(BUILT.parent),
        }
        for name, source in FIXTURES.items():
            shutil.copy(ROOT / source, self.folder / name)
        self.shell("wavecc compile kernel.ll -t gfx900; wavecc compile kernel.ll -t gfx900 --emit asm -o kernel.s")

    def shell(self, script: str, *, may_fail: bool = False) -> str:
        command = ["bash", "-euo", "pipefail", "-c", f"exec 2>&1\n{script}"]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
        )
        output = done.stdout.decode(errors="replace")
        if done.returncode and not may_fail:
            raise Failure(f"exit status {done.returncode} from\n{script}\n{output[-3000:]}")
        return output

    def commands(self, body: str) -> None:
        kept = []
        for command in re.sub(r"\\\n\s*", "", body).splitlines():
            if not self.runs_slow:
                command = re.sub(r"^cargo run -p wavecc-cli --", "wavecc", command)
            if "tests/manual.py" in command or (SLOW.match(command) and not self.runs_slow):
                require_names_exist(command)
                self.counts["slow commands left out"] += 1
            else:
                kept.append(command)
        self.shell("\n".join(kept))
        self.counts["commands run"] += len(kept)

    def session(self, body: str) -> None:
        for step in re.split(r"(?m)^\$ ", re.sub(r"\\\n\s*", "", body))[1:]:
            command, _, expected = step.partition("\n")
            output = self.shell(command, may_fail=bool(expected.strip()))
            require_in_order(expected, output, f"the output of `{command}`:\n{output}")
            self.counts["commands run"] += 1

    def program(self, snippet: Snippet) -> None:
        crates = " ".join(f"--extern {name}=target/debug/lib{name}.rlib" for name in ["wavecc", "wavecc_isa"])
        name, command = {
            "rust": ("snippet.rs", f"rustc --edition 2024 -L target/debug/deps {crates} snippet.rs; ./snippet"),
            "c": ("snippet.c", "cc -Icrates/capi/include snippet.c -Ltarget/debug -lwavecc_c -Wl,-rpath,target/debug; ./a.out"),
            "python": ("snippet.py", f"'{sys.executable}' snippet.py"),
            "llvm": ("snippet.ll", f"wavecc compile snippet.ll -t {snippet.attributes.get('target', 'gfx1100')}"),
        }[snippet.language]
        (self.folder / name).write_text(snippet.body)
        self.shell(command)
        (self.folder / name).unlink()
        self.counts["programs run"] += 1

    def check(self, snippet: Snippet) -> None:
        if source := snippet.attributes.get("from"):
            require_in_order(snippet.body, (ROOT / source).read_text(), source)
            self.counts["quotations found"] += 1
        elif name := snippet.attributes.get("file"):
            if not any(name in later.body for later in snippets(snippet.rest_of_page)):
                raise Failure(f"no later snippet uses {name}")
            (self.folder / name).write_text(snippet.body)
        elif snippet.language == "sh":
            self.commands(snippet.body)
        elif snippet.language == "console" and snippet.body.startswith("$ "):
            self.session(snippet.body)
        elif snippet.language in ("rust", "c", "python", "llvm"):
            self.program(snippet)
        elif snippet.language != "text":
            raise Failure(f"a `{snippet.language}` block cannot be run: give it `file=` or `from=`, or make it `text`")


def broken_links(page: Path) -> Iterator[str]:
    for path, anchor in LINK.findall(FENCE.sub("", page.read_text())):
        target = page.parent / path if path else page
        if not target.exists():
            yield path
        elif anchor and target.suffix == ".md":
            headings = re.findall(r"(?m)^#+ (.*)", FENCE.sub("", target.read_text()))
            if anchor not in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]:
                yield f"{path}#{anchor}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=[ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))])
    parser.add_argument("--all", action="store_true", help="also run the commands that build, install or run suites")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    failures = []
    for path in arguments.pages:
        failures += [f"{path}: the link to {link} is broken" for link in broken_links(path)]
        with tempfile.TemporaryDirectory() as scratch:
            page = Page(Path(scratch), arguments.all, counts)
            for snippet in snippets(path.read_text()):
                try:
                    page.check(snippet)
                except (Failure, OSError) as failure:
                    failures.append(f"{path}:{snippet.line}: {failure}")
    print(*failures, ", ".join(f"{count} {what}" for what, count in [*counts.items(), ("failed", len(failures))]), sep="\n\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
