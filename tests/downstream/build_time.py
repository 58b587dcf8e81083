#!/usr/bin/env python3
"""Times a cold release build of the README's example without rayon, and 200 loops with and without directives."""

import argparse
import os
import re
import resource
import tempfile
import time
from pathlib import Path

from crates import ROOT, Crate, cargo, first_block

# Each is a function's body. `K` differs from copy to copy, so that the optimiser merges none.
LOOPS = [
    "#[offload]\nfor i in 0..a.len() { a[i] += K * b[i]; }",
    """#[offload(collapse = 2)]
    for j in 1..n - 1 { for i in 1..n - 1 {
        let at = j * n + i;
        a[at] = K * (b[at - 1] + b[at + 1] + b[at - n] + b[at + n]) - b[at];
    } }""",
    """let mut sum = 0.0;
    #[offload(reduction(+: sum))]
    for (x, y) in a.iter().zip(b) { sum += K * x * y; }
    a[0] = sum;""",
    """#[offload]
    for i in 0..n { for k in 1..n {
        let gain = (b[k * n + i] / K).exp().min(2.0);
        a[k * n + i] = a[(k - 1) * n + i] * gain;
    } }""",
    """#[offload(copy(a), copyin(b))]
    for i in 0..a.len() { a[i] = if b[i] > K { b[i].sqrt() } else { a[i] * b[i] }; }""",
]


def program(loops: int) -> str:
    text = "#![allow(unused_variables)]\nuse offload::offload;\n"
    for at in range(loops):
        body = LOOPS[at % len(LOOPS)].replace("K", f"{at}.5")
        text += f"#[offload]\nfn loop_{at}(a: &mut [f64], b: &[f64], n: usize) {{\n{body}\n}}\n"
    names = ", ".join(f"loop_{at}" for at in range(loops))
    return text + f"fn main() {{ std::hint::black_box([{names}]); }}\n"


def timed(crate: Crate, source: str, *options: str) -> tuple[float, float]:
    """The seconds that a build takes, by the clock and of CPU time."""

    def now() -> tuple[float, float]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), used.ru_utime + used.ru_stime

    start = now()
    crate.build(source, *options)
    end = now()
    return end[0] - start[0], end[1] - start[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=Path, help="an empty folder, to keep cargo's --timings in")
    target = parser.parse_args().target
    os.environ["CARGO_INCREMENTAL"] = "0"
    example = re.sub(r"use rayon.*\n", "", first_block("README.md", "rust")).replace("par_iter", "iter")
    annotated = program(200)
    plain = re.sub(r"#\[offload.*\n|use offload::offload;\n", "", annotated)
    with tempfile.TemporaryDirectory() as temporary:
        folder, dependency = Path(temporary), f"offload-rs = {{ path = '{ROOT / 'runtime'}' }}"
        crate = Crate(folder / "timed", dependency, target=(target or folder / "target").resolve())
        cargo(crate.folder, "fetch")
        clock, cpu = timed(crate, example, "--release", "--timings")
        print(f"cold release build: {clock:.1f} s, {cpu:.1f} s of CPU time")
        for profile in ["--profile=release", "--profile=dev"]:
            crate.build(example, profile)
            ours, theirs = (timed(crate, source, profile)[1] for source in [annotated, plain])
            print(f"200 loops, {profile}: {ours:.2f} s of CPU time against {theirs:.2f} s")


if __name__ == "__main__":
    main()
