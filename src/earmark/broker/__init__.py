"""Wake-ups. One means only "look for work", so it may be lost, repeated or late."""

import threading


class LocalWakeups:
    """Wakes the workers of this process. Those of other processes find the job by polling."""

    def __init__(self) -> None:
        self._listeners: list[threading.Event] = []

    def listen(self) -> threading.Event:
        """An event of the listener's own. Clear it before looking, and no signal is missed."""
        self._listeners.append(listener := threading.Event())
        return listener

    def signal(self) -> None:
        for listener in self._listeners:
            listener.set()
