#!/usr/bin/env python3
"""Checks the suite's programs against `serial`, packs them for a GPU's machine, or times them there."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from xml.sax.saxutils import escape

HERE = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE.parent.parent / "target")).resolve()
HALVES = ["regular", "irregular"]
VERSIONS = ["natural", "fast_math", "hinted", "plain", "tuned", "jax"]
RATIOS = [("natural", "plain"), ("natural", "tuned"), ("fast_math", "tuned"), ("natural", "jax")]
# The directive of a parallel loop, and its clauses.
DIRECTIVE = re.compile(r"#\[offload(?:\((?!data|vector)(.*)\))?\](?=(?:\s*#\[.*\])*\s*for )")
FAST_MANIFEST = """[package]
name = "fast-math"
edition = "2024"
[dependencies]
ndarray = "0.17"
num-traits = "0.2"
offload-rs = {{ path = {runtime} }}
rayon = "1"
[workspace]
"""

# By case and version: the median time in ms, and the checksum.
Results = dict[str, dict[str, tuple[float, float]]]


def baselines(names: list[str]) -> list[Path]:
    found = [path for half in HALVES for path in sorted((HERE / half).glob("*.cu"))]
    if unknown := set(names) - {path.stem for path in found}:
        sys.exit(f"there is no program {sorted(unknown)[0]!r}; they are {', '.join(path.stem for path in found)}")
    return [path for path in found if not names or path.stem in names]


def build(folder: Path, names: list[str]) -> Path:
    """Builds some programs of the crate in `folder` in release, and returns where they are."""
    settings = os.environ | {"CARGO_PROFILE_RELEASE_STRIP": "true", "CARGO_TARGET_DIR": str(TARGET)}
    command = ["cargo", "build", "--quiet", "--release", *(f"--bin={name}" for name in names)]
    subprocess.run(command, cwd=folder, env=settings, check=True)
    return TARGET / "release"


def with_fast_math(source: str) -> str:
    def hinted(found: re.Match[str]) -> str:
        clauses = [*filter(None, [found[1]]), "fast_math"]
        return found[0] if "fast_math" in found[0] else f"#[offload({', '.join(clauses)})]"

    return DIRECTIVE.sub(hinted, source)


def write_fast_math_crate(programs: list[Path]) -> Path:
    """Copies the programs with `fast_math` on each parallel loop, and returns the folder."""
    folder, root = TARGET / "suite-fast-math", HERE.parents[1]
    manifest = FAST_MANIFEST.format(runtime=json.dumps(str(root / "runtime")))
    for program in programs:
        file = Path(program.parent.name) / f"{program.stem}.rs"
        (folder / file.parent).mkdir(parents=True, exist_ok=True)
        shutil.copy2(program.with_name("common.rs"), folder / file.parent)
        (folder / file).write_text(with_fast_math((HERE / file).read_text()))
        manifest += f'[[bin]]\nname = "fast_{program.stem}"\npath = "{file.as_posix()}"\n'
    (folder / "Cargo.toml").write_text(manifest)
    shutil.copy(root / "Cargo.lock", folder)
    return folder


def check(programs: list[Path]) -> None:
    built, failures = build(HERE, [f"suite_{it.stem}" for it in programs]), []
    for program in programs:
        for device in ["cpu", "emulated"]:
            settings = os.environ | {"OFFLOAD_DEVICE": device}
            ran = subprocess.run([built / f"suite_{program.stem}", "--small"], env=settings, capture_output=True, text=True)
            failures += [f"{program.stem} on {device}: {ran.stderr.strip()}"] if ran.returncode else []
    sys.exit("\n".join(failures) or None)


def pack(programs: list[Path]) -> None:
    own, fast = ([f"{prefix}_{it.stem}" for it in programs] for prefix in ["suite", "fast"])
    build(HERE, own)
    built = build(write_fast_math_crate(programs), fast)
    with tarfile.open(built / "suite.tar.xz", "w:xz", preset=6) as archive:
        archive.add(HERE, "suite")
        for name in own + fast:
            archive.add(built / name, f"suite/bin/{name}")
    print(built / "suite.tar.xz")


def compile_baseline(source: Path, folder: Path) -> None:
    libraries = [f"-l{name}" for name in ["cublas", "cusparse"] if name in source.read_text()]
    streams = ["--default-stream", "per-thread"] if source.parent.name == "regular" else []
    command = ["nvcc", "-O3", "-std=c++17", "-arch=native", *streams, source, "-o", folder / source.stem]
    subprocess.run([*command, *libraries], check=True)


def measure(command: list[str | Path], results: Results, failures: list[str]) -> None:
    ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"OFFLOAD_DEVICE": "cuda"})
    failures += [f"{command[-1]} failed"] if ran.returncode else []
    for case, version, ms, checksum in map(str.split, ran.stdout.splitlines()):
        results[case]["natural" if version == "offload" else version] = float(ms), float(checksum)


def tolerance(program: Path, case: str) -> float:
    """How far a checksum may be from plain CUDA's. Of two in a header, the last is for `f32`."""
    source = program.with_suffix(".rs").read_text()
    if constant := re.search(r"const TOLERANCE: f64 = (.*);", source):
        return float(constant[1])
    stated = re.findall(r"1e-\d+", " ".join(source.splitlines()[:2]))
    return float(stated[-1] if case.endswith("_f32") else stated[0])


def print_table(half: str, programs: list[Path], results: Results) -> None:
    """Prints the cases of one half. In its means each program counts once."""
    rows = {(it.stem, case): results[case] for it in programs for case in results if case.startswith(it.stem)}
    times = {key: {"hinted": row["natural"][0]} | {name: it[0] for name, it in row.items()} for key, row in rows.items()}
    versions = [name for name in VERSIONS if all(name in row for row in times.values())]
    ratios = [pair for pair in RATIOS if set(pair) <= set(versions)]
    lines = [[half, *(f"{name}, ms" for name in versions), *(" / ".join(pair) for pair in ratios)]]
    lines.append(["---", *["--:"] * (len(versions) + len(ratios))])
    for (_, case), ms in times.items():
        lines.append([case, *(f"{ms[name]:.3f}" for name in versions), *(f"{ms[a] / ms[b]:.2f}" for a, b in ratios)])

    def mean(a: str, b: str) -> float:
        own = [[ms[a] / ms[b] for (stem, _), ms in times.items() if stem == it.stem] for it in programs]
        return geometric_mean(map(geometric_mean, own))

    lines.append(["geometric mean", *[""] * len(versions), *(f"{mean(*pair):.2f}" for pair in ratios)])
    print(*("| " + " | ".join(line) + " |" for line in lines), "", sep="\n")


def chart(results: Results, card: str) -> str:
    """Bars of the speed of the natural source and of plain CUDA, as a share of tuned CUDA's."""
    left, width, step = 150, 480, 26
    parts = [f'<text x="8" y="18">Speed as a share of tuned CUDA, on an {escape(card)}:</text>']
    parts.append('<text x="8" y="36"><tspan fill="#c4501b">offload with no hint</tspan>, <tspan fill="#777">plain CUDA</tspan></text>')
    for at, (case, row) in enumerate(results.items()):
        top = 48 + at * step
        parts.append(f'<text x="{left - 8}" y="{top + 14}" text-anchor="end">{escape(case)}</text>')
        for offset, version, colour in [(0, "natural", "#c4501b"), (11, "plain", "#aaa")]:
            length = min(row["tuned"][0] / row[version][0], 1.15) * width
            parts.append(f'<rect x="{left}" y="{top + offset}" width="{length:.0f}" height="10" fill="{colour}"/>')
    bottom = 48 + len(results) * step
    parts.append(f'<path d="M{left + width} 44V{bottom}" stroke="#222"/><text x="{left + width}" y="36" text-anchor="middle">tuned</text>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 8}" font-family="sans-serif" font-size="13">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


def time(programs: list[Path], jax: bool, svg: Path | None) -> None:
    results: Results = defaultdict(dict)
    failures: list[str] = []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: compile_baseline(source, Path(folder)), programs))
        for program in programs:
            measure([HERE / "bin" / f"suite_{program.stem}"], results, failures)
            fast: Results = defaultdict(dict)
            measure([HERE / "bin" / f"fast_{program.stem}"], fast, failures)
            for case, row in fast.items():
                results[case]["fast_math"] = row["natural"]
            measure([Path(folder) / program.stem], results, failures)
    if jax:
        names = [program.stem for program in programs if program.parent.name == "regular"]
        measure([sys.executable, HERE / "regular/peer_jax.py", *names], results, failures)
    if failures:
        sys.exit("\n".join([*failures, str(dict(results))]))
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    card = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()[0]
    print(card, end="\n\n")
    for half in HALVES:
        if own := [program for program in programs if program.parent.name == half]:
            print_table(half, own, results)
    for program in programs:
        for case in (case for case in results if case.startswith(program.stem)):
            expected = results[case]["plain"][1]
            for version, (_, checksum) in results[case].items():
                if not abs(checksum / expected - 1) <= tolerance(program, case):
                    failures.append(f"{case} {version}: the checksum is {checksum}, not {expected}")
    if svg:
        svg.write_text(chart(results, card))
    sys.exit("\n".join(failures) or None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "pack", "time"])
    parser.add_argument("names", nargs="*", help="only these programs")
    parser.add_argument("--jax", action="store_true", help="time JAX too, on the regular half")
    parser.add_argument("--svg", type=Path, help="where to draw the chart")
    options = parser.parse_args()
    programs = baselines(options.names)
    if options.action == "time":
        time(programs, options.jax, options.svg)
    else:
        (check if options.action == "check" else pack)(programs)


if __name__ == "__main__":
    main()
