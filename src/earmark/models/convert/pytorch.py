"""Reading a checkpoint in PyTorch's older format, without PyTorch and without running its code."""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO

import numpy as np

from earmark.models.convert.tensors import Floats

_HEADER_PICKLES = 3  # A magic number, a version, and a description of the machine.


def read_checkpoint(stream: BinaryIO) -> Any:
    """Return the pickled object, with a float32 array for each tensor."""
    storages: dict[str, Floats] = {}
    for _ in range(_HEADER_PICKLES):
        _Unpickler(stream, storages).load()
    # Its tensors are views of storages that are still empty: their values come last in the file.
    checkpoint = _Unpickler(stream, storages).load()
    for key in _Unpickler(stream, storages).load():
        count = int.from_bytes(stream.read(8), "little")
        storages[key][:] = np.frombuffer(stream.read(4 * count), "<f4", count)
    return checkpoint


def _tensor(
    storage: Floats, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], *_: object
) -> Floats:
    # Unlike `as_strided`, this refuses a view that reaches outside its buffer.
    return np.ndarray(shape, np.float32, storage, 4 * offset, [4 * step for step in strides])


_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch", "FloatStorage"): "float32",
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: BinaryIO, storages: dict[str, Floats]) -> None:
        super().__init__(stream)
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"A checkpoint may not refer to {module}.{name}.")
        return _ALLOWED[module, name]

    def persistent_load(self, reference: Any) -> Floats:
        _, _, key, _, count, _ = reference
        return self._storages.setdefault(key, np.zeros(count, np.float32))
