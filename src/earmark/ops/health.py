"""A container's health check, which is a command because a worker has no HTTP port.

The broker and storage are left out: a worker waits for them, and a restart would cure neither.
"""

from earmark.app import App
from earmark.domain.errors import Unavailable
from earmark.worker.presence import Presence

_SERVICES = ("worker.", "serve.")


class _ProcessList(Presence):
    def living(self) -> list[str]:
        return [path.stem for path in self._others() if not self._is_dead(path)]


def require_health(app: App) -> None:
    living = _ProcessList(app.settings.home / "processes", "health").living()
    services = {name for name in living if name.startswith(_SERVICES)}
    if not services:
        raise Unavailable("Neither `earmark worker` nor `earmark serve` runs in this home.")
    if not services <= {process.name for process in app.store.overview.snapshot().processes}:
        raise Unavailable("The service has stopped reporting to the database.")
