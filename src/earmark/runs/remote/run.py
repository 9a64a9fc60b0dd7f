"""The entry to a run against a server."""

from collections.abc import Sequence
from pathlib import Path

from earmark.app import App
from earmark.client.connection import Json
from earmark.client.server import Server
from earmark.runs.destination import Destination, own_folders
from earmark.runs.inputs import find_inputs
from earmark.runs.lists.listing import LIST_SUFFIXES, Call, read_listing
from earmark.runs.lists.times import Calendar
from earmark.runs.remote.batch import RemoteRun
from earmark.runs.remote.receipts import Receipts
from earmark.runs.reporting import Reporter
from earmark.runs.results import Observer


def run(
    app: App,
    server: Server,
    paths: Sequence[Path],
    destination: Destination,
    options: Json,
    calendar: Calendar,
    observer: Observer,
) -> None:
    """Of this machine's `app`, only the home is used: for receipts, and who owns which output."""
    lists = [path for path in paths if path.suffix.lower() in LIST_SUFFIXES and not path.is_dir()]
    calls = [call for path in lists for call in read_listing(path, calendar, observer.noted)]
    receipts = Receipts(app.settings.home / "receipts", server.revision_of(options["profile"]))
    found = find_inputs([path for path in paths if path not in lists], own_folders(app))
    listed = {call.input.path.resolve() for call in calls}
    calls += [Call(item) for item in found.inputs if item.path.resolve() not in listed]
    observer.found(len(calls), found.passed_over)
    if calls:
        folder = destination.open(app, [call.input for call in calls])
        reporter = Reporter(folder, options.get("speakers", ()), observer)
        RemoteRun(server, options, receipts, reporter).run(calls)
