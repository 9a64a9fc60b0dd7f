import json
from types import SimpleNamespace

import numpy as np
import pytest
from faster_whisper import WhisperModel
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from earmark.domain.errors import ModelUnavailable
from earmark.models import hub
from earmark.models.whisper import decoder
from earmark.models.whisper.folder import convert
from earmark.speech.whisper.cpu.native.network import open_native
from earmark.speech.whisper.cpu.network import CpuNetwork
from earmark.speech.whisper.network import MAX_TOKENS
from tests.models import miniature
from tests.support.voices import speak


@pytest.fixture
def converted(tmp_path_factory):
    def run(source):
        target = tmp_path_factory.mktemp("converted") / "model"
        target.mkdir()
        convert(source, target, lambda *_: None)
        return target

    return run


def weights(target):
    return [(target / file).read_bytes() for file in ("int8/weights.bin", "float16/model.bin")]


def babble(target, glossary=(), limit=5):
    """What the graphs make of a second of noise."""
    network = CpuNetwork(target / "int8", threads=1, vnni=False)
    encoded = network.encode(np.random.default_rng(0).normal(0, 0.1, 16384).astype("f"), 2)
    [hypothesis] = network.decode([encoded], network.vocabulary.prompt("en", glossary), [limit])
    return hypothesis


def settings(folder):
    return json.loads((folder / "config.json").read_text())


def save_shards(source):
    tensors = miniature.tensors()
    shard_of = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(tensors)}
    for shard in set(shard_of.values()):
        save_file({k: v for k, v in tensors.items() if shard_of[k] == shard}, source / shard)
    (source / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    (source / "model.safetensors").unlink()


def save_float16(source):
    halves = {name: array.astype(np.float16) for name, array in miniature.tensors().items()}
    save_file(halves, source / "model.safetensors")


def save_bfloat16(source):
    file = source / "model.safetensors"
    upper = {k: (v.view(np.uint32) >> 16).astype(np.uint16) for k, v in miniature.tensors().items()}
    save_file(upper, file)
    stored = file.read_bytes()
    end = 8 + int.from_bytes(stored[:8], "little")
    header = stored[8:end].replace(b'"U16"', b'"BF16"')
    file.write_bytes(len(header).to_bytes(8, "little") + header + stored[end:])


def test_converted_tiny_transcribes_in_faster_whisper(tiny):
    model = WhisperModel(str(tiny), device="cpu", compute_type="float32")
    speech = speak("Thank you for calling. How can I help you today?")

    segments, info = model.transcribe(speech, beam_size=1, word_timestamps=True)

    words = [word for segment in segments for word in segment.words]
    assert "".join(w.word for w in words) == " Thank you for calling. How can I help you today?"
    assert info.language == "en"
    assert words[-1].end == pytest.approx(len(speech) / 16000, abs=0.5)


@pytest.mark.parametrize("save", [save_shards, save_float16, save_bfloat16])
def test_every_way_of_saving_gives_the_same_model(source, converted, save):
    expected = weights(converted(source))
    save(source)

    assert weights(converted(source)) == expected


def test_model_with_narrow_heads_is_left_to_the_graphs(source, converted):
    assert open_native(converted(source) / "int8", threads=1) is None


def test_untied_output_projection_is_kept(source, converted):
    [tied] = babble(converted(source), limit=1).tokens
    projection = np.roll(miniature.tensors()["model.decoder.embed_tokens.weight"], 1, axis=0)
    save_file(miniature.tensors() | {"proj_out.weight": projection}, source / "model.safetensors")

    target = converted(source)

    assert projection.astype(np.float16).tobytes() in weights(target)[1]
    assert babble(target, limit=1).tokens == [tied + 1]


def test_model_too_wide_to_batch_computes_the_same_in_one_seat(source, converted, monkeypatch):
    expected = babble(converted(source))
    monkeypatch.setattr(decoder, "_WIDEST_TO_BATCH", miniature.WIDTH - 1)

    target = converted(source)

    assert CpuNetwork(target / "int8", threads=1, vnni=False).batch == 1
    assert babble(target) == expected


def test_longest_glossary_leaves_places_for_the_longest_text(source, converted):
    hypothesis = babble(converted(source), ["Quillon"] * 1000, MAX_TOKENS)

    assert len(hypothesis.tokens) == MAX_TOKENS


def test_distilled_model_with_128_mel_bins_aligns_words(tmp_path, tiny, converted):
    source = miniature.write(tmp_path / "m", tiny / "tokenizer.json", 128, decoder_layers=1)
    (source / "generation_config.json").write_text('{"alignment_heads": [[0, 1], [25, 6]]}')

    target = converted(source)

    assert len(babble(target).alignment.probabilities) == 5
    model = WhisperModel(str(target / "float16"), device="cpu")
    encoded = model.encode(model.feature_extractor(np.zeros(480000, np.float32))[:, :3000])
    [aligned] = model.model.align(encoded, [50258, 50259, 50359], [[100, 200]], 3000)
    assert len(aligned.text_token_probs) == 2


def test_missing_decoding_settings_become_whisper_s_own(source, tiny, converted):
    rebuilt, published = settings(converted(source) / "int8"), settings(tiny)

    assert rebuilt["suppress_ids"] == published["suppress_ids"]
    assert rebuilt["suppress_ids_begin"] == published["suppress_ids_begin"] == [220, 50257]
    assert rebuilt["lang_ids"] == published["lang_ids"] == list(range(50259, 50358))
    assert rebuilt["alignment_heads"] == [[1, 0], [1, 1]]
    assert published["alignment_heads"] == [[2, 2], [3, 0], [3, 2], [3, 3], [3, 4], [3, 5]]


def test_tokenizer_is_assembled_from_the_older_files(source, tiny, converted):
    original = Tokenizer.from_file(str(tiny / "tokenizer.json"))
    original.model.save(str(source))
    added = {original.id_to_token(number): number for number in range(50258, 50364)}
    (source / "added_tokens.json").write_text(json.dumps(added, sort_keys=True))
    (source / "tokenizer.json").unlink()

    folder = converted(source) / "float16"

    assembled = Tokenizer.from_file(str(folder / "tokenizer.json"))
    text = "<|de|>Grüße, 世界! It's 42."
    ids = assembled.encode(text).ids
    assert ids == original.encode(text, add_special_tokens=False).ids
    assert assembled.decode(ids) == original.decode(ids)
    assert (folder / "vocabulary.json").read_text() == (tiny / "vocabulary.json").read_text()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda file: file.rename(file.with_name("pytorch_model.bin")), "no safetensors weights"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "damaged model.safetensors"),
        (lambda file: save_file({"x": np.zeros(1)}, file), "lacks encoder.conv1.weight"),
        (lambda file: file.with_name("config.json").unlink(), "no config.json"),
        (lambda file: file.with_name("config.json").write_text("{"), "damaged config.json"),
    ],
)
def test_unusable_folder_is_explained(source, converted, spoil, cause):
    spoil(source / "model.safetensors")

    with pytest.raises(ModelUnavailable, match=cause):
        converted(source)


def test_xet_download_counts_each_byte_once():
    counts = []
    state = SimpleNamespace(
        total_bytes=100,
        total_bytes_completed=40,
        total_transfer_bytes_completed=50,
        total_bytes_completion_rate=1,
        total_transfer_bytes_completion_rate=1,
    )

    with XetDownloadProgressReporter(
        reconstruction_desc="", total=100, log_level=30, tqdm_class=hub._bar(counts.append)
    ) as reporter:
        reporter.update_progress(state)

    assert counts == [40]
