"""The tests of stored data again, on a file system like a cluster's at its worst.

It has no extended attributes, as NFS, and grants every lock, as Lustre with `localflock` does to
different hosts.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, unavailable, why_no_hosts
from interruptions import preloadable


@pytest.mark.parametrize("module", ["test_stored_results.py", "test_stored_tensors.py"])
def test_without_attributes_or_locks(tmp_path, module):
    if reason := why_no_hosts():
        unavailable(reason)
    shim, ramfs = preloadable(ROOT / "tests/tools/granted_locks.c"), tmp_path / "ramfs"
    ramfs.mkdir()
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    mounted = ["sh", "-c", 'mount -t ramfs ramfs "$0" && exec "$@"', ramfs]
    tests = [sys.executable, "-B", "-m", "pytest", Path(__file__).with_name(module)]
    subprocess.run(
        [*private, *mounted, *tests, "--basetemp", ramfs / "tests"],
        env=os.environ | {"LD_PRELOAD": str(shim)},
        check=True,
    )
