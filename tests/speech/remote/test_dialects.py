"""Each provider of the manual, against a mock that refuses what the real one is said to refuse."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from earmark.domain.engine import EngineRequest, Finished, Progress
from earmark.domain.options import FileLimits, Options
from earmark.launching import _endpoint
from earmark.settings import Provider
from earmark.speech.remote.calls import FailedCall, call, connect
from earmark.speech.remote.engine import RemoteEngine
from tests.support.commands import ROOT
from tests.support.providers import KEY, running_provider
from tests.support.voices import RATE, speak, write_wav

MANUAL = (ROOT / "docs" / "providers.md").read_text()
GLOSSARY = tuple(f"Conceição {number}" for number in range(140))
REFUSED = 400, {}, "{}"
VERBOSE = {"text": "Olá.", "language": "Portuguese", "segments": []}


def openai(request):
    form = {name: values[0].decode() for name, values in request.form.items() if name != "file"}
    model, reply = form["model"], {"text": "Olá."}
    if request.headers.get("Authorization") != f"Bearer {KEY}":
        return 401, {}, "{}"
    if model.startswith("whisper"):
        return 200, {}, json.dumps(VERBOSE)
    if form["response_format"] != "json" or "timestamp_granularities[]" in form:
        return REFUSED
    if ("language" if model == "gpt-transcribe" else "languages[]") in form:
        return REFUSED
    if model.endswith("diarize") and ("prompt" in form or "chunking_strategy" not in form):
        return REFUSED
    if model == "gpt-transcribe":
        return 200, {}, json.dumps(reply | {"languages": [{"code": "pt"}]})
    return 200, {}, json.dumps(reply | {"usage": {"type": "tokens", "total_tokens": 9}})


def azure(request):
    route = r"/openai/deployments/[\w-]+/audio/transcriptions\?api-version=[\w-]+"
    if not re.fullmatch(route, request.path):
        return 404, {}, "{}"
    if request.headers.get("api-key") != KEY or "Authorization" in request.headers:
        return 401, {}, "{}"
    return openai(replace(request, headers={"Authorization": f"Bearer {KEY}"}))


def groq(request):
    if request.path != "/openai/v1/audio/transcriptions":
        return 404, {}, "{}"
    return REFUSED if len(request.form.get("prompt", [b""])[0]) > 896 else openai(request)


@pytest.fixture
def provider():
    with running_provider() as provider:
        yield provider


def endpoint_at(provider, url):
    """Only the path and the query of `url` are kept: the host is always the mock."""
    path = re.fullmatch(r"https://[^/]+(/.*)", url)[1]
    return _endpoint(Provider(url=provider.url.removesuffix("/v1") + path, api_key=KEY))


def send(provider, rules, url, options):
    provider.script, endpoint = [rules], endpoint_at(provider, url)
    with connect(endpoint) as client:
        reply = call(client, endpoint, "key", b"RIFF", options)
    assert not isinstance(reply, FailedCall), reply
    return reply


@pytest.mark.parametrize("rules", [openai, azure, groq])
def test_the_manuals_examples_work(provider, rules):
    name = rules.__name__
    [url] = re.findall(rf'"{name}": +{{"url": "([^"]+)"', MANUAL)
    models = re.findall(rf"--provider {name} --model (\S+)", MANUAL)
    assert models
    for model in models:
        options = Options(model, language="pt", glossary=GLOSSARY, words=True)
        assert send(provider, rules, url, options).text == "Olá."


@pytest.mark.parametrize(
    ("model", "hints"),
    [
        ("gpt-transcribe", {"languages[]", "prompt"}),
        ("gpt-4o-transcribe", {"language", "prompt"}),
        ("gpt-4o-mini-transcribe-2025-12-15", {"language", "prompt"}),
        ("gpt-4o-transcribe-diarize", {"language", "chunking_strategy"}),
    ],
)
def test_a_newer_model_gets_only_the_fields_that_it_takes(provider, model, hints):
    options = Options(model, language="pt", glossary=GLOSSARY, words=True)
    send(provider, openai, "https://host/v1", options)

    form = provider.requests[0].form
    assert form.keys() == {"file", "model", "response_format", *hints}
    assert "prompt" not in hints or form["prompt"] == [", ".join(GLOSSARY).encode()]


@pytest.mark.parametrize("end", ["", "/", "/audio/transcriptions", "/audio/translations"])
def test_azures_address_may_be_pasted_whole(provider, end):
    url = f"https://host/openai/deployments/calls{end}?api-version=2024-10-21"
    assert send(provider, azure, url, Options("whisper")).language_code == "pt"


def test_a_prompt_is_cut_to_whole_terms_and_a_long_text_to_its_end(provider):
    for glossary in (GLOSSARY, ("Acme", "é" * 1500 + " the end")):
        send(provider, groq, "https://host/openai/v1", Options("whisper", glossary=glossary))

    terms, text = (request.form["prompt"][0].decode() for request in provider.requests)
    assert tuple(terms.split(", ")) == GLOSSARY[:56]
    assert re.fullmatch("Acme, é{441} the end", text)


@pytest.mark.slow
def test_a_model_without_times_gets_short_pieces_which_give_the_times(provider, tmp_path):
    speech = speak("Please send the invoice tomorrow.")
    path = write_wav(tmp_path / "a.wav", np.tile(np.pad(speech, (0, 4 * RATE - len(speech))), 10))
    provider.script = [openai] * 2
    engine = RemoteEngine("openai", endpoint_at(provider, "https://host/v1"))
    request = EngineRequest("job", path, Options("gpt-transcribe"), FileLimits(), None)

    steps = list(engine.transcribe(request))

    first, second = (s for step in steps if isinstance(step, Progress) for s in step.segments)
    assert first.start == 0 < first.end == second.start <= 30 < second.end == 40
    assert steps[-1] == Finished("pt", 40, None)
