"""The output of `farhop sample`, as a PyTorch dataset."""

import os
from collections.abc import Iterator

from torch.utils.data import Dataset
from torch_geometric.data import Data, HeteroData

from .batch_folder import BatchFolder
from .to_pyg import to_data


class Batches(Dataset[Data | HeteroData]):
    """Batches in order, each read when it is asked for. A DataLoader's workers may share one."""

    def __init__(self, folder: BatchFolder, epochs: range) -> None:
        self._folder = folder
        self._epochs = epochs
        size = folder.batches_per_epoch
        self._numbers = range(epochs.start * size, epochs.stop * size)

    @property
    def epochs(self) -> list["Batches"]:
        """A dataset for each epoch."""
        return [Batches(self._folder, range(epoch, epoch + 1)) for epoch in self._epochs]

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Data | HeteroData]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Data | HeteroData:
        return to_data(self._folder.read(self._numbers[index]))


def read_batches(folder: str | os.PathLike[str]) -> Batches:
    """Every epoch's batches in a folder that `farhop sample` wrote, as NeighborLoader gives them.

    The first `batch_size` nodes of a batch are its distinct seeds.
    """
    found = BatchFolder(folder)
    return Batches(found, range(found.epochs))
