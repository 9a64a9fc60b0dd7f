import pytest

from earmark.domain.jobs import Details
from earmark.domain.options import FileLimits, Options
from earmark.jobs.recordings import Recordings
from earmark.storage import FolderStorage
from earmark.worker.context import Context
from earmark.worker.cores import Cores
from tests.support.engines import write_recording


@pytest.fixture
def context(store, clock, tmp_path):
    recordings = Recordings(FolderStorage(tmp_path / "recordings"), FileLimits(), store.objects)
    return Context(store, recordings, Cores(1, 1), monotonic=lambda: clock().timestamp())


@pytest.fixture
def submit(context, tmp_path):
    def submit(seconds=5, name="call.wav", tenant="acme", take="link", **options):
        context.store.tenants.ensure(tenant)
        path = write_recording(tmp_path / name, seconds)
        recording = getattr(context.recordings, take)(tenant, path)
        chosen = Options("tiny", **options)
        return context.store.intake.accept(recording, chosen, Details(name)).job.id

    return submit
