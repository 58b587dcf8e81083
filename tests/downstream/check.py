#!/usr/bin/env python3
"""Uses offload as a newcomer does: from new crates outside the checkout.

They depend on it by git URL, which sees only what is committed, and on the output of
`cargo package`. All share the checkout's target folder and lock file, so that little is built twice.
"""

import re
import tarfile
import tempfile
from pathlib import Path

import tutorial
from crates import ROOT, Crate, cargo, first_block

TOUR = (Path(__file__).parent / "tour.rs").read_text()
RAYON = 'rayon = "1"\n'
PACKAGES = ["offload-kernels-gen", "offload-macros", "offload-rs"]


def packaged(folder: Path) -> str:
    """Unpacks the three packages, and returns the table that puts them in the registry's place."""
    chosen = [f"--package={name}" for name in PACKAGES]
    cargo(ROOT, "package", "--no-verify", "--allow-dirty", f"--target-dir={folder}", *chosen)
    patches = "[patch.crates-io]\n"
    for name in PACKAGES:
        (archive,) = (folder / "package").glob(f"{name}-*.crate")
        with tarfile.open(archive) as files:
            files.extractall(folder)
        assert (folder / archive.stem / "LICENSE-MIT").is_file(), f"{name} has no licence"
        patches += f"{name} = {{ path = '{folder / archive.stem}' }}\n"
    return patches


def run_readme(crate: Crate) -> None:
    crate.build(first_block("README.md", "rust"))
    for device in ["cpu", "emulated"]:
        printed = crate.run(OFFLOAD_DEVICE=device, OFFLOAD_DUMP=str(crate.folder)).stdout
        assert printed == f"norm = 500 on {device}\n", printed
        kernel = (crate.folder / "axpy.cu").read_text()
        assert kernel.endswith(first_block("README.md", "cuda")), f"the README's kernel is now\n{kernel}"


def run_tour(crate: Crate, source: str) -> None:
    crate.build(source)
    for device in ["cpu", "emulated"]:
        crate.run(OFFLOAD_DEVICE=device)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        run_readme(Crate(folder / "by_git", f"offload-rs = {{ git = '{ROOT.as_uri()}' }}\n{RAYON}"))

        patches = packaged(folder)
        crate = Crate(folder / "by_package", f'offload-rs = "*"\n{RAYON}{patches}')
        run_readme(crate)
        run_tour(crate, TOUR)
        cargo(crate.folder, "clippy")

        tutorial.follow(Crate(folder / "response", f'offload-rs = "*"\n{tutorial.DEPENDENCIES}{patches}'))

        renamed = f'gpu = {{ package = "offload-rs", version = "*" }}\n{patches}'
        crate = Crate(folder / "renamed", renamed, edition="2021")
        run_tour(crate, re.sub(r"\boffload::", "gpu::", TOUR))

        beside = first_block("docs/building.md", "toml").replace('git = "..."', 'version = "*"')
        crate = Crate(folder / "own_cudarc", beside.removeprefix("[dependencies]\n") + patches)
        run_tour(crate, TOUR + "const _: () = assert!(cudarc::driver::sys::CUDA_VERSION == 12080);\n")


if __name__ == "__main__":
    main()
