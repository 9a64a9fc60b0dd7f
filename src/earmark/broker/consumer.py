"""One worker's share of the work queue.

A delivery leads to one claim, and is acknowledged when that attempt has settled or nothing was
claimable. Its body is never read: the database chooses the job.
"""

import threading
from dataclasses import dataclass

from pika.exceptions import ConsumerCancelled
from pika.spec import Basic

from earmark.broker.link import Link
from earmark.broker.local import Listener
from earmark.broker.rabbit import Rabbit, Session


@dataclass
class _Delivery:
    tag: int
    taken: bool = False
    settled: bool = False


class Consumer(Listener):
    """The worker's calls only record its state. The link's thread talks to the broker."""

    def __init__(self, rabbit: Rabbit) -> None:
        super().__init__()
        self._link = Link(rabbit, "consumer", self._step)
        self._lock = threading.Lock()
        self._is_free = False
        self._held: _Delivery | None = None
        self._session: Session | None = None
        self._subscription: str | None = None

    def ready(self) -> None:
        super().ready()
        self._link.start()
        self._note(is_free=True, taken=True)

    def busy(self) -> None:
        # One that came during the claim counts too, or a backlog's signals would never be used up.
        self._note(is_free=False, taken=True)

    def decline(self) -> None:
        self._note(is_free=False, taken=False)

    def settled(self) -> None:
        with self._lock:
            if self._held and self._held.taken:
                self._held.settled = True
            self._is_free = True
        self._link.nudge()

    def close(self) -> None:
        self.decline()
        self._link.close()

    def _note(self, *, is_free: bool, taken: bool) -> None:
        with self._lock:
            has_changed, self._is_free = is_free != self._is_free, is_free
            if self._held:
                self._held.taken = taken
        if has_changed or not taken:
            self._link.nudge()

    def _step(self, session: Session) -> None:
        channel = session.channel
        with self._lock:
            if session is not self._session:  # The broker requeued the old delivery.
                self._session, self._subscription, self._held = session, None, None
            held, is_free = self._held, self._is_free
            is_in_use = held is not None and not held.settled and (held.taken or is_free)
            if not is_in_use:
                self._held = None
        if self._subscription and self._subscription not in channel.consumer_tags:
            raise ConsumerCancelled("The work queue was deleted.")
        # A worker that found its job by polling would otherwise hold an idle worker's signal.
        if self._subscription and not is_free and not is_in_use:
            channel.basic_cancel(self._subscription)
            self._subscription = None
        if held and held.settled and not is_in_use:
            channel.basic_ack(held.tag)
        elif held and not is_in_use:
            channel.basic_reject(held.tag, requeue=True)
        if is_free and not self._subscription:
            self._subscription = channel.basic_consume(session.rabbit.work, self._receive)

    def _receive(self, _channel: object, method: Basic.Deliver, *_message: object) -> None:
        assert method.delivery_tag is not None
        with self._lock:
            self._held = _Delivery(method.delivery_tag)
        self.wake()
