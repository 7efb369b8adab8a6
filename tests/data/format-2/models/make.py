"""Writes the typed graph of tests/pyg/typed_forms.py, and some of its models with PyG's outputs.

Needs PyG. From the project's root:
PYTHONPATH=python:tests/pyg python tests/data/format-2/models/make.py NAME...
"""

import sys
from pathlib import Path

import numpy as np
import torch
from typed_forms import make_graph, save_graph, supported

from farhop import export_model

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    data = make_graph()
    save_graph(data, HERE)
    for name in sys.argv[1:]:
        torch.manual_seed(0)
        form = supported()[name]
        form.randomize(data)
        export_model(form.model, HERE / f"{name}.safetensors", **form.options)
        for kind, rows in form.outputs(data).items():
            np.save(HERE / f"{name}.{kind}.npy", rows.numpy())
