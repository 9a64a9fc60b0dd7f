"""The model on ONNX Runtime, in the calling thread."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from earmark.search.embedder import Description


class Encoder:
    def __init__(self, folder: Path, description: Description, *, vnni: bool) -> None:
        self._dimensions = description.dimensions
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(description.max_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are the workers'.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.enable_mem_pattern = False  # It would keep a plan for each length of text.
        options.log_severity_level = 3
        graph = folder / ("vnni.onnx" if vnni else "portable.onnx")
        self._session = onnxruntime.InferenceSession(
            graph, options, providers=["CPUExecutionProvider"]
        )

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Each text runs alone: no work goes on padding, and no vector depends on its batch."""
        vectors = np.zeros((len(texts), self._dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            # The tokenizer refuses a lone surrogate, which a command line can hold.
            first = self._tokenizer.encode(text.encode(errors="replace").decode())
            for piece in (first, *first.overflowing):  # A long text is heard to its end.
                vector += self._session.run(None, {"tokens": np.array(piece.ids, np.int64)})[0]
            vector /= np.linalg.norm(vector)
        return vectors
