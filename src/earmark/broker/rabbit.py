"""RabbitMQ: its address, earmark's queues, and the operations on one connection."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import pika
from pika.adapters.blocking_connection import BlockingChannel
from pika.adapters.utils.connection_workflow import AMQPConnectorException
from pika.exceptions import AMQPError

from earmark.domain.errors import InvalidRequest, Unavailable
from earmark.domain.leases import RETRY_DELAYS

# pika reports every failure in several records, and then raises it. We report it once.
logging.getLogger("pika").setLevel(logging.CRITICAL)

# One signal makes a worker look until nothing is left, so a longer queue would wake nobody more.
MAX_SIGNALS = 1000
MAX_DEAD_LETTERS = 100_000

_DEFAULTS = {
    "heartbeat": "10",
    "socket_timeout": "3",
    "stack_timeout": "5",
    # A broker short of disk or memory stops reading from publishers, for as long as that lasts.
    "blocked_connection_timeout": "5",
}
_ERRORS = (AMQPError, AMQPConnectorException, OSError)
_BAD_URL = (
    "EARMARK_BROKER_URL must be amqp://USER:PASSWORD@HOST:PORT/VHOST or amqps://..., "
    "with an optional ?prefix=NAME of letters, digits, - and _."
)


class Rabbit:
    """A broker's address and queue names. Creating one does not connect."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            options = _DEFAULTS | dict(parse_qsl(parts.query, keep_blank_values=True))
            prefix = options.pop("prefix", "earmark")
            self._parameters = pika.URLParameters(parts._replace(query=urlencode(options)).geturl())
        except (ValueError, TypeError, SyntaxError, LookupError):
            raise InvalidRequest(_BAD_URL) from None  # The cause may quote the password.
        except OSError as error:
            message = f"EARMARK_BROKER_URL names a TLS file that cannot be used: {error.strerror}."
            raise InvalidRequest(message) from None
        is_amqp = parts.scheme in ("amqp", "amqps") and parts.hostname
        if not is_amqp or not re.fullmatch(r"[\w-]{1,100}", prefix, re.ASCII):
            raise InvalidRequest(_BAD_URL)
        self.address = f"{self._parameters.host}:{self._parameters.port}"
        self.work, self.dead = f"{prefix}.work", f"{prefix}.dead"
        # A queue for each delay: a message's own time to live counts only at the head of a queue.
        self.retries = {delay: f"{prefix}.retry.{delay.seconds}s" for delay in RETRY_DELAYS}

    @property
    def queues(self) -> dict[str, dict[str, Any]]:
        """Each queue's name and arguments."""
        return {
            self.work: {"x-max-length": MAX_SIGNALS},
            **{name: self._delaying(delay) for delay, name in self.retries.items()},
            self.dead: {"x-max-length": MAX_DEAD_LETTERS},
        }

    def _delaying(self, delay: timedelta) -> dict[str, Any]:
        return {
            "x-message-ttl": delay // timedelta(milliseconds=1),
            "x-dead-letter-exchange": "",
            "x-dead-letter-routing-key": self.work,
        }

    @contextmanager
    def session(self) -> Iterator["Session"]:
        """Connect and declare the queues. Any trouble with the broker is `Unavailable`."""
        try:
            connection = pika.BlockingConnection(self._parameters)
            try:
                session = Session(self, connection.channel())
                session.survey()
                yield session
            finally:
                with suppress(*_ERRORS):
                    connection.close()
        except _ERRORS as error:
            raise Unavailable(
                f"The broker at {self.address} cannot be used: {_reason(error)}",
                code="broker_unavailable",
            ) from error


class Session:
    """One connection, for one thread."""

    def __init__(self, rabbit: Rabbit, channel: BlockingChannel) -> None:
        self.rabbit, self.channel = rabbit, channel
        channel.confirm_delivery()
        channel.basic_qos(prefetch_count=1)

    def survey(self) -> dict[str, dict[str, int]]:
        """Declare any queue that is missing, and count each one's ready messages and consumers."""
        counts = {}
        for name, arguments in self.rabbit.queues.items():
            # Classic, whatever the server's default: a quorum queue drops a message after twenty
            # deliveries, and each look at the dead letters is one.
            classic = arguments | {"x-queue-type": "classic"}
            found = self.channel.queue_declare(name, durable=True, arguments=classic).method
            messages, consumers = found.message_count or 0, found.consumer_count or 0
            counts[name] = {"messages": messages, "consumers": consumers}
        return counts

    def signal(self, job: str | None, delay: timedelta | None = None) -> None:
        self._publish(self.rabbit.retries[delay] if delay else self.rabbit.work, {"job": job})

    def park(self, event: str, letter: Mapping[str, object]) -> None:
        self._publish(self.rabbit.dead, letter, event)

    def dead_letters(self, limit: int) -> list[dict[str, Any]]:
        """Read the oldest dead letters, unacknowledged, so they return when the session ends."""
        letters = []
        for _ in range(limit):
            _, _, body = self.channel.basic_get(self.rabbit.dead)
            if body is None:
                break
            with suppress(ValueError):  # Anyone may write to a queue.
                if isinstance(letter := json.loads(body), dict):
                    letters.append(letter)
        return letters

    def _publish(self, queue: str, body: Mapping[str, object], id: str | None = None) -> None:
        """Publish a message, and wait for the broker to confirm it."""
        properties = pika.BasicProperties(
            content_type="application/json",
            delivery_mode=pika.DeliveryMode.Persistent,
            message_id=id,
        )
        # Unless it is mandatory, a message for a missing queue is confirmed too.
        self.channel.basic_publish("", queue, json.dumps(body).encode(), properties, mandatory=True)


def _reason(error: BaseException) -> str:
    """Find the cause's text inside pika's wrapper exceptions, most of which have none."""
    for inner in (getattr(error, "exception", None), *error.args):
        if isinstance(inner, BaseException):
            return _reason(inner)
    return str(error) or type(error).__name__
