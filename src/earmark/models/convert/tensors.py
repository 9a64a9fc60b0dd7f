"""Tensors that are read only as they are written out, so that one is in memory at a time."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs.model_spec import Variable
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from earmark.domain.errors import ModelUnavailable

Floats = NDArray[np.float32]

_STORED_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    read: Callable[[], Floats]
    """Gives a new array, which the caller may change."""


def open_tensors(files: Iterable[Path]) -> dict[str, Tensor]:
    """Index the tensors in these safetensors files by name, without the prefix "model."."""
    return {name.removeprefix("model."): tensor for file in files for name, tensor in _index(file)}


def required(tensors: Mapping[str, Tensor], name: str, family: str = "Whisper") -> Tensor:
    if name not in tensors:
        raise ModelUnavailable(f"is not a whole {family} model: it lacks {name}.")
    return tensors[name]


def zeros(length: int) -> Tensor:
    return Tensor((length,), lambda: np.zeros(length, np.float32))


def stacked(parts: list[Tensor]) -> Tensor:
    if len(parts) == 1:
        return parts[0]
    shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
    return Tensor(shape, lambda: np.concatenate([part.read() for part in parts]))


class Deferred(Variable):  # type: ignore[misc]
    """A lazily read tensor with the interface that CTranslate2's writer expects."""

    def __init__(self, tensor: Tensor, dtype: str, on_written: Callable[[int], None]) -> None:
        self._tensor, self._dtype, self._on_written = tensor, dtype, on_written

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def dtype(self) -> str:
        return self._dtype

    def numpy(self) -> NDArray[Any]:
        return self._tensor.read().astype(self._dtype, copy=False)

    def num_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self._dtype).itemsize

    def to_bytes(self) -> memoryview:
        self._on_written(self.num_bytes())
        return self.numpy().data

    def _to(self, dtype: str) -> "Deferred":
        return Deferred(self._tensor, dtype, self._on_written)

    def _equal(self, other: object) -> bool:
        return self is other


def _index(file: Path) -> Iterator[tuple[str, Tensor]]:
    # The library checks the file, but cannot give NumPy bfloat16, so the tensors are read here.
    try:
        safe_open(file, "numpy")
    except SafetensorError as error:
        raise ModelUnavailable(
            f"has a damaged {file.name}: it is cut short, or only a Git LFS pointer ({error})."
        ) from error
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        start = stream.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        offset = start + entry["data_offsets"][0]
        yield name, _stored(file, offset, entry["dtype"], tuple(entry["shape"]))


def _stored(file: Path, offset: int, dtype: str, shape: tuple[int, ...]) -> Tensor:
    def read() -> Floats:
        if dtype not in _STORED_TYPES:
            raise ModelUnavailable(f"has quantized weights ({dtype}). Use its unquantized form.")
        values = np.fromfile(file, _STORED_TYPES[dtype], math.prod(shape), offset=offset)
        if dtype == "BF16":
            # bfloat16 is the upper half of a float32.
            values = np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32, copy=False).reshape(shape)

    return Tensor(shape, read)
