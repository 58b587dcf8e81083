#!/usr/bin/env python3
"""Builds the generated loops of many seeds into a batch, and runs a batch against `serial`.

`build` leaves a folder and an archive of it. Each holds the executables, their sources and this
script, so `run` needs no Rust on the machine that has the GPU.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIZES = ["tiny", "small", "large", "cut"]
# More seeds in one crate take longer each to build, and fewer repeat more of the generic code.
SEEDS_IN_A_PART = 375
# The first line of a seed's function, as the generator writes it, and the function.
FUNCTION = re.compile(r"^// seed (\d+), with (\d+) expressions\n.*?\n\n", re.M | re.S)

WORKSPACE = """[workspace]
resolver = "3"
members = {members}
[profile.dev]
debug = false
incremental = false
debug-assertions = false
overflow-checks = false
[profile.dev.build-override]
opt-level = 1
"""
PART_PROFILE = """[profile.{profile}.package.{name}]
strip = true
debug-assertions = {checked}
overflow-checks = {checked}
"""
PACKAGE = """[package]
name = "{name}"
edition = "2024"
[[bin]]
name = "{name}"
path = "main.rs"
[dependencies]
offload-generated = {{ path = {generated} }}
offload-rs = {{ path = {runtime} }}
"""
MAIN = """macro_rules! programs {
    ($($name:ident: $program:expr,)*) => { pub(crate) static PROGRAMS: &[Program] = &[$($program),*]; };
}
#[allow(warnings, arithmetic_overflow, unconditional_panic)]
mod seeds;
fn main() { offload_generated::run_batch(seeds::PROGRAMS) }
"""


def write(file: Path, text: str) -> None:
    """Leaves a file alone that has this text, so that cargo does not build it again."""
    if not file.exists() or file.read_text() != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def write_crates(work: Path, seeds: range, overflow: str, profile: str) -> list[str]:
    """Writes a workspace with a crate for each part of the seeds, and returns their names."""
    root, generator = HERE.parents[1], work / "generator"
    work.mkdir(parents=True, exist_ok=True)
    subprocess.run(["rustc", "--edition=2024", HERE / "generator/main.rs", "-o", generator], check=True)
    count = min(len(seeds), max(-(-len(seeds) // SEEDS_IN_A_PART), 2))
    names = [f"part_{at}" for at in range(count)]
    manifest = WORKSPACE.format(members=json.dumps(names))
    for at, name in enumerate(names):
        part = seeds[at * len(seeds) // count : (at + 1) * len(seeds) // count]
        checked = overflow == "panics" or overflow == "both" and at % 4 == 1
        manifest += PART_PROFILE.format(profile=profile, name=name, checked=json.dumps(checked))
        settings = {"SEEDS": f"{part.start}..{part.stop}", "OUT_DIR": str(work)}
        settings["OPT_LEVEL"] = "3" if profile == "release" else "0"
        settings |= {"CARGO_CFG_DEBUG_ASSERTIONS": ""} if checked else {}
        subprocess.run([generator], env=settings, stdout=subprocess.DEVNULL, check=True)
        heading = f"// Overflow {'panics' if checked else 'wraps'}.\n"
        write(work / name / "seeds.rs", heading + (work / "seeds.rs").read_text())
        write(work / name / "main.rs", MAIN)
        paths = {"generated": json.dumps(str(HERE)), "runtime": json.dumps(str(root / "runtime"))}
        write(work / name / "Cargo.toml", PACKAGE.format(name=name, **paths))
    write(work / "Cargo.toml", manifest)
    shutil.copy(root / "Cargo.lock", work)
    return names


def lines_of(spans: list[dict]) -> Iterator[int]:
    """The lines of generated code that a compiler's message points at, also through macros."""
    for span in spans:
        if span["file_name"].endswith("seeds.rs"):
            yield span["line_start"]
        elif span["expansion"]:
            yield from lines_of([span["expansion"]["span"]])


def compile_crates(work: Path, profile: str) -> dict[int, str]:
    """Builds the workspace without the seeds that do not build. Returns their errors and sources."""
    refused: dict[int, str] = {}
    command = ["cargo", "build", f"--profile={profile}", "--keep-going", "--message-format=json"]
    command += ["--quiet", f"--target-dir={work / 'target'}"]
    while (cargo := subprocess.run(command, cwd=work, stdout=subprocess.PIPE, text=True)).returncode:
        events = [json.loads(line) for line in cargo.stdout.splitlines()]
        errors = [it for it in events if it.get("message", {}).get("level") == "error"]
        known = len(refused)
        for name in {it["target"]["name"] for it in errors if it["target"]["name"].startswith("part_")}:
            file = work / name / "seeds.rs"
            text = kept = file.read_text()
            messages = [it["message"] for it in errors if it["target"]["name"] == name]
            for found in FUNCTION.finditer(text):
                first, last = (text.count("\n", 0, end) for end in found.span())
                own = [it for it in messages if any(first < at <= last for at in lines_of(it["spans"]))]
                if own:
                    refused[int(found[1])] = f"{own[0]['rendered']}{found[0]}"
                    kept = re.sub(rf"^seed_{found[1]}: .*\n", "", kept.replace(found[0], ""), flags=re.M)
            write(file, kept)
        if len(refused) == known:
            sys.exit("".join(it["message"]["rendered"] for it in errors[:5]) + "the batch does not build")
    return refused


def build(seeds: range, overflow: str, profile: str, work: Path) -> bool:
    start = time.monotonic()
    names = write_crates(work, seeds, overflow, profile)
    refused = compile_crates(work, profile)
    folder = work / "batch"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    shutil.copy(__file__, folder)
    for name in names:
        shutil.copy(work / "target" / profile.replace("dev", "debug") / name, folder)
        shutil.copy(work / name / "seeds.rs", folder / f"{name}.rs")
    archive = work / "batch.tar.xz"
    filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 1}]
    with lzma.open(archive, "w", filters=filters) as stream, tarfile.open(fileobj=stream, mode="w") as packed:
        packed.add(folder, "batch")
    for seed, error in sorted(refused.items()):
        print(f"seed {seed} does not build, and is left out:\n{error}")
    print(
        f"{archive}: {len(seeds) - len(refused)} seeds, {archive.stat().st_size / 2**20:.1f} MiB,",
        f"built in {time.monotonic() - start:.0f} s with {sum(os.times()[:4]):.0f} s of CPU time",
    )
    return not refused


@dataclass(frozen=True)
class Seed:
    number: int
    expressions: int
    executable: Path
    source: str


@dataclass
class Run:
    seed: Seed
    size: str
    device: str
    schedules: tuple[str, ...] = ()
    # It is empty if the device agrees with `serial`, and `None` until the run has ended.
    fault: str | None = None


def read_seeds(folder: Path) -> Iterator[Seed]:
    for file in sorted(folder.glob("part_*.rs")):
        heading, text = file.read_text().split("\n", 1)
        for found in FUNCTION.finditer(text):
            yield Seed(int(found[1]), int(found[2]), file.with_suffix(""), f"{heading}\n{found[0]}")


def sizes_of(seed: Seed, asked: list[str] | None) -> list[str]:
    """Each size of a nest needs another kernel, so by default only some nests run at two."""
    if seed.expressions:
        return ["small"]
    return asked or ["large", *{0: ["tiny"], 1: ["cut"], 2: ["small"]}.get(seed.number % 7, [])]


def run_in_turn(runs: list[Run], under: list[str], deadline: float, cache: str) -> list[str]:
    """Makes runs of one executable on one device, and returns the names of all schedules.

    A run that ends the process is blamed for it. One that panics may have left the device unusable.
    So after either, the rest get a new process.
    """
    names: list[str] = []
    settings = {"RAYON_NUM_THREADS": "4", **os.environ, "OFFLOAD_DEVICE": runs[0].device, "OFFLOAD_CACHE": cache}
    while runs and (left := deadline - time.monotonic()) > 0:
        arguments = [f"{run.seed.number}:{run.size}" for run in runs]
        command = ["timeout", str(left), *under, str(runs[0].seed.executable), *arguments]
        has_panicked = False
        with tempfile.TemporaryFile("w+") as errors:
            with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
                assert child.stdout
                heading = child.stdout.readline().strip()
                for run, line in zip(runs, child.stdout):
                    schedules, *fault = line.rstrip("\n").split("\t")
                    run.schedules, run.fault = tuple(schedules.split(";")), "\n".join(fault)
                    if has_panicked := "it panics" in run.fault:
                        child.terminate()
                        break
            errors.seek(0)
            ending = f"the process ended with status {child.returncode}: {errors.read()[-3000:]}"
        if not heading and time.monotonic() < deadline:
            sys.exit(ending)
        names = heading.split(";") if heading else names
        if child.returncode and not has_panicked and time.monotonic() < deadline:
            next((run for run in runs if run.fault is None), runs[-1]).fault = ending
        runs = [run for run in runs if run.fault is None]
    return names


def report(runs: list[Run], names: list[str], shown: int) -> bool:
    done = [run for run in runs if run.fault is not None]
    faults = [run for run in done if run.fault]
    first = list({run.seed: run for run in reversed(faults)}.values())[::-1]
    for run in first[:shown]:
        print(f"seed {run.seed.number}, {run.size}: {run.fault}\n{run.seed.source}", end="")
    if len(first) > shown:
        print("these differ too:", *(f"{run.seed.number}:{run.size}" for run in first[shown:]))
    if reached := Counter(name for run in done for name in run.schedules if name):
        print("schedules reached:", ", ".join(f"{name} {reached[name]}" for name in names if reached[name]))
        print("not reached:", ", ".join(name for name in names if not reached[name]) or "none")
    seeds = {run.seed for run in done}
    nests, expressions = sum(not it.expressions for it in seeds), sum(it.expressions for it in seeds)
    print(f"{nests} nests and {expressions} expressions in {len(done)} runs: {len(first)} seeds differ")
    if len(done) < len(runs):
        waiting = [f"{run.seed.number}:{run.size}" for run in runs if run.fault is None]
        print(f"{len(waiting)} runs did not end in time, such as", *waiting[:8])
    return not faults and len(done) == len(runs)


def run_batch(options: argparse.Namespace) -> bool:
    start, jobs = time.monotonic(), len(os.sched_getaffinity(0))
    seeds = [it for it in read_seeds(HERE) if not options.only or it.number in options.only]
    if not seeds:
        sys.exit(f"{HERE} has no such seeds; run the copy of this script that `build` puts in a batch")
    runs = [Run(it, size, on) for on in options.devices for it in seeds for size in sizes_of(it, options.sizes)]
    groups: dict[tuple[Path, str], list[Run]] = {}
    for run in runs:
        groups.setdefault((run.seed.executable, run.device), []).append(run)
    # A process takes long to open a GPU, so there are just enough of them to keep the cores busy to the end.
    cuts = -(-3 * jobs // len(groups))
    shares = [own[at * len(own) // cuts : (at + 1) * len(own) // cuts] for at in range(cuts) for own in groups.values()]
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(jobs) as pool:
        under, deadline = options.under.split(), start + options.seconds
        names = max(pool.map(lambda share: run_in_turn(share, under, deadline, cache), filter(None, shares)), key=len)
    agrees = report(runs, names, options.show)
    print(f"on {' and '.join(options.devices)}, in {time.monotonic() - start:.0f} s")
    return agrees


def seed_range(text: str) -> range:
    found = re.fullmatch(r"\s*(\d+)\s*\.\.\s*(\d+)\s*", text)
    if not found or int(found[1]) >= int(found[2]):
        raise argparse.ArgumentTypeError(f"`{text}` holds no seeds; write a range such as 3000..6000")
    return range(int(found[1]), int(found[2]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    option = commands.add_parser("build", help="build a batch from this checkout").add_argument
    option("seeds", type=seed_range, help="0..3000 gives 2,000 nests and 20,000 expressions")
    option("--overflow", choices=["wraps", "panics", "both"], default="both", help="`both` checks one part in four")
    option("--release", action="store_true", help="optimise the host's code, which is several times slower to build")
    option("--folder", type=Path, help="where to build; the default is target/batch")
    option = commands.add_parser("run", help="run the batch that this script is in").add_argument
    option("--devices", nargs="+", default=["cuda"], help="the default is cuda")
    option("--sizes", nargs="+", choices=SIZES, help="the default is large, and another for some nests")
    option("--only", nargs="+", type=int, metavar="SEED", help="leave the other seeds out")
    option("--under", default="", metavar="COMMAND", help="a checker that starts each executable, such as valgrind")
    option("--seconds", type=float, default=1800, help="stop and report after this long")
    option("--show", type=int, default=5, metavar="COUNT", help="how many differing seeds to print in full")
    options = parser.parse_args()
    if options.command == "run":
        sys.exit(not run_batch(options))
    work = (options.folder or HERE.parents[1] / "target/batch").resolve()
    sys.exit(not build(options.seeds, options.overflow, "release" if options.release else "dev", work))


if __name__ == "__main__":
    main()
