"""Checks that each documented `pip install` gives the whole package, with no compiler at hand.

`./run test-pyg` runs this under PyG's Python, which has pip, setuptools and all of `[pyg]`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GIT = shutil.which("git") or sys.exit("This check needs git.")


def make_repository(folder: Path) -> None:
    """Commits the files as they are now, less the link that a checkout on Windows would lack."""
    for name in "python", "data":
        left_out = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=left_out)
    (folder / "data/farhop").unlink()
    git = [GIT, "-c", "user.name=test", "-c", "user.email=test", "-c", "commit.gpgsign=false"]
    for command in "init --quiet", "add .", "commit --quiet --message test":
        subprocess.run([*git, *command.split()], cwd=folder, check=True)


def install(requirement: str, scratch: Path) -> tuple[dict[str, bytes], str]:
    """Returns the installed package's files, and its metadata."""
    target = Path(tempfile.mkdtemp(dir=scratch))
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    subprocess.run(
        [*pip, *offline, "--target", str(target), requirement],
        cwd=scratch / "repository",
        env=os.environ | {"PATH": str(scratch / "bin"), "CC": "none", "CXX": "none"},
        check=True,
        timeout=120,
    )
    [metadata] = target.glob("farhop-*.dist-info/METADATA")
    return files_in(target / "farhop"), metadata.read_text()


def files_in(package: Path) -> dict[str, bytes]:
    paths = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {str(path.relative_to(package)): path.read_bytes() for path in paths if path.is_file()}


def check_installs(scratch: Path) -> None:
    make_repository(scratch / "repository")
    (scratch / "bin").mkdir()
    (scratch / "bin/git").symlink_to(GIT)
    url = (scratch / "repository").as_uri()
    descriptions = set()
    for folder in "python", "data":
        for requirement in f"./{folder}[pyg]", f"farhop[pyg] @ git+{url}#subdirectory={folder}":
            files, metadata = install(requirement, scratch)
            assert files == files_in(ROOT / "python/farhop"), requirement
            assert "Provides-Extra: pyg" in metadata, requirement
            descriptions.add(metadata)
    assert len(descriptions) == 1, "python/pyproject.toml and data/pyproject.toml differ"
    print("pip installs the same package from python/ and data/, by path and by git")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_installs(Path(scratch))
