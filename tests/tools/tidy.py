"""Runs clang-tidy on the files given, but not on those that it has passed before as they are now.

A pass is remembered under a hash of all that it depends on: clang-tidy's build, this script, the
compile command, the contents of every file that the source includes, and each .clang-tidy above
one of those. The includes are found afresh in each run. A failure is never remembered.

A header is checked through one source that includes it.
"""

import argparse
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY, SCANNER = "clang-tidy-22", "clang-scan-deps-22"
UNUSED_SECONDS = 30 * 24 * 3600  # after which a pass is forgotten

Command = dict[str, str]  # an entry of compile_commands.json


def read_commands(build: Path) -> dict[Path, list[Command]]:
    commands: dict[Path, list[Command]] = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        commands.setdefault(Path(command["file"]).resolve(), []).append(command)
    return commands


def find_includes(commands: list[Command], jobs: int) -> dict[Path, set[Path]]:
    """The files that each source reads, itself among them. Leaves out one that can't be scanned."""
    # clang-tidy defines this macro, and headers may test it.
    as_tidy = [each | {"command": each["command"] + " -D__clang_analyzer__"} for each in commands]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(as_tidy, database)
        database.flush()
        options = [f"-compilation-database={database.name}", "-format=experimental-full"]
        scan = subprocess.run([SCANNER, *options, "-j", str(jobs)], stdout=subprocess.PIPE)
    resolve = functools.cache(lambda name: Path(name).resolve())
    includes: dict[Path, set[Path]] = {}
    for unit in json.loads(scan.stdout or "{}").get("translation-units", []):
        for step in unit["commands"]:
            found = includes.setdefault(resolve(step["input-file"]), set())
            found.update(map(resolve, step["file-deps"]))
    return includes


def source_for(file: Path, includes: dict[Path, set[Path]]) -> Path:
    """For a header, its own source or else the includer that reads least."""
    if file.suffix == ".cpp":
        return file
    users = [source for source, files in includes.items() if file in files]
    return min(users, key=lambda s: (s.stem != file.stem, len(includes[s]), s), default=file)


@functools.cache
def hash_of(path: Path, version: tuple[int, int]) -> str:
    """`version` makes a file that has changed since an earlier call be read again."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def current_hash(path: Path) -> str:
    try:
        status = path.stat()
    except FileNotFoundError:
        return "absent"
    return hash_of(path, (status.st_ctime_ns, status.st_size))


def key_of(commands: list[Command], includes: set[Path], tool: str) -> str:
    root = Path.cwd()
    folders = {folder for file in includes if file.is_relative_to(root) for folder in file.parents}
    configs = {path for folder in folders if (path := folder / ".clang-tidy").exists()}
    lines = [tool, *(f"{entry['directory']} {entry['command']}" for entry in commands)]
    lines += [f"{path} {current_hash(path)}" for path in includes | configs]
    # Without the checkout's own path, clones share their passes.
    text = "\n".join(sorted(line.replace(str(root), ".") for line in lines))
    return hashlib.sha256(text.encode()).hexdigest()


def describe_tool() -> str:
    program = Path(shutil.which(TIDY) or sys.exit(f"{TIDY} is not installed.")).resolve()
    version = subprocess.check_output([program, "--version"], text=True).splitlines()[0]
    return f"{version} {current_hash(program)} {current_hash(Path(__file__))}"


def forget_unused(cache: Path) -> None:
    for mark in cache.glob("*.passed"):
        if mark.stat().st_mtime < time.time() - UNUSED_SECONDS:
            mark.unlink(missing_ok=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="the folder of the passes")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)

    files = [file.resolve() for file in args.files]
    commands, tool = read_commands(args.build), describe_tool()
    scanned = files if all(file.suffix == ".cpp" for file in files) else list(commands)
    includes = find_includes([c for file in scanned for c in commands.get(file, [])], args.jobs)

    def mark_of(source: Path) -> Path | None:
        if source not in includes:
            return None
        return args.cache / f"{key_of(commands[source], includes[source], tool)}.passed"

    def check(source: Path) -> str:
        mark = mark_of(source)
        if mark and mark.exists():
            mark.touch()
            return "unchanged"
        command = [TIDY, "--quiet", "-p", args.build, source]
        tidy = subprocess.run(command, capture_output=True, text=True, check=False)
        if tidy.returncode:
            print(tidy.stdout + tidy.stderr, end="", flush=True)
            return "failed"
        if mark and mark == mark_of(source):  # nothing was edited meanwhile
            mark.touch()
        return "passed"

    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(check, sorted({source_for(file, includes) for file in files})))
    forget_unused(args.cache)
    counts = (f"{results.count(word)} {word}" for word in ("passed", "unchanged", "failed"))
    print("clang-tidy:", ", ".join(counts))
    return int("failed" in results)


if __name__ == "__main__":
    sys.exit(main())
