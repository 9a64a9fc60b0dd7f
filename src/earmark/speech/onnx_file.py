"""Take the weights and the last nodes out of an ONNX file.

Importing the `onnx` package would cost every worker more time than rating a long call does, and
this needs only a few fields of the file's protocol buffer.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

# Field numbers, from the format's onnx.proto.
_GRAPH = 7
_NODE, _INITIALIZER, _INPUT, _OUTPUT = 1, 5, 11, 12
_NODE_OUTPUT = 2
_TENSOR_NAME, _TENSOR_BYTES = 8, 9
_VALUE_NAME, _VALUE_TYPE = 1, 2
_FLOATS_OF_ANY_SHAPE = b"\x0a\x02\x08\x01"
_OPERATOR_SET, _FORMAT_VERSION = 8, 1

_Fields = dict[int, list[bytes]]
_INTEGER, _BYTES = 0, 2


class OnnxFile:
    def __init__(self, content: bytes) -> None:
        self._model = _fields(content)
        self._graph = _fields(self._model[_GRAPH][0])
        tensors = map(_fields, self._graph[_INITIALIZER])
        self._tensors = {tensor[_TENSOR_NAME][0].decode(): tensor for tensor in tensors}

    def weights(self, name: str) -> NDArray[np.float32]:
        """Return a float32 initializer as a flat array."""
        return np.frombuffer(self._tensors[name][_TENSOR_BYTES][0], "<f4")

    def after(self, value: str, inputs: tuple[str, ...]) -> bytes:
        """Return a model of the nodes after the one that makes `value`.

        Its inputs are `value` and `inputs`, which must all be float32.
        """
        nodes = self._graph[_NODE]
        made = [_fields(node)[_NODE_OUTPUT] for node in nodes]
        declared = [
            _message({_VALUE_NAME: [name.encode()], _VALUE_TYPE: [_FLOATS_OF_ANY_SHAPE]})
            for name in (value, *inputs)
        ]
        graph = {
            _NODE: nodes[made.index([value.encode()]) + 1 :],
            _INITIALIZER: self._graph[_INITIALIZER],
            _INPUT: declared,
            _OUTPUT: self._graph[_OUTPUT],
        }
        version = _varint(_FORMAT_VERSION << 3 | _INTEGER) + self._model[_FORMAT_VERSION][0]
        return version + _message(
            {_GRAPH: [_message(graph)], _OPERATOR_SET: self._model[_OPERATOR_SET]}
        )


def _fields(message: bytes) -> _Fields:
    """Split a message by field number. An integer is left in its encoded form."""
    fields, at = defaultdict(list), 0
    while at < len(message):
        key, start = _read_varint(message, at)
        number, kind = divmod(key, 8)
        size, at = _read_varint(message, start)
        if kind == _BYTES:
            start, at = at, at + size
        elif kind != _INTEGER:
            raise ValueError(f"Field {number} of the ONNX file has an unexpected type.")
        fields[number].append(message[start:at])
    return fields


def _message(fields: _Fields) -> bytes:
    return b"".join(
        _varint(number << 3 | _BYTES) + _varint(len(value)) + value
        for number, values in fields.items()
        for value in values
    )


def _read_varint(message: bytes, at: int) -> tuple[int, int]:
    if message[at] < 128:
        return message[at], at + 1
    higher, end = _read_varint(message, at + 1)
    return higher * 128 + message[at] - 128, end


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + _varint(value // 128)
