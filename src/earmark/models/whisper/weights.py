"""Where each of Whisper's tensors goes in CTranslate2's description of the model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ctranslate2.specs import WhisperSpec

from earmark.models.convert.tensors import Deferred, Tensor, required, stacked, zeros


@dataclass(frozen=True)
class Weights:
    """A model's tensors, to be stored in float16."""

    tensors: Mapping[str, Tensor]
    on_written: Callable[[int], None]

    def spec(self, config: Mapping[str, Any], vocabulary: list[str]) -> WhisperSpec:
        spec = WhisperSpec(
            config["encoder_layers"],
            config["encoder_attention_heads"],
            config["decoder_layers"],
            config["decoder_attention_heads"],
        )
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        self._stack(spec.encoder, "encoder")
        self._stack(spec.decoder, "decoder")
        spec.decoder.embeddings.weight = self._floats("decoder.embed_tokens.weight")
        tied = "proj_out.weight" not in self.tensors
        if tied:
            spec.decoder.projection.weight = spec.decoder.embeddings.weight
        else:
            spec.decoder.projection.weight = self._floats("proj_out.weight")
        spec.register_vocabulary(vocabulary)
        spec.validate()
        if tied:
            # A name stores the tensor once. Validation would have taken it for data.
            spec.decoder.projection.weight = "decoder/embeddings/weight"
        return spec

    def _stack(self, spec: Any, name: str) -> None:
        spec.position_encodings.encodings = self._floats(f"{name}.embed_positions.weight")
        self._norm(spec.layer_norm, f"{name}.layer_norm")
        for number, layer in enumerate(spec.layer):
            prefix = f"{name}.layers.{number}"
            self._attention(layer.self_attention, f"{prefix}.self_attn", ["q k v", "out"])
            if name == "decoder":
                self._attention(layer.attention, f"{prefix}.encoder_attn", ["q", "k v", "out"])
            self._norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
            self._linear(layer.ffn.linear_0, f"{prefix}.fc1")
            self._linear(layer.ffn.linear_1, f"{prefix}.fc2")

    def _attention(self, spec: Any, name: str, fused: list[str]) -> None:
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, parts in zip(spec.linear, fused, strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in parts.split()))

    def _linear(self, spec: Any, *names: str) -> None:
        matrices = [required(self.tensors, f"{name}.weight") for name in names]
        # Whisper's key projections have no bias.
        biases = [
            zeros(m.shape[0]) if name.endswith("k_proj") else required(self.tensors, f"{name}.bias")
            for name, m in zip(names, matrices, strict=True)
        ]
        spec.weight = Deferred(stacked(matrices), "float16", self.on_written)
        spec.bias = Deferred(stacked(biases), "float16", self.on_written)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma = self._floats(f"{name}.weight")
        spec.beta = self._floats(f"{name}.bias")

    def _floats(self, name: str) -> Deferred:
        return Deferred(required(self.tensors, name), "float16", self.on_written)
