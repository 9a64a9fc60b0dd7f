"""The real command line, with the counting engine, a checkpoint at every step, and a way to die.

TEST_ENGINE holds the engine's arguments. TEST_KILL, such as "before Leases.complete", names the
store call at which this process kills itself.
"""

import json
import os
import signal
from contextlib import nullcontext
from functools import partial

import earmark.app
import earmark.db
import earmark.launching
from earmark.cli import main
from tests.support import engines


def die_at(when, call):
    part, method = call.split(".")
    original = getattr(getattr(earmark.db, part), method)

    def fatal(*arguments, **options):
        if when == "after":
            original(*arguments, **options)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(getattr(earmark.db, part), method, fatal)
    if when == "after":  # Or the upkeep thread might publish in the instant between.
        earmark.db.Outbox.publish = lambda *_: 0


if __name__ == "__main__":
    engine = engines.spec(**json.loads(os.environ.get("TEST_ENGINE", "{}")))
    earmark.app.App = partial(earmark.app.App, engine=engine)
    earmark.launching.head_start = lambda *_: nullcontext([])  # It would load Whisper.
    earmark.app.Context = partial(earmark.app.Context, checkpoint_seconds=0)
    if kill := os.environ.get("TEST_KILL"):
        die_at(*kill.split())
    main()
