"""Crates outside the checkout that depend on offload, and the code blocks of the manual."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def code_blocks(page: str) -> list[tuple[str, str]]:
    """The language and the text of each."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)


def first_block(page: str, language: str) -> str:
    return next(text for found, text in code_blocks(page) if found == language)


def cargo(folder: Path, *arguments: str, **settings: str) -> None:
    print(f"{folder.name}: cargo {arguments[0]}", flush=True)
    subprocess.run(["cargo", *arguments, "--quiet"], cwd=folder, env=os.environ | settings, check=True)


class Crate:
    """A program with one source file. It starts from the checkout's lock file and debug level."""

    def __init__(
        self, folder: Path, dependencies: str, edition: str = "2024", target: Path = ROOT / "target"
    ) -> None:
        self.folder, self.target = folder, target
        for part in ["src", ".cargo"]:
            (folder / part).mkdir(parents=True)
        (folder / "src/main.rs").touch()
        shutil.copy(ROOT / "Cargo.lock", folder)
        (folder / ".cargo/config.toml").write_text(f"[build]\ntarget-dir = '{target}'\n")
        (folder / "Cargo.toml").write_text(
            f'[package]\nname = "{folder.name}"\nedition = "{edition}"\n'
            '[profile.dev]\ndebug = "line-tables-only"\n'
            f"[dependencies]\n{dependencies}"
        )

    def build(self, source: str, *options: str) -> None:
        (self.folder / "src/main.rs").write_text(source)
        cargo(self.folder, "build", *options, CARGO_TARGET_DIR=str(self.target))

    def run(self, **settings: str) -> subprocess.CompletedProcess[str]:
        program = self.target / "debug" / self.folder.name
        ran = subprocess.run([program], env=os.environ | settings, capture_output=True, text=True)
        assert ran.returncode == 0, f"{self.folder.name} failed with {settings}:\n{ran.stderr}"
        return ran
