"""Loads a build of the C code. The structures and signatures here mirror those in `c/`."""

import ctypes
from contextlib import suppress
from ctypes import POINTER, c_bool, c_int, c_size_t, c_ssize_t, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.models.hardware import cpu_flags
from earmark.speech.whisper.cpu.native.builds import BUILDS, FOLDER, Build

BLOCK = 64
MOST_POSITIONS = 1536


def _fields(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Rows(ctypes.Structure):
    _fields_ = [("at", c_void_p), ("stride", c_ssize_t)]

    @classmethod
    def of(cls, array: NDArray[np.float32]) -> "Rows":
        return cls(address(array), array.shape[1])


class Norm(ctypes.Structure):
    _fields_ = _fields(c_void_p, "gain bias")


class Layer(ctypes.Structure):
    _fields_ = [
        *_fields(Norm, "norm cross_norm last_norm"),
        *_fields(c_void_p, "inputs output cross_queries cross_inputs cross_output widen narrow"),
    ]


class Model(ctypes.Structure):
    _fields_ = [
        *_fields(c_int, "width mel_bins encoder_depth decoder_depth aligning_heads"),
        *_fields(c_void_p, "first_convolution second_convolution vocabulary encoder_places aligns"),
        *_fields(Norm, "encoder_norm decoder_norm"),
        *_fields(POINTER(Layer), "encoder decoder"),
    ]


class Slot(ctypes.Structure):
    _fields_ = [
        *_fields(c_int, "positions rows nodes"),
        *_fields(c_void_p, "heads mask visible cache attention"),
    ]


_SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "matrix_size": (c_size_t, [c_int, c_int]),
    "pack": (None, [c_void_p, c_int, c_int, c_void_p, c_void_p, c_void_p]),
    "multiply": (None, [Rows, Rows, c_int, c_void_p, c_int]),
    "encoding_size": (c_size_t, [POINTER(Model), c_int]),
    "encode": (c_bool, [POINTER(Model), c_void_p, c_int, c_void_p, c_int]),
    "step": (c_bool, [POINTER(Model), POINTER(Slot), c_int, c_void_p]),
}


def suitable_builds() -> list[Build]:
    """List the builds that this processor can run, from the fastest down."""
    flags = cpu_flags()
    return [build for build in BUILDS if flags.issuperset(build.needs)]


def installed_build() -> Build | None:
    """Return the fastest build that loads. One that was compiled on a newer system may not."""
    for build in suitable_builds():
        with suppress(OSError):
            ctypes.CDLL(str(FOLDER / build.file_name))
            return build
    return None


def load(file: Path) -> ctypes.CDLL:
    """Load a library. Its functions release the GIL while they run."""
    library = ctypes.CDLL(str(file))
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def address(array: NDArray[Any]) -> int:
    """Return where an array's values are. The caller must keep the array alive."""
    if not array.flags.c_contiguous:
        raise ValueError("The C code reads only contiguous arrays.")
    return int(array.ctypes.data)


def aligned_bytes(size: int) -> NDArray[np.uint8]:
    """Allocate memory that starts on a cache line, as the C code's vectors need."""
    spare = np.empty(size + BLOCK, np.uint8)
    return spare[-address(spare) % BLOCK :][:size]
