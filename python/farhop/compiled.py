"""The compiled part, which an install of the helpers alone doesn't have."""

import importlib.util

if importlib.util.find_spec("farhop._core") is None:
    raise ImportError(
        "this install of farhop has only the helpers. For graphs and loaders, run `pip install .` "
        "at the top of farhop's source, with an MPI on the PATH."
    )

from . import _core as core

__all__ = ["core"]
