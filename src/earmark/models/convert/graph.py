"""Write an ONNX graph whose weights go to a file beside it, one tensor at a time."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

_CONTRIB = "com.microsoft"
_CONTRIB_OPERATORS = {"DynamicQuantizeLSTM", "MatMulIntegerToFloat", "MultiHeadAttention"}
_PAGE = 4096


class WeightsFile:
    """Holds each weight once, however many graphs use it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._written: dict[str, list[onnx.TensorProto]] = {}

    def tensors(
        self, name: str, make: Callable[[], Sequence[NDArray[Any]]]
    ) -> list[onnx.TensorProto]:
        if name not in self._written:
            self._written[name] = [self._write(f"{name}:{i}", a) for i, a in enumerate(make())]
        return self._written[name]

    def _write(self, name: str, values: NDArray[Any]) -> onnx.TensorProto:
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = onnx.TensorProto(name=name, data_type=kind, dims=values.shape)
        self._file.write(bytes(-self._file.tell() % _PAGE))  # So that it can be mapped.
        place = {
            "location": Path(self._file.name).name,
            "offset": self._file.tell(),
            "length": self._file.write(np.ascontiguousarray(values).data),
        }
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        return tensor


def forms(folder: Path) -> Iterator[tuple[str, bool, WeightsFile]]:
    """Yield the name of each form of a graph, whether it is portable, and their shared weights."""
    with (folder / "weights.bin").open("wb") as file:
        weights = WeightsFile(file)
        yield from (("vnni", False, weights), ("portable", True, weights))


class Graph:
    """An ONNX graph. Calling it adds a node, whose inputs are earlier values or constants."""

    def __init__(self, weights: WeightsFile) -> None:
        self._weights = weights
        self._graph = onnx.GraphProto(name="whisper")
        self._names = (f"t{number}" for number in itertools.count())
        self._outputs: dict[str, str] = {}
        self._constants: dict[bytes, str] = {}

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        [output] = self.several(1, operator, *inputs, **attributes)
        return output

    def several(self, count: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        outputs = list(itertools.islice(self._names, count))
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        domain = _CONTRIB if operator in _CONTRIB_OPERATORS else None
        node = helper.make_node(operator, names, outputs, domain=domain, **attributes)
        self._graph.node.append(node)
        return outputs

    def split(self, x: str, count: int, *sizes: str, axis: int) -> list[str]:
        """Split `x` into `count` parts, which are equal unless their sizes are given."""
        equal = {} if sizes else {"num_outputs": count}
        return self.several(count, "Split", x, *sizes, axis=axis, **equal)

    def input(self, name: str, dtype: type[np.generic], *shape: int | str) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self._outputs[value] = name
        self._graph.output.append(helper.make_empty_tensor_value_info(name))

    def weights(self, name: str, make: Callable[[], Sequence[NDArray[Any]]]) -> list[str]:
        tensors = self._weights.tensors(name, make)
        self._graph.initializer.extend(tensors)
        return [tensor.name for tensor in tensors]

    def save(self, file: Path) -> None:
        for node in self._graph.node:  # Renamed, as an Identity node would copy each output.
            for names in (node.input, node.output):
                names[:] = [self._outputs.get(name, name) for name in names]
        operators = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=operators, ir_version=10)
        file.write_bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        tensor = numpy_helper.from_array(array)
        key = tensor.SerializeToString()
        if key not in self._constants:
            tensor.name = self._constants[key] = next(self._names)
            self._graph.initializer.append(tensor)
        return self._constants[key]
