"""The iterator over one epoch of a loader."""

import threading
from collections.abc import Callable
from typing import Any

from .compiled import core
from .errors import Error


class Pass:
    """Its threads end with it, whether or not all batches were taken."""

    def __init__(
        self,
        epoch: core.Epoch,
        size: int,
        deliver: Callable[[dict[str, Any]], Any],
        on_last: Callable[[], None],
    ) -> None:
        self._epoch: core.Epoch | None = epoch
        self._size = self._left = size
        self._deliver = deliver
        self._on_last = on_last

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> "Pass":
        return self

    def __next__(self) -> Any:
        if self._epoch is None:
            raise Error("this pass was interrupted. Start another.")
        try:
            arrays = self._epoch.next()
        except KeyboardInterrupt:
            # Its threads may be waiting for a rank that doesn't answer.
            threading.Thread(target=self._epoch.close, daemon=True).start()
            self._epoch = None
            raise
        if arrays is None:
            raise StopIteration
        self._left -= 1
        if self._left == 0:
            self._on_last()
        try:
            return self._deliver(arrays)
        except StopIteration as error:
            raise RuntimeError("the transform raised StopIteration") from error

    def __del__(self) -> None:
        if self._epoch is not None:
            self._epoch.close()
