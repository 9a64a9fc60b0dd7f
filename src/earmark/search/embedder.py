"""Running the sentence-embedding model on ONNX Runtime, in the calling thread."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.domain.errors import Unavailable
from earmark.models import hardware
from earmark.models.cache import Entry


class SentenceModel:
    """An `Embedder` that threads may share. The runtime and the model load at the first use."""

    def __init__(self, entry: Entry) -> None:
        self.name: str = entry.metadata["name"]
        self.dimensions: int = entry.metadata["dimensions"]
        self._entry = entry
        self._loading = threading.Lock()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Run each text alone, so that none is padded and no vector depends on its batch."""
        try:
            with self._loading:
                tokenizer, session = self._loaded
        except Exception as error:  # It is this machine's fault, and no job's.
            raise Unavailable(f"The embedding model cannot be loaded: {error}") from error
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            # The tokenizer refuses a lone surrogate, which a command line can hold.
            first = tokenizer.encode(text.encode(errors="replace").decode())
            for part in (first, *first.overflowing):  # A long text is not truncated.
                vector += session.run(None, {"tokens": np.array(part.ids, np.int64)})[0]
            vector /= np.linalg.norm(vector)
        return vectors

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._entry.path / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.enable_truncation(self._entry.metadata["max_tokens"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The workers need the other cores.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.enable_mem_pattern = False  # It would keep a plan for each length of text.
        options.log_severity_level = 3
        graph = self._entry.path / ("vnni.onnx" if hardware.has_vnni() else "portable.onnx")
        return tokenizer, onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
