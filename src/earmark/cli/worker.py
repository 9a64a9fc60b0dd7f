"""`earmark worker`"""

import time
from contextlib import ExitStack, suppress

from earmark.cli.common import WorkersOption, open_app


def worker(workers: WorkersOption = None) -> None:
    """Work on every tenant's queued jobs until stopped, with the models on this machine."""
    from earmark.cli.logs import log_as_json
    from earmark.cli.progress import RunDisplay

    log_as_json()
    with open_app() as app, suppress(KeyboardInterrupt), ExitStack() as running:
        with RunDisplay() as display:
            running.enter_context(app.background("worker", workers, display.pulling))
        while True:
            time.sleep(3600)
