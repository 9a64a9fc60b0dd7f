"""The inference process. It takes one step of a request for each message from its worker."""

import os
import pickle
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, BinaryIO

from earmark.domain.children import lower_priority, take_pipes
from earmark.domain.engine import EngineRequest, Pipeline, SpeakersRequest, Step
from earmark.domain.imports import importing
from earmark.worker.messages import FORGET, Failed


def main(niceness: int) -> None:
    lower_priority(niceness)
    # A service manager signals every process at once. The worker alone decides when this one ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    requests, replies = take_pipes()
    inbox: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    spec, threads = inbox.get()

    @cache
    def engine() -> Pipeline:
        with importing():
            factory = pkgutil.resolve_name(spec.factory)
        made: Pipeline = factory(threads=threads, **spec.arguments)
        return made

    if spec.warm_model:
        with suppress(Exception):  # The first request meets the same error, and reports it.
            engine().load(spec.warm_model)

    steps: Iterator[Step] = iter(())
    while True:
        message = inbox.get()
        reply: Step | Failed | None
        if message == FORGET:
            # An idle worker would keep the job's voices, and hold open audio that may be erased.
            steps, reply = iter(()), None
            continue
        try:
            if isinstance(message, EngineRequest):
                steps = engine().transcribe(message)
            elif isinstance(message, SpeakersRequest):
                steps = engine().find_speakers(message)
            reply = next(steps)
        except Exception as error:
            reply = Failed.of(error)
        try:
            replies.write(pickle.dumps(reply))
            replies.flush()
        except OSError:
            os._exit(0)


def _listen(requests: BinaryIO, inbox: SimpleQueue[Any]) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        # The pipe closes however the worker ends, so this process never outlives it.
        os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
