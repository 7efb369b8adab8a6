"""Moves graphs, batches and models between PyG and farhop, and queries `farhop serve`."""

import importlib
from typing import TYPE_CHECKING, Any

from .client import Client, RequestError

__all__ = [
    "Batches",
    "Client",
    "RequestError",
    "UnsupportedModel",
    "export_graph",
    "export_model",
    "read_batches",
]

if TYPE_CHECKING:
    from .batches import Batches, read_batches
    from .exporter import export_model
    from .graph import export_graph
    from .layers import UnsupportedModel
else:
    # These need PyTorch, so they are imported at their first use.
    _MODULES = {
        "Batches": ".batches",
        "read_batches": ".batches",
        "export_model": ".exporter",
        "export_graph": ".graph",
        "UnsupportedModel": ".layers",
    }

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(_MODULES[name], __name__), name)
        return globals()[name]
