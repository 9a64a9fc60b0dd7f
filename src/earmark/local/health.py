"""A container's health check, for a worker has no port to ask.

The broker is left out: without it, work goes on by polling.
"""

from earmark.app import App
from earmark.domain.errors import Unavailable
from earmark.worker.presence import Presence

_SERVICES = ("worker.", "serve.")


class _Visitor(Presence):
    def living(self) -> list[str]:
        return [path.stem for path in self._others() if not self._is_dead(path)]


def require_health(app: App) -> None:
    living = _Visitor(app.settings.home / "processes", "health").living()
    if not any(name.startswith(_SERVICES) for name in living):
        raise Unavailable("Neither `earmark worker` nor `earmark serve` runs in this home.")
    app.store.installation.stored_default_model()
    if not app.recordings.storage.is_reachable():
        raise Unavailable("The storage of recordings cannot be reached.")
