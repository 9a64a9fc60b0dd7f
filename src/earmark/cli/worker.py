"""`earmark worker`"""

import time
from contextlib import suppress

from earmark.cli.common import WorkersOption, open_app


def worker(workers: WorkersOption = None) -> None:
    """Work on every tenant's queued jobs until stopped, with the models on this machine."""
    from earmark.cli.logs import log_as_json
    from earmark.cli.progress import RunDisplay

    log_as_json()
    with open_app() as app:
        model = app.model_name()
        with RunDisplay() as display:
            room = app.prepare_model(model, display.pulling)
        pool = app.pool("worker", workers or room, app.what_runs_here, warm_model=model)
        with suppress(KeyboardInterrupt), pool:
            while True:
                time.sleep(3600)
