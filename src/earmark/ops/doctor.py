"""Checking that this machine is ready to transcribe, without downloading anything."""

import shutil
import tempfile
import wave
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from earmark import models
from earmark.app import App
from earmark.domain.engine import (
    TRACKS,
    EngineRequest,
    Loaded,
    Progress,
    Request,
    SpeakersRequest,
    Step,
)
from earmark.domain.errors import EarmarkError
from earmark.domain.options import Options
from earmark.domain.transcript import Segment
from earmark.models import entities, hardware, speakers
from earmark.redaction.recognizer import Recognizer
from earmark.settings import Settings
from earmark.speech.whisper.cpu.native import library
from earmark.worker.messages import Failed

Verdict = Literal["ok", "note", "fail"]
_LOW_DISK_BYTES = 1e9


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    detail: str


def run_checks() -> list[Finding]:
    try:
        app = App(Settings())
    except EarmarkError as error:
        return [Finding("Set-up", "fail", error.message)]
    checks: dict[str, Callable[[App], tuple[Verdict, str]]] = {
        "Home": _home,
        "Database": _database,
        "Storage": _storage,
        "Broker": _broker,
        "Webhooks": check_secrets,
        "Decoders": _decoders,
        "Machine": _machine,
        "Kernels": _kernels,
        "Model": _model,
        "Speakers": _speakers,
        "Redaction": _redaction,
        "Search": _search,
        "Ask": _ask,
    }
    findings = []
    with app:
        for subject, check in checks.items():
            try:
                findings.append(Finding(subject, *check(app)))
            except (EarmarkError, OSError, ImportError) as error:
                findings.append(Finding(subject, "fail", str(error)))
    return findings


def _home(app: App) -> tuple[Verdict, str]:
    home = app.settings.home
    tempfile.TemporaryFile(dir=home).close()
    free = shutil.disk_usage(home).free
    return "ok" if free > _LOW_DISK_BYTES else "note", f"{home}, {free / 1e9:.1f} GB free"


def _database(app: App) -> tuple[Verdict, str]:
    tenants = app.store.tenants.all()
    queued, running = sum(t.queued for t in tenants), sum(t.running for t in tenants)
    kind = "SQLite" if app.is_embedded else "PostgreSQL"
    return "ok", f"{kind}, {queued} jobs queued, {running} running"


def _storage(app: App) -> tuple[Verdict, str]:
    storage = app.recordings.storage
    storage.check()
    return "ok", f"{storage.location} takes files"


def _broker(app: App) -> tuple[Verdict, str]:
    if app.broker is None:
        return "ok", "none; workers of other processes find jobs by polling"
    rabbit = app.broker.rabbit
    with rabbit.session() as session:
        consumers = session.survey()[rabbit.work]["consumers"]
        session.signal(None)  # Only publishing fails when the broker lacks disk or memory.
    return "ok", f"RabbitMQ at {rabbit.address}, {consumers} workers listening"


def check_secrets(app: App) -> tuple[Verdict, str]:
    secrets, file = app.store.webhooks.count_secrets(), app.store.webhooks.keyring.file
    if secrets.unreadable:
        place = f"{file} or EARMARK_SECRET_KEY" if file else "EARMARK_SECRET_KEY"
        return "fail", (
            f"The key to {secrets.unreadable} of the stored secrets is missing or wrong. "
            f"Their webhooks and single sign-on wait until it is in {place}."
        )
    if secrets.in_clear:
        return "note", "Stored secrets are in clear. Set EARMARK_SECRET_KEY on every machine."
    return "ok", f"{secrets.encrypted} secrets, all encrypted" if secrets.encrypted else "none"


def _decoders(app: App) -> tuple[Verdict, str]:
    import av

    return "ok", f"FFmpeg {av.ffmpeg_version_info} in PyAV {version('av')}"


def _machine(app: App) -> tuple[Verdict, str]:
    advice = hardware.check_device(app.settings.device)
    gpu = "a CUDA device" if hardware.has_cuda_device() else "no CUDA device"
    memory = hardware.usable_memory() / 1e9
    found = f"{hardware.usable_cores()} usable cores, {memory:.1f} GB of memory, {gpu}"
    return ("note", f"{found}. {advice}") if advice else ("ok", found)


def _kernels(app: App) -> tuple[Verdict, str]:
    if build := library.installed_build():
        return "ok", f"On this CPU Whisper runs on earmark's own {build.name} kernels"
    if not library.suitable_builds():
        return "ok", "On this CPU Whisper runs on ONNX Runtime"
    return "note", (
        "earmark's kernels are not compiled for this system, so Whisper runs on ONNX Runtime, "
        "which is slower. Install a C compiler, and then install earmark again with "
        "--no-cache-dir."
    )


def _model(app: App) -> tuple[Verdict, str]:
    name = app.model_name(settle=False)
    if models.locate(name, app.settings.models) is None:
        return "note", f"{name} is not here yet. The first run or `earmark models pull` fetches it."
    step = _try_out(app, lambda audio: EngineRequest("doctor", audio, Options(name)))
    if isinstance(step, Failed):
        return "fail", f"{name}: {_reason(step)}"
    assert isinstance(step, Loaded)
    return "ok", f"{name} loads on {step.runtime['device']} in {step.runtime['precision']}"


def _speakers(app: App) -> tuple[Verdict, str]:
    if speakers.locate(app.settings.models) is None:
        return "note", "Its models are not here yet. `earmark models pull speakers` fetches them."

    def request(audio: Path) -> SpeakersRequest:
        mono = {TRACKS: [{"channel": None, "weights": [1.0]}]}
        source = EngineRequest("doctor", audio, Options("none", diarize=True), resume=mono)
        return SpeakersRequest(source, (Segment(0, 1, "Hello."),))

    step = _try_out(app, request)
    return ("fail", _reason(step)) if isinstance(step, Failed) else ("ok", speakers.DESCRIPTION)


def _redaction(app: App) -> tuple[Verdict, str]:
    if (entry := entities.locate(app.settings.models)) is None:
        return "note", "Its model is not here yet. `earmark models pull entities` fetches it."
    Recognizer(entry).entities("Hello.")
    return "ok", entities.DESCRIPTION


def _try_out(app: App, request_for: Callable[[Path], Request]) -> Step | Failed:
    """Send a second of silence to the engine's process, and return the first result or failure."""
    with tempfile.TemporaryDirectory() as folder, closing(app.inference()) as inference:
        inference.prepare(threads=1)
        inference.begin(request_for(_silence(Path(folder, "silence.wav"))))
        while isinstance(step := inference.receive(pulse=lambda: None), Progress):
            inference.next_step()
        return step


def _reason(failed: Failed) -> str:
    return failed.trace.strip().rpartition("\n")[2] or failed.failure.message


def _search(app: App) -> tuple[Verdict, str]:
    if not app.store.vectors.available():
        return "note", "By words only: this PostgreSQL has no pgvector that earmark may use."
    if app.embedder() is None:
        return "note", "By words only, until `earmark models pull` or a service fetches its model."
    return "ok", "by words and by meaning"


def _ask(app: App) -> tuple[Verdict, str]:
    if not (names := app.settings.ask_models):
        return "note", "It quotes lines without short answers, since its models are turned off."
    if (reader := app.reader()) is None:
        return "note", "No short answers until `earmark models pull ask` fetches its models."
    reader.relevance("Who is calling?", "Hello.")
    reader.read("Who is calling?", "Hello.", [(0, 6)])
    return "ok", " and ".join(names.values())


def _silence(path: Path) -> Path:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(32_000))
    return path
