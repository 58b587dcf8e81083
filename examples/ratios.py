#!/usr/bin/env python3
"""Builds and runs the yardsticks and their baselines, and prints each ratio beside its target.

It fails if the check values of a loop disagree. A missed target is marked, and is no failure.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BASELINES = HERE / "baselines"
# The loops of yardsticks_extra that extra.cu has too.
EXTRA = ["x_irredux", "decoder", "csr", "scan", "sort", "stream", "halo"]
DEFAULT_GROUPS = ["peers", *EXTRA, "graph", "cpu"]
GROUPS = [*DEFAULT_GROUPS, "numba", "openacc"]

# These rows only move bytes, and have no check value in every peer.
UNCHECKED = {"ceiling", "upload"}
# These check values are whole numbers. The rest are sums, which CUDA's fused multiply-add changes.
EXACT = {"decoder", "scan", "sort_u32", "sort_f64", "halo_latency", "halo_typical"}
TOLERANCE = 2e-5

CHARTED = [
    ("offload", "offload", "#3b75af"),
    ("numba", "Numba-CUDA", "#e1a03c"),
    ("gcc-openacc", "GCC OpenACC", "#999999"),
]


@dataclass(frozen=True)
class Row:
    peer: str
    loop: str
    variant: str
    ms: float
    check: float


@dataclass(frozen=True)
class Target:
    """Our `variant` of `loop` takes at most `limit` times as long as the baseline."""

    loop: str
    variant: str
    peer: str
    baseline: str | None  # None for the peer's fastest variant
    limit: float | None
    baseline_loop: str | None = None


TARGETS = [
    Target("triad", "plain", "cuda", "plain", 1.03),
    Target("dot", "plain", "cuda", "tuned", 1.05),
    Target("stencil", "plain", "cuda", "plain", 1.05),
    Target("stencil", "plain", "cuda", "tuned", 1.03),
    Target("x_large", "plain", "cuda", "plain", 1.00),
    Target("x_large", "plain", "cuda", "merged", 1.10),
    Target("x_large", "frequency inside", "cuda", "tuned", 1.10),
    Target("x_small", "plain", "cuda", "plain", 0.05),
    Target("column", "plain", "cuda", "plain", 1.05),
    Target("column", "plain", "cuda", "plain", 0.75),
    Target("launches", "plain", "cuda", "plain", 1.10),
    Target("launches", "graph", "cuda", "tuned", 1.30),
    Target("upload", "plain", "cuda", "tuned", None),
    Target("x_irredux_upper", "plain", "cuda", "plain", 0.10),
    Target("x_irredux_whole", "plain", "cuda", "plain", 0.15),
    Target("decoder", "plain", "cuda", "plain", 1.10),
    Target("csr", "plain", "cuda", "plain", 1.10),
    Target("scan", "plain", "cuda", "cub", 1.50),
    Target("sort_u32", "plain", "cuda", "cub", 1.30),
    Target("sort_f64", "plain", "cuda", "cub", 1.30),
    Target("triad_f32", "plain", "cuda", "copy as triad_f32", 1.05, "ceiling"),
    Target("scale_f32", "plain", "cuda", "copy as scale_f32", 1.05, "ceiling"),
    Target("halo_latency", "plain", "cuda", "warp per tag", 1.15),
    Target("halo_typical", "plain", "cuda", "warp per tag", 1.15),
    *(
        Target(f"cpu_{loop}", "plain", "rayon", None, 1.10)
        for loop in ["triad", "dot", "stencil", "x_large", "column"]
    ),
    Target("cpu_column_physics", "plain", "serial", "plain", 1.10),
    Target("cpu_x_small", "plain", "serial", "plain", 1.10),
    Target("cpu_zero_16", "fused", "offload", "split", 1.00),
    Target("cpu_zero_760", "fused", "offload", "split", 1.00),
    *(
        Target(loop, "plain", peer, "plain", None)
        for peer in ["numba", "gcc-openacc"]
        for loop in ["triad", "dot", "stencil", "x_large", "x_small", "column", "launches"]
    ),
]


def run(*command: str | Path, **environment: str) -> str:
    """Runs a program and returns what it printed, or ends the script if it fails."""
    print("+", *command, file=sys.stderr, flush=True)
    try:
        done = subprocess.run(
            command, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True
        )
    except FileNotFoundError:
        sys.exit(f"{command[0]} was not found: install it, or see --only and --prebuilt")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{command[0]} failed: {error}")
    return done.stdout


def cargo_build() -> Path:
    """Builds the Rust programs, and returns their folder."""
    manifest = ("--manifest-path", HERE / "Cargo.toml")
    run("cargo", "build", "--release", "--bins", *manifest)
    metadata = run("cargo", "metadata", "--no-deps", "--format-version", "1", *manifest)
    return Path(json.loads(metadata)["target_directory"]) / "release"


def nvcc_build(name: str, prebuilt: Path | None, scratch: Path) -> Path:
    if prebuilt and (prebuilt / name).is_file():
        return prebuilt / name
    source = BASELINES / f"{name}.cu"
    run("nvcc", "-O3", "-std=c++17", "-arch=native", source, "-o", scratch / name)
    return scratch / name


def measure(options: argparse.Namespace, scratch: Path) -> Iterator[str]:
    """Yields the output of each program that the chosen groups need."""
    groups = set(options.only) | set(options.also)
    extra = [loop for loop in EXTRA if loop in groups]
    needed = {"cuda": groups & {"peers", "graph"}, "extra": extra}
    # Every build ends before the first timing starts.
    with ThreadPoolExecutor() as pool:
        builds = {
            name: pool.submit(nvcc_build, name, options.prebuilt, scratch)
            for name, loops in needed.items()
            if loops
        }
        ours = options.prebuilt or cargo_build()
    cuda = {name: build.result() for name, build in builds.items()}

    if groups & {"peers", "numba", "openacc"}:
        yield run(ours / "yardsticks", OFFLOAD_DEVICE="cuda")
    if "cuda" in cuda:
        yield run(cuda["cuda"])
    if loops := [*extra, *groups & {"graph"}]:
        event = options.event or scratch / "event.bin"
        if not options.event:
            run(ours / "yardsticks_extra", "--write-event", event)
        yield run(ours / "yardsticks_extra", "--event", event, *loops, OFFLOAD_DEVICE="cuda")
        if extra:
            yield run(cuda["extra"], event, *extra)
    if "cpu" in groups:
        yield run(ours / "yardsticks_cpu", "--shrink", str(options.shrink))
    if "numba" in groups:
        yield run(sys.executable, BASELINES / "numba_loops.py")
    if "openacc" in groups:
        yield run(options.openacc or ours / "openacc", ACC_DEVICE_TYPE="nvidia")


def parse(line: str) -> Row:
    peer, loop, variant, ms, check = line.split("\t")
    return Row(peer, loop, variant, float(ms), float(check))


def disagreements(rows: Sequence[Row]) -> Iterator[str]:
    first: dict[str, Row] = {}
    for row in rows:
        other = first.setdefault(row.loop, row)
        tolerance = 0 if row.loop in EXACT else TOLERANCE
        if row.loop in UNCHECKED or math.isclose(row.check, other.check, rel_tol=tolerance):
            continue
        yield (
            f"{row.loop}: the check value of {row.peer} {row.variant} is {row.check:.6e}, "
            f"and that of {other.peer} {other.variant} is {other.check:.6e}"
        )


def fastest(rows: Sequence[Row], peer: str, loop: str, variant: str | None) -> Row | None:
    found = (r for r in rows if (r.peer, r.loop) == (peer, loop) and variant in (None, r.variant))
    return min(found, key=lambda row: row.ms, default=None)


def ratios(rows: Sequence[Row]) -> Iterator[str]:
    """Yields a Markdown table of the targets for which both sides were run."""
    line = "| {:<27} | {:>10} | {:<29} | {:>10} | {:>6} | {:>7} | {:<6} |".format
    yield line("loop", "ours, ms", "baseline", "its ms", "ratio", "at most", "")
    yield line("---", "--:", "---", "--:", "--:", "--:", "---")
    for target in TARGETS:
        ours = fastest(rows, "offload", target.loop, target.variant)
        theirs = fastest(rows, target.peer, target.baseline_loop or target.loop, target.baseline)
        if ours is None or theirs is None:
            continue
        ratio = ours.ms / theirs.ms
        name = ours.loop if ours.variant == "plain" else f"{ours.loop}, {ours.variant}"
        verdict = ("", "")
        if target.limit:
            verdict = (f"{target.limit:.2f}", "met" if ratio <= target.limit else "MISSED")
        baseline = f"{theirs.peer} {theirs.variant}"
        yield line(name, f"{ours.ms:.3f}", baseline, f"{theirs.ms:.3f}", f"{ratio:.3f}", *verdict)


def chart(rows: Sequence[Row], machine: str, file: Path) -> None:
    """Draws each peer's speed beside that of plain CUDA, for the loops that it has."""
    from matplotlib import pyplot  # Nothing else needs it.

    loops = [row.loop for row in rows if (row.peer, row.variant) == ("cuda", "plain")]
    loops = [loop for loop in loops if loop != "upload" and fastest(rows, "offload", loop, "plain")]
    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"}
    figure, axes = pyplot.subplots(figsize=(9, 3.6), layout="constrained")
    for place, (peer, label, colour) in enumerate(CHARTED):
        found = [(at, fastest(rows, peer, loop, "plain")) for at, loop in enumerate(loops)]
        speeds = {
            at + 0.28 * (place - 1): plain.ms / row.ms
            for at, row in found
            if row and (plain := fastest(rows, "cuda", row.loop, "plain"))
        }
        heights = [speed - 1 for speed in speeds.values()]
        bars = axes.bar(list(speeds), heights, 0.28, bottom=1, label=label, color=colour)
        axes.bar_label(bars, [f"{speed:.2g}" for speed in speeds.values()], fontsize=8)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set(yscale="log", ylabel="speed, with plain CUDA as 1", title=machine)
    axes.margins(y=0.1)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_xticks(range(len(loops)), [loop.replace("x_irredux_", "x_irredux\n") for loop in loops])
    axes.legend(frameon=False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def existing(typed: str) -> Path:
    if not Path(typed).exists():
        raise argparse.ArgumentTypeError(f"{typed} does not exist")
    return Path(typed).resolve()


def group(typed: str) -> str:
    return typed.strip().lower()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default, text in [
        ("--only", DEFAULT_GROUPS, f"run only these of: {', '.join(GROUPS)}"),
        ("--also", [], "add numba or openacc, which do not run by default"),
    ]:
        parser.add_argument(
            name, nargs="+", type=group, choices=GROUPS, default=default, metavar="GROUP", help=text
        )
    for name, metavar, text in [
        ("--prebuilt", "DIR", "take the Rust programs from DIR, and cuda and extra if it has them"),
        ("--event", "FILE", "the decoder's event (default: a synthetic one)"),
        ("--openacc", "FILE", "openacc.c, built (default: openacc, beside the Rust programs)"),
    ]:
        parser.add_argument(name, type=existing, metavar=metavar, help=text)
    parser.add_argument(
        "--shrink", type=int, default=1, metavar="N", help="divide the cpu group's arrays by N"
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="draw the GPU loops too; needs matplotlib"
    )
    return parser.parse_args()


def main() -> None:
    options = arguments()
    machine = f"{os.cpu_count()} logical CPUs"
    if {*options.only, *options.also} != {"cpu"}:
        cards = run("nvidia-smi", "--query-gpu=name", "--format=csv,noheader")
        machine = f"{', '.join(cards.splitlines())}; {machine}"
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        for output in measure(options, Path(scratch)):
            print(output, end="", file=sys.stderr, flush=True)
            rows += map(parse, output.splitlines())
    print(machine, "", *ratios(rows), sep="\n")
    if options.chart:
        chart(rows, machine, options.chart)
    if wrong := list(disagreements(rows)):
        sys.exit("\n".join(wrong))


if __name__ == "__main__":
    main()
