"""Wake-ups across machines."""

from collections import deque
from collections.abc import Iterable
from datetime import timedelta

from earmark.broker.consumer import Consumer
from earmark.broker.link import Link
from earmark.broker.local import Listener, LocalWakeups
from earmark.broker.rabbit import MAX_SIGNALS, Rabbit, Session


class RabbitWakeups(LocalWakeups):
    """Signals are published by another thread, so a slow or failed broker blocks no caller."""

    def __init__(self, rabbit: Rabbit) -> None:
        super().__init__()
        self.rabbit = rabbit
        self._unsent: deque[tuple[str | None, timedelta | None]] = deque(maxlen=MAX_SIGNALS)
        # Not a consumer's connection: a broker that blocks a publisher also ignores its acks.
        self._link = Link(rabbit, "publisher", self._send)

    def connect(self) -> None:
        """Begin to connect now, and not at the first signal."""
        self._link.start()

    def listen(self, *, to_all: bool = True) -> Listener:
        if not to_all:
            return super().listen()
        self._listeners.append(consumer := Consumer(self.rabbit))
        return consumer

    def signal(self, *jobs: str) -> None:
        self.wake_own()
        self._publish(jobs or [None])

    def signal_later(self, job: str, delay: timedelta) -> None:
        self._publish([job], delay)

    def close(self) -> None:
        self._link.close()

    def _publish(self, jobs: Iterable[str | None], delay: timedelta | None = None) -> None:
        self._unsent.extend([(job, delay) for job in jobs])
        self._link.start()
        self._link.nudge()

    def _send(self, session: Session) -> None:
        while self._unsent:
            signal = self._unsent.popleft()
            try:
                session.signal(*signal)
            except Exception:
                self._unsent.appendleft(signal)
                raise
