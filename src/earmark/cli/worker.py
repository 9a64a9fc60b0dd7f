"""`earmark worker`"""

import logging
import time
from contextlib import ExitStack, suppress

from earmark.cli.common import WorkersOption, open_app, starting

log = logging.getLogger(__name__)


def worker(workers: WorkersOption = None) -> None:
    """Work on every tenant's queued jobs until stopped, with the models on this machine."""
    from earmark.cli.logs import log_as_json, showing_pulls

    log_as_json()
    with open_app() as app, suppress(KeyboardInterrupt), ExitStack() as running:
        with starting(), showing_pulls() as on_progress:
            running.enter_context(app.background("worker", workers, on_progress))
        running.callback(log.info, "draining")
        log.info("working")
        while True:
            time.sleep(3600)
