"""Where each tensor lies in a converted model's `weights.bin`, which the C code reads too."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

_FILE_NAME = "weights.json"


@dataclass(frozen=True)
class Contents:
    """`tensors` has each one's offset, NumPy type and shape. `heads` has each layer's count."""

    tensors: dict[str, tuple[int, str, list[int]]]
    heads: list[int]

    @classmethod
    def of(cls, folder: Path) -> "Contents":
        """Read the list, or work it out more slowly for a model that was converted without one."""
        if (folder / _FILE_NAME).is_file():
            return cls(**json.loads((folder / _FILE_NAME).read_bytes()))
        return cls._from_graphs(folder)

    @classmethod
    def write(cls, folder: Path) -> None:
        contents = json.dumps(asdict(cls._from_graphs(folder)))
        (folder / _FILE_NAME).write_text(contents, encoding="utf-8")

    @classmethod
    def _from_graphs(cls, folder: Path) -> "Contents":
        import onnx

        contents = cls({}, [])
        for part in ("encoder", "decoder"):
            graph = onnx.load(folder / f"{part}.vnni.onnx", load_external_data=False).graph
            for tensor in graph.initializer:
                if place := {each.key: each.value for each in tensor.external_data}:
                    kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).name
                    contents.tensors[tensor.name] = int(place["offset"]), kind, list(tensor.dims)
            attributes = (each for node in graph.node for each in node.attribute)
            contents.heads.extend(each.i for each in attributes if each.name == "num_heads")
        return contents
