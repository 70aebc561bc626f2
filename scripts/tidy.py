"""Runs clang-tidy on all cores, skipping files that passed before with the same inputs. `scripts/tidy` calls it."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Newer than the compiler, because it skips system headers, which makes it about three times as fast.
TIDY, TIDYS_COMPILER = "clang-tidy-22", "clang++-22"
PRECOMPILING = threading.Lock()
PASSED = Path(os.environ["SPATE_CACHE"]) / "tidy"


@dataclass(frozen=True)
class Unit:
    source: Path
    folder: Path
    compiler: str
    flags: tuple[str, ...]


def parsing_flags(words: list[str], source: str) -> tuple[str, ...]:
    """Drops the outputs."""
    flags: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word in ("-o", "-MF", "-MT"):
            next(remaining)
        elif word not in ("-c", "-MD", source):
            flags.append(word)
    return tuple(flags)


def compiled_units() -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((ROOT / "build/debug/compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"])
        source = Path(entry["file"]).resolve()
        units[source] = Unit(source, Path(entry["directory"]), compiler, parsing_flags(words, entry["file"]))
    return units


@functools.cache
def inputs(unit: Unit) -> list[Path]:
    """The source and all that it includes; nothing if the preprocessor fails."""
    command = [unit.compiler, *unit.flags, "-w", "-M", str(unit.source)]
    result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True)
    paths = re.findall(r"(?:\\ |[^\s\\])+", result.stdout.partition(": ")[2])
    return [] if result.returncode else [Path(os.path.normpath(unit.folder / p.replace("\\ ", " "))) for p in paths]


def digest(content: bytes) -> str:
    """The same in every checkout, wherever it lies."""
    return hashlib.sha256(content.replace(bytes(ROOT), b"")).hexdigest()


@functools.cache
def file_digest(path: Path) -> str:
    return digest(bytes(path) + b"\0" + path.read_bytes())


@functools.cache
def tidy_version() -> str:
    return subprocess.check_output([TIDY, "--version"], text=True).partition("Host CPU")[0]


def cache_key(unit: Unit) -> str:
    configs = [folder / ".clang-tidy" for folder in unit.source.parents if folder.is_relative_to(ROOT)]
    files = [Path(__file__).resolve(), *filter(Path.exists, configs), *inputs(unit)]
    return digest("\0".join([tidy_version(), *unit.flags, *map(file_digest, files)]).encode())


@functools.cache
def precompiled(name: str) -> Path:
    """The build's own would not do, as it is another version's."""
    unit, output = compiled_units()[ROOT / "src/base/text.cpp"], ROOT / f"build/debug/{name}.tidy.pch"
    header = ["-fpch-instantiate-templates", "-x", "c++-header", str(ROOT / f"cmake/{name}.h")]
    subprocess.run([TIDYS_COMPILER, *unit.flags, *header, "-o", str(output)], cwd=unit.folder, check=True)
    return output


def check(unit: Unit) -> bool:
    stamp = PASSED / cache_key(unit) if inputs(unit) else None
    if stamp and stamp.exists():
        return True
    with PRECOMPILING:
        header = precompiled("precompiled_tests" if unit.source.is_relative_to(ROOT / "tests") else "precompiled")
    command = [TIDY, "--quiet", str(unit.source), "--", *unit.flags, "-include-pch", str(header)]
    result = subprocess.run(command, cwd=unit.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        print(f"{result.stdout}clang-tidy: {unit.source.relative_to(ROOT)} failed", flush=True)
        return False
    print(f"clang-tidy: {unit.source.relative_to(ROOT)}", flush=True)
    if stamp:
        stamp.touch()
    return True


def unit_for(path: Path, units: dict[Path, Unit]) -> Unit:
    """A header is checked through its own source file, or else through the first one that includes it."""
    candidates = sorted(units.values(), key=lambda unit: unit.source != path.with_suffix(".cpp"))
    unit = units.get(path) or next((unit for unit in candidates if path in inputs(unit)), None)
    if not unit:
        sys.exit(f"{path} is not part of the debug build")
    return unit


def main(names: list[str]) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    units = compiled_units()
    everything = [path for folder in ("src", "tests") for path in (ROOT / folder).rglob("*.cpp")]
    paths = [Path(name).resolve() for name in names] or sorted(everything)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, dict.fromkeys(unit_for(path, units) for path in paths)))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
