"""The demo job, run from each way of installing farhop. See ./run test-package."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import numpy as np

from graphs import DEMO
from harness import ROOT, user_environment
from reference import assert_close

# Its arguments are the prefix and a folder to work in.
DEMO_JOB = """
    set -e
    PATH=$1/bin:$PATH demo=$1/share/farhop/demo
    cd "$2"
    farhop partition --edges "$demo/edges.csv" --features "$demo/features.npy" --parts 4 --out graph
    timeout 120 mpirun -n 2 --oversubscribe --bind-to none \
      farhop infer graph --model "$demo/sage.safetensors" --out scores.npy
"""


def run(*words: object, **env: str) -> None:
    subprocess.run(list(map(str, words)), check=True, timeout=3600, env=user_environment() | env)


def package(ending: str) -> Path:
    (path,) = Path(os.environ["FARHOP_BUILD"], "packages").glob(f"*{ending}")
    return path


def assert_demo_scores(folder: Path) -> None:
    assert_close(np.load(folder / "scores.npy"), np.load(DEMO / "sage.logits.npy"))


def test_the_deb_in_a_minimal_debian(tmp_path: Path) -> None:
    apt = Path("/etc/apt")
    sources = [*apt.glob("sources.list"), *apt.glob("sources.list.d/*.list")]
    sources += apt.glob("sources.list.d/*.sources")
    (tmp_path / "job").write_text(DEMO_JOB)
    # Hooks run while the root has its /dev and /proc. The job gets none of this environment.
    run(
        "mmdebstrap",
        "--variant=essential",
        "--format=null",
        f"--include={package('.deb')}",
        "--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount",
        '--customize-hook=cp "$WORK/job" "$1/tmp/job"',
        '--customize-hook=echo "127.0.0.1 localhost $(hostname)" >"$1/etc/hosts"',
        '--customize-hook=chroot "$1" env -i PATH=/usr/bin:/bin HOME=/root '
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 sh /tmp/job /usr /tmp",
        '--customize-hook=test ! -e "$1/usr/bin/cc" && cp "$1/tmp/scores.npy" "$WORK"',
        platform.freedesktop_os_release()["VERSION_CODENAME"],
        "-",
        *sources,
        WORK=str(tmp_path),
    )
    assert_demo_scores(tmp_path)


def test_the_tarball(tmp_path: Path) -> None:
    prefix = tmp_path / "a prefix"
    prefix.mkdir()
    run("tar", "-xf", package(".tar.gz"), "-C", prefix, "--strip-components=1")
    run("sh", "-c", DEMO_JOB, "sh", prefix, tmp_path)
    assert_demo_scores(tmp_path)


def test_a_clone_installed_and_then_deleted(tmp_path: Path) -> None:
    clone, prefix = tmp_path / "clone", tmp_path / "a prefix"
    run("git", "clone", "--quiet", ROOT.as_uri(), clone)
    run(clone / "run", "build", FARHOP_BUILD=str(clone / "build"))
    run("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    run("sh", "-c", DEMO_JOB, "sh", prefix, tmp_path)
    assert_demo_scores(tmp_path)
