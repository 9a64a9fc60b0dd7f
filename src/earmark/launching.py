"""Starting inference processes. It needs no database, so a command can begin with it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from earmark import models
from earmark.domain.providers import Endpoint
from earmark.models import hardware
from earmark.settings import Provider, Settings
from earmark.worker.cores import Cores
from earmark.worker.inference import InferenceProcess
from earmark.worker.messages import EngineSpec

_ENGINES = "earmark.speech.engines:Engines"
_WORKER_OVERHEAD_BYTES = 600_000_000


def engine_spec(settings: Settings, warm_model: str | None) -> EngineSpec:
    arguments = {
        "models_dir": settings.models,
        "device": settings.device,
        "providers": {name: _endpoint(found) for name, found in settings.providers.items()},
    }
    return EngineSpec(_ENGINES, arguments, warm_model)


def room_for(model: models.LocalModel, device: str) -> int:
    """Return how many workers this machine should run with the model."""
    if device != "cpu" and hardware.has_cuda():
        return 1
    fit = int(0.8 * hardware.usable_memory()) // (_WORKER_OVERHEAD_BYTES + model.bytes)
    return max(1, min(hardware.usable_cores(), fit))


@contextmanager
def head_start(
    settings: Settings, paths: Sequence[Path], model: str | None, workers: int | None
) -> Iterator[list[InferenceProcess]]:
    """Start the processes that a run will probably need, to load the model while it sets up.

    The profile and the inputs are not known yet. A wrong guess costs only work on idle cores,
    since a pool replaces the processes that do not suit it. Those left in the list are ended.
    """
    started: list[InferenceProcess] = []
    cores = hardware.usable_cores()
    try:
        with suppress(Exception):  # If it matters, the run meets the same error and reports it.
            name = model or settings.model or models.default_model(settings.device)
            if cores > 1 and (found := models.locate(name, settings.models)):
                spec = engine_spec(settings, models.canonical_name(name))
                count = _count_files(paths, workers or room_for(found, settings.device))
                for _ in range(count):
                    started.append(InferenceProcess(spec, settings.stall_seconds))
                    started[-1].prepare(Cores(cores, count).even_share)
        yield started
    finally:
        for process in started:
            process.close()


def _count_files(paths: Sequence[Path], most: int) -> int:
    """Count the paths, and for a folder its entries, up to `most`."""
    count = 0
    for path in paths[:most]:
        if path.is_dir():
            with os.scandir(path) as entries:
                count += len(list(islice(entries, most)))
        else:
            count += path.exists()
    return min(count, most)


def _endpoint(provider: Provider) -> Endpoint:
    return Endpoint(
        url=str(provider.url),
        api_key=provider.api_key.get_secret_value().strip() if provider.api_key else None,
        max_bytes=int(provider.max_file_size),
        timeout_seconds=provider.timeout_seconds,
        response_format=provider.response_format,
    )
