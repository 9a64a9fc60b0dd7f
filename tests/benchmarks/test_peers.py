import json
import struct
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from peers import PEERS, Setting, audio, ggml, whisper_cpp
from peers import __main__ as driver
from tokenizers.pre_tokenizers import ByteLevel


def test_a_setting_has_one_name_however_it_is_written():
    assert str(Setting.parse("openvino+split+vad")) == "openvino+vad+split"


@pytest.mark.parametrize("name", ["vosk", "openvino+batched", "whisper.cpp+"])
def test_an_unknown_peer_or_flag_is_refused(name):
    with pytest.raises(ValueError, match=r"none of|no flag"):
        Setting.parse(name)


@pytest.mark.parametrize("in_one_call", [False, True])
@pytest.mark.parametrize(
    ("flags", "texts"),
    [("", ["100", "300", "200"]), ("+split", ["100", "300 300", "200"]), ("+vad", ["", "", ""])],
)
def test_each_file_gets_its_own_text(tmp_path, monkeypatch, capsys, in_one_call, flags, texts):
    def count_samples(signals):
        return [(str(len(signal)), "en") for signal in signals]

    peer = SimpleNamespace(FLAGS=(), LOADS_EACH_CALL=in_one_call, load=lambda *_: count_samples)
    monkeypatch.setitem(PEERS, "counter", peer)
    files = [tmp_path / f"{name}.wav" for name in "abc"]
    for file, shape in zip(files, [(1, 100), (2, 300), (1, 200)], strict=True):
        audio.write(file, [np.zeros(shape)], channels=shape[0])
    arguments = ["peers", f"counter{flags}", tmp_path, tmp_path, 1, *files]
    monkeypatch.setattr(sys, "argv", list(map(str, arguments)))

    driver.main()

    assert [file["text"] for file in json.loads(capsys.readouterr().out)] == texts


@pytest.mark.parametrize("seconds", [0.1, 5.1, 5.2, 29.9])
def test_a_shortened_encoder_still_covers_the_clip(seconds):
    assert seconds * 50 <= whisper_cpp.positions(seconds) <= 1500


def test_tokens_are_written_as_the_bytes_they_stand_for():
    text = "".join(map(chr, range(300))) + " 你好"
    [(spelled, _)] = ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str(text)
    assert ggml.token_bytes(spelled) == text.encode()


@pytest.mark.parametrize(
    ("name", "shape", "renamed", "kind", "sizes"),
    [
        ("encoder.conv1.bias", (4,), "encoder.conv1.bias", 0, (1, 4)),
        ("decoder.embed_positions.weight", (3, 4), "decoder.positional_embedding", 0, (4, 3)),
        ("decoder.layers.1.fc2.weight", (3, 4), "decoder.blocks.1.mlp.2.weight", 1, (4, 3)),
        (
            "decoder.layers.0.encoder_attn_layer_norm.weight",
            (4,),
            "decoder.blocks.0.cross_attn_ln.weight",
            0,
            (4,),
        ),
    ],
)
def test_tensors_have_the_names_types_and_shapes_of_whisper_cpp(name, shape, renamed, kind, sizes):
    head = struct.pack(f"<{3 + len(sizes)}i", len(sizes), len(renamed), kind, *sizes)
    values = np.ones(shape, "<f2" if kind else "<f4").tobytes()
    assert ggml.tensor(f"model.{name}", np.ones(shape)) == head + renamed.encode() + values
