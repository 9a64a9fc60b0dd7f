"""Wake-ups. One means only "look for work", so it may be lost, repeated or late."""

from typing import TYPE_CHECKING

from earmark.broker.local import Listener, LocalWakeups
from earmark.domain.errors import InvalidRequest

if TYPE_CHECKING:
    from earmark.broker.wakeups import RabbitWakeups

__all__ = ["Listener", "LocalWakeups", "open_broker"]


def open_broker(url: str) -> "RabbitWakeups":
    """Checks the URL, and connects to nothing yet."""
    try:
        from earmark.broker.rabbit import Rabbit
        from earmark.broker.wakeups import RabbitWakeups
    except ModuleNotFoundError as error:
        raise InvalidRequest("RabbitMQ needs earmark's extra `cluster`.") from error
    return RabbitWakeups(Rabbit(url))
