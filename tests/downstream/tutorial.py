"""Follows docs/tutorial.md: makes each of its edits, and checks each output that it shows."""

import re

from crates import Crate, cargo, code_blocks

DEPENDENCIES = 'ndarray = "0.17"\nnum-complex = "0.4"\n[dev-dependencies]\ninsta = "1"\n'


def edited(source: str, diff: str) -> str:
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert source.count(old) == 1, f"this is not in the program once:\n{old}"
    return source.replace(old, new)


def check_output(shown: str, printed: str) -> None:
    """Each line that is shown was printed. Widths can differ, and `…` stands for any text."""
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    for line in shown.splitlines():
        pattern = ".+".join(map(re.escape, " ".join(line.split()).split("…")))
        assert any(re.fullmatch(pattern, it) for it in lines), f"{line}\nis not in\n{printed}"


def follow(crate: Crate) -> None:
    source = ""
    for language, text in code_blocks("docs/tutorial.md"):
        if language == "rust":
            source += text
        elif language == "diff":
            source = edited(source, text)
        elif language == "text":
            crate.build(source)
            ran = crate.run(OFFLOAD_DEVICE="emulated", OFFLOAD_PROFILE="1")
            check_output(text, ran.stdout + ran.stderr)
    crate.build(source)
    cargo(crate.folder, "test", INSTA_UPDATE="always")
    (snapshot,) = (crate.folder / "src/snapshots").iterdir()
    assert "__global__" in snapshot.read_text()
    cargo(crate.folder, "test", INSTA_UPDATE="no")
