"""The output of `farhop sample`, as NumPy arrays."""

import os
from pathlib import Path

import h5py
import numpy as np


class BatchFolder:
    """Knows which file has each batch. It keeps none open, so it can be forked or pickled."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        paths = sorted(Path(folder).absolute().glob("batches-*.h5"))
        if not paths:
            raise FileNotFoundError(f"{folder} holds no batches. Name the --out of farhop sample.")
        self._path_of: dict[int, Path] = {}
        numbers: list[int] = []
        sizes = set()
        for path in paths:
            with _open(path) as file:
                sizes.add((int(file.attrs["epochs"]), int(file.attrs["batches_per_epoch"])))
                own = [int(name.removeprefix("batch-")) for name in file]
            numbers += own
            self._path_of |= dict.fromkeys(own, path)
        self.epochs, self.batches_per_epoch = sizes.pop()
        if sizes or sorted(numbers) != list(range(len(self))):
            raise ValueError(
                f"{folder} lacks a file, or mixes the files of two runs. "
                "Copy the whole folder again, or run farhop sample again."
            )

    def __len__(self) -> int:
        return self.epochs * self.batches_per_epoch

    def read(self, number: int) -> dict[str, np.ndarray]:
        """In a typed graph the names are paths, such as nodes/user/x."""
        arrays = {}

        def take(name: str, data: h5py.Dataset | h5py.Group) -> None:
            if isinstance(data, h5py.Dataset):
                is_text = h5py.check_string_dtype(data.dtype)
                arrays[name] = data.asstr("utf-8")[()] if is_text else data[()]

        with _open(self._path_of[number]) as file:
            file[f"batch-{number}"].visititems(take)
        return arrays


def _open(path: Path) -> h5py.File:
    # The files never change, and some parallel file systems have no locks.
    return h5py.File(path, "r", locking=False)
