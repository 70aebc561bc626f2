"""Applies the lines that `spate advise` prints to a YAML file, as its reader would."""

import re
from pathlib import Path

_CHANGE = re.compile(r"^  (\S+):(\d+), in \S+:\n((?:    [-+] .*\n)+)", re.MULTILINE)


def apply_advice(printed: str, folder: Path) -> None:
    """The files must be in block style. The last change is made first, so that the others keep their line numbers."""
    for name, number, body in reversed(_CHANGE.findall(printed)):
        path, at = folder / name, int(number) - 1
        lines = path.read_text().splitlines()
        removed, added = ([line[6:] for line in body.splitlines() if line[4] == sign] for sign in "-+")
        indent = " " * (len(lines[at]) - len(lines[at].lstrip(" -")))
        if removed:
            assert lines[at].strip().split(":")[0] == removed[0].split(":")[0], (lines[at], removed)
            lines[at : at + len(removed)] = [indent + line for line in added]
        else:
            lines[at + 1 : at + 1] = [f"{indent}  {line}" for line in added]
        path.write_text("\n".join(lines) + "\n")
