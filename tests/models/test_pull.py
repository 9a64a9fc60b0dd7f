import errno
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from earmark import models
from earmark.domain.errors import DiskFull, ModelUnavailable


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "models"


def contents(cache):
    return sorted(path.name for path in cache.iterdir() if path.name != ".lock")


def snapshot(folder):
    return {file.name: (file.stat().st_mtime_ns, file.read_bytes()) for file in folder.iterdir()}


def test_repository_is_pulled_once_quietly_and_keeps_no_original(
    hub, source, cache, tmp_path, capfd, monkeypatch
):
    progress = []
    assert models.locate("acme/calls", cache) is None

    model = models.pull("acme/calls", cache, lambda *step: progress.append(step))

    assert (model.name, model.commit) == ("acme/calls", hub.commit)
    assert list(tmp_path.rglob("*.safetensors")) == [source / "model.safetensors"]
    assert capfd.readouterr() == ("", "")
    last = {stage: (done, total) for stage, done, total in progress}
    assert list(last) == ["downloading", "converting"]
    assert all(done == total for done, total in last.values())

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert models.pull("Acme/Calls", cache) == model
    assert models.installed(cache) == [model]


def test_one_cache_serves_both_devices(models_dir):
    model = models.locate("tiny", models_dir)

    assert model.has_graphs
    assert (model.path.name, model.ctranslate_path.name) == ("int8", "float16")


def test_entry_without_graphs_is_converted_again(source, cache):
    model = models.pull(str(source), cache)
    shutil.rmtree(model.path)
    shutil.copytree(model.path.with_name("float16"), model.path)
    assert models.installed(cache) == []

    assert models.pull(str(source), cache) == model
    assert model.has_graphs


def test_second_puller_waits_and_downloads_nothing(hub, source, cache):
    waiting = threading.Event()
    hub.weights_allowed.clear()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(models.pull, "acme/calls", cache)
        hub.weights_requested.wait(60)
        second = pool.submit(models.pull, "acme/calls", cache, lambda *_: waiting.set())
        waiting.wait(60)
        hub.weights_allowed.set()

    assert first.result() == second.result()
    assert hub.downloads.count("model.safetensors") == 1


@pytest.mark.parametrize("moment", ["downloading", "converting"])
def test_ctrl_c_leaves_nothing(hub, source, cache, moment):
    def interrupt(stage, done, total):
        if stage == moment and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        models.pull("acme/calls", cache, interrupt)

    assert contents(cache) == []


def test_pull_after_a_kill_clears_the_remains(hub, source, cache):
    hub.weights_allowed.clear()
    script = (
        "import pathlib, sys; from earmark import models;"
        "models.pull('acme/calls', pathlib.Path(sys.argv[1]))"
    )
    with subprocess.Popen([sys.executable, "-c", script, cache]) as puller:
        hub.weights_requested.wait(60)
        puller.kill()
    assert contents(cache) == [".partial"]
    assert models.installed(cache) == []
    hub.weights_allowed.set()

    models.pull("acme/calls", cache)

    assert contents(cache) == ["acme--calls"]


def test_full_disk_is_named_and_leaves_nothing(source, cache, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", no_room)

    with pytest.raises(DiskFull, match="EARMARK_MODELS"):
        models.pull(str(source), cache)
    assert contents(cache) == []


@pytest.mark.parametrize(
    ("name", "advice"), [("acme/typo", "Check the spelling"), ("acme/gated", "Accept its terms")]
)
def test_refused_repository_is_explained(hub, cache, name, advice):
    with pytest.raises(ModelUnavailable, match=f"{name} .*{advice}"):
        models.pull(name, cache)


def test_unreachable_hub_is_explained(hub, cache, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    with pytest.raises(ModelUnavailable, match="cannot be reached"):
        models.pull("small", cache)


def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(hub, source, cache):
    (source / "config.json").write_text('{"model_type": "wav2vec2"}')

    with pytest.raises(ModelUnavailable, match="not a Whisper model: its type is wav2vec2"):
        models.pull("acme/calls", cache)
    assert "model.safetensors" not in hub.downloads


def test_ready_repository_gets_the_files_it_lacks(hub, tiny, cache):
    shutil.copytree(tiny, hub.root / "acme/ready", ignore=shutil.ignore_patterns("tok*", "pre*"))
    original = hub.root / "openai/whisper-tiny"
    shutil.copytree(tiny, original, ignore=shutil.ignore_patterns("model.bin"))

    model = models.pull("acme/ready", cache)

    assert {file.name: file.read_bytes() for file in model.path.iterdir()} == {
        file.name: file.read_bytes() for file in tiny.iterdir()
    }


def test_ready_folder_is_used_where_it_lies(tiny, cache):
    assert models.pull(str(tiny), cache).path == tiny.resolve()
    assert not cache.exists()


def test_folder_is_left_alone_and_converted_again_when_it_changes(source, cache):
    before = snapshot(source)
    first = models.pull(str(source), cache)
    assert snapshot(source) == before
    assert models.locate(str(source), cache) == first

    (source / "generation_config.json").write_text('{"suppress_tokens": [4321]}')
    assert models.locate(str(source), cache) is None
    second = models.pull(str(source), cache)

    assert second.commit != first.commit
    assert "4321" in (second.path / "config.json").read_text()
    assert models.installed(cache) == [second]


def test_folder_that_has_gone_is_unavailable(tmp_path, cache):
    assert models.locate(str(tmp_path / "gone"), cache) is None
    with pytest.raises(ModelUnavailable, match="does not exist"):
        models.pull(str(tmp_path / "gone"), cache)
