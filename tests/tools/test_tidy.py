"""tidy.py skips a source only while nothing that could change clang-tidy's answer has changed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FAULT = "int* pointer = 0;\n"
FILES = {
    ".clang-tidy": "{Checks: '-*,modernize-use-nullptr', WarningsAsErrors: '*',"
    " HeaderFilterRegex: '.*'}\n",
    "src/main.cpp": f'#include "lib.hpp"\ntypedef int Number;\n#ifdef FAULTY\n{FAULT}#endif\n',
    "include/lib.hpp": "int* excused = 0;  // NOLINT\n",
}
STRICTER = FILES[".clang-tidy"].replace("nullptr", "using")


def write(folder: Path, files: dict[str, str], flags: str = "") -> None:
    source = folder / "src/main.cpp"
    command = f"c++ {flags} -I{folder}/include -c {source}"
    database = json.dumps([{"directory": str(folder), "file": str(source), "command": command}])
    for name, text in (files | {"compile_commands.json": database}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def tidy(folder: Path, file: str = "src/main.cpp") -> str:
    """What became of the one source: passed, unchanged or failed."""
    script = [sys.executable, "-B", Path(__file__).with_name("tidy.py")]
    command = [*script, "--build", ".", "--cache", "../cache", file]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    [outcome] = [w for w in ("passed", "unchanged", "failed") if f" 1 {w}" in result.stdout]
    assert result.returncode == (outcome == "failed")
    return outcome


@pytest.fixture
def project(tmp_path: Path) -> Path:
    write(tmp_path / "project", FILES)
    assert tidy(tmp_path / "project") == "passed"
    return tmp_path / "project"


def test_a_pass_serves_another_clone_and_the_sources_header(project: Path) -> None:
    clone = project.with_name("clone")
    write(clone, FILES)
    shutil.rmtree(project)
    assert tidy(clone) == tidy(clone, "include/lib.hpp") == "unchanged"


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        pytest.param({"src/main.cpp": FAULT}, "", id="source"),
        pytest.param({"include/lib.hpp": "int* excused = 0;\n"}, "", id="comment_in_header"),
        pytest.param({"src/lib.hpp": FAULT}, "", id="nearer_header"),
        pytest.param({"src/main.cpp": '#include "absent.hpp"\n'}, "", id="missing_header"),
        pytest.param({".clang-tidy": STRICTER}, "", id="config"),
        pytest.param({"src/.clang-tidy": STRICTER}, "", id="nearer_config"),
        pytest.param({}, "-DFAULTY", id="flags"),
    ],
)
def test_a_new_fault_is_found_each_time(project: Path, files: dict[str, str], flags: str) -> None:
    write(project, files, flags)
    assert [tidy(project), tidy(project)] == ["failed", "failed"]
