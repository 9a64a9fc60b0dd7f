"""How fast a model could run here if it did nothing but multiply matrices at full speed."""

import timeit

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from earmark import models
from earmark.models import hardware

POSITIONS = 1500
TOKENS = 90  # In 30 s of brisk English.
SIDE = 1024


def throughput(operator: str, left: type, right: type) -> float:
    """Multiplications and additions a second, on one core."""
    rows = np.ones((POSITIONS, SIDE), left)
    graph = helper.make_graph(
        [helper.make_node(operator, ["rows", "weights"], ["product"])],
        "product",
        [helper.make_tensor_value_info("rows", helper.np_dtype_to_tensor_dtype(rows.dtype), None)],
        [helper.make_empty_tensor_value_info("product")],
        [numpy_helper.from_array(np.ones((SIDE, SIDE), right), "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    seconds = min(timeit.repeat(lambda: session.run(None, {"rows": rows}), number=1, repeat=20))
    return rows.size * SIDE / seconds


def operations(model: models.LocalModel) -> tuple[int, int]:
    """For one full window and one beam: those in 8 bits, and those in float32."""
    encoder, decoder = (
        onnx.load(model.path / f"{part}.vnni.onnx", load_external_data=False).graph
        for part in ("encoder", "decoder")
    )

    def weights(graph: onnx.GraphProto) -> int:
        matrices = (each for each in graph.initializer if each.data_type == onnx.TensorProto.INT8)
        return sum(int(np.prod(each.dims)) for each in matrices)

    def layers(graph: onnx.GraphProto) -> int:
        return sum(each.name.endswith("fc1.bias:0") for each in graph.initializer)

    first, second = (each.dims for each in encoder.initializer if len(each.dims) == 3)
    attention = 2 * POSITIONS * first[0]
    return (
        POSITIONS * weights(encoder) + TOKENS * (weights(decoder) + layers(decoder) * attention),
        POSITIONS * int(2 * np.prod(first) + np.prod(second) + layers(encoder) * attention),
    )


def table(pulled: list[models.LocalModel]) -> str:
    in_bytes = throughput("MatMulInteger", np.uint8, np.int8 if hardware.has_vnni() else np.uint8)
    in_floats = throughput("MatMul", np.float32, np.float32)
    lines = [
        f"One core multiplies and adds {in_bytes / 1e9:.0f} billion times a second in 8 bits, "
        f"and {in_floats / 1e9:.0f} billion in float32.\n",
        "| Model | 8-bit, for 30 s (billions) | float32 | Limit on unbroken speech (× real time) |",
        "|---|--:|--:|--:|",
    ]
    for model in pulled:
        of_bytes, of_floats = operations(model)
        speed = 30 * hardware.usable_cores() / (of_bytes / in_bytes + of_floats / in_floats)
        lines.append(
            f"| {model.name} | {of_bytes / 1e9:.0f} | {of_floats / 1e9:.0f} | {speed:.0f} |"
        )
    return "\n".join(lines)
