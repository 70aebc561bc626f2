"""What this system's packages say of their files."""

import re
import subprocess
from pathlib import Path

LISTS = Path(__file__).resolve().parents[1] / "packages"


class BuildError(Exception):
    pass


def output(*command: object, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, cwd=cwd)
    if result.returncode:
        raise BuildError(f"{' '.join(words)} failed: {result.stderr.strip()}")
    return result.stdout


def listed(name: str) -> list[list[str]]:
    """The words of each line of a file in scripts/packages."""
    return [line.split() for line in (LISTS / name).read_text().splitlines() if line.strip() and line[0] != "#"]


def files_of(package: str) -> list[Path]:
    return [Path(line) for line in output("dpkg-query", "--listfiles", package).splitlines() if line.startswith("/")]


def shared_objects_of(package: str) -> list[Path]:
    return [file for file in files_of(package) if re.search(r"\.so(\.\d+)*$", file.name)]


def owners_of(files: set[Path]) -> set[str]:
    # dpkg knows some files under /lib, which is a link to /usr/lib.
    patterns = ["*" + str(file.resolve()).removeprefix("/usr") for file in files]
    return {line.split(":")[0] for line in output("dpkg-query", "--search", *patterns).splitlines()}


def needed_by(program: Path) -> set[Path]:
    """The libraries that it loads, at any depth, and the loader itself."""
    report = output("ldd", program)
    if missing := re.findall(r"(\S+) => not found", report):
        raise BuildError(f"{program} needs {', '.join(missing)}")
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", report)}


def header_only_libraries() -> set[str]:
    """They are compiled into spate, and leave no file of their own to be found by."""
    libraries = [words[0] for words in listed("build.apt") if re.fullmatch("lib.*-dev", words[0])]
    return {package for package in libraries if not shared_objects_of(package)}
