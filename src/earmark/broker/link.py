"""A broker connection with its own thread, so that no other thread blocks on the broker."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from pika.exceptions import ChannelClosed, ConnectionWrongStateError

from earmark.broker.rabbit import Rabbit, Session
from earmark.domain.errors import Unavailable

log = logging.getLogger(__name__)

_STEP_SECONDS = 1.0
_RECONNECT_SECONDS = 1.0
_CLOSE_SECONDS = 1.0


class Link:
    """Calls `step` on connecting, after each `nudge` and about once a second."""

    def __init__(self, rabbit: Rabbit, purpose: str, step: Callable[[Session], None]) -> None:
        self._rabbit, self._purpose, self._step = rabbit, purpose, step
        self._session: Session | None = None
        self._closing = threading.Event()
        self._starting = threading.Lock()
        self._thread = threading.Thread(target=self._run, name=f"broker-{purpose}", daemon=True)
        self._in_trouble = False

    @property
    def is_up(self) -> bool:
        return self._session is not None

    def start(self) -> None:
        with self._starting:
            if self._thread.ident is None:
                self._thread.start()

    def nudge(self) -> None:
        if session := self._session:
            with suppress(ConnectionWrongStateError):
                session.channel.connection.add_callback_threadsafe(lambda: None)

    def close(self) -> None:
        """Run one last step and disconnect, waiting at most a second."""
        self._closing.set()
        self.nudge()
        if self._thread.ident is not None:
            self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        while True:
            try:
                with self._rabbit.session() as session:
                    return self._serve(session)
            except Unavailable as error:
                if not self._in_trouble:
                    about = {"link": self._purpose, "code": error.code, "error": error.message}
                    log.warning("going on without the broker", extra=about)
                self._in_trouble = True
            except Exception:
                log.exception("the broker's link failed", extra={"link": self._purpose})
            if self._closing.wait(_RECONNECT_SECONDS):
                return None

    def _serve(self, session: Session) -> None:
        self._session = session
        try:
            while True:
                is_last = self._closing.is_set()
                self._step(session)
                if is_last:
                    return
                if self._in_trouble:
                    log.info("the broker is back", extra={"link": self._purpose})
                    self._in_trouble = False
                # This is also what sends heartbeats, however long a job takes.
                session.channel.connection.process_data_events(_STEP_SECONDS)
                if not session.channel.is_open:  # As after `consumer_timeout`.
                    raise ChannelClosed(0, "The broker closed the channel.")
        finally:
            self._session = None
