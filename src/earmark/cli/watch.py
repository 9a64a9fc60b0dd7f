"""`earmark watch`"""

import dataclasses
import inspect
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from earmark.cli.common import open_app, say
from earmark.cli.submit import submit
from earmark.cli.transcribe import transcribe
from earmark.domain.errors import InvalidRequest

if TYPE_CHECKING:
    from earmark.accounts.profiles import Choices
    from earmark.app import App
    from earmark.runs.feed.source import Source

_HERE, _THERE = (inspect.signature(command).parameters for command in (transcribe, submit))


def _with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `transcribe` and `submit` that it does not declare itself."""
    own = inspect.signature(command).parameters
    every = {**own, **_HERE, **_THERE} | {**_HERE} | {**own}
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in every.items()
        if name not in ("context", "paths", "options")
    ]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


def _seconds(help: str, least: int = 0) -> Any:
    return typer.Option(metavar="SECONDS", min=least, help=help)


@_with_run_options
def watch(
    place: Annotated[
        str, typer.Argument(metavar="FOLDER|s3://BUCKET/PREFIX", help="Where recordings appear.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Where the transcripts go. Default: no files."),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL", envvar="EARMARK_SERVER", help="Send calls there. Default: work here."
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Take what is whole, and exit.")] = False,
    interval: Annotated[int, _seconds("Between polls.", least=1)] = 10,
    settle: Annotated[int, _seconds("How long a file must stay the same.")] = 20,
    wait: Annotated[int, _seconds("How long to wait for a leg, a row or a sidecar.")] = 300,
    hold: Annotated[int, _seconds("How long to wait for an unfinished header.")] = 3600,
    patience: Annotated[int, _seconds("How long to repeat a request. --once then ends.")] = 300,
    **options: Any,
) -> None:
    """Transcribe each recording that appears in a folder or a bucket, here or on a server."""
    from earmark.cli.logs import log_plainly
    from earmark.cli.summary import WatchLog
    from earmark.client.commands import CommandClient
    from earmark.client.connection import checked_url
    from earmark.domain.tenants import LOCAL_TENANT
    from earmark.exports import DEFAULT_FORMATS
    from earmark.jobs.options import listed, resolve_speakers
    from earmark.runs.feed.feed import Feed
    from earmark.runs.feed.notes import Notes
    from earmark.runs.feed.outlets import Here, Outlet, ToServer
    from earmark.runs.feed.planning import Timing
    from earmark.runs.feed.taking import Setup
    from earmark.runs.finding import Reading
    from earmark.runs.local.run import Request
    from earmark.runs.outputs import AUDIO_FORMAT, Destination

    log_plainly()
    _check_options(options, server)
    about_files = [options[name] for name in inspect.signature(Reading.checked).parameters]
    reading, choices = Reading.checked(*about_files), _choices(options)
    destination = Destination.checked(out, ",".join(options["formats"] or DEFAULT_FORMATS))
    speakers = resolve_speakers(listed(options["speakers"]))
    tenant, readmit, url = options["tenant"], options["readmit"], server and checked_url(server)

    def how_to_replay(job: str) -> str:
        for_tenant = "" if tenant == LOCAL_TENANT else f" --tenant {tenant}"
        return (
            f"POST {url}/v1/jobs/{job}/replay" if url else f"earmark jobs replay {job}{for_tenant}"
        )

    with ExitStack() as held:
        app = held.enter_context(open_app())
        source = _source(app, place, out)
        if out and AUDIO_FORMAT in destination.formats and str(out.resolve()) == source.location:
            raise InvalidRequest(
                "An MP3 in the watched folder would be a new call. Choose another --out."
            )
        log = WatchLog(how_to_replay, options["as_json"], source.spell)
        notes = Notes(log.noted)
        outlet: Outlet
        if url:
            client = CommandClient(url, options["key"], patience, notes.waiting)
            given = {name: options[name] for name in ("priority", "profile")}
            given["speakers"] = speakers or None
            fields = choices.given() | {"readmit": readmit}
            fields |= {name: value for name, value in given.items() if value is not None}
            outlet = ToServer(app, held.enter_context(client), fields, reading.raw_format)
        else:
            if options["profile"] not in (None, app.profiles.default(tenant).name):
                raise InvalidRequest("--profile needs --server or EARMARK_SERVER.")
            request = Request(tenant, choices, speakers, options["workers"], reading, readmit)
            outlet = Here(app, request)
        timing = Timing(interval, settle, wait, hold)
        setup = Setup(source, outlet, reading, destination, speakers, timing, once)
        target = (url, options["key"].strip()) if url else (app.settings.database_url, tenant)
        limits = app.settings.limits, app.settings.archive_limits
        feed = Feed(app, setup, target, (about_files, readmit, limits), log, notes)
        if not once:
            say(f"Watching {source.location}. Stop with Ctrl-C.")
        status = 130 if once else 0
        with suppress(KeyboardInterrupt), feed:
            feed.run()
            status = int(log.has_failures or notes.has_faults)
        log.sum_up(feed.waiting if once else 0)
    raise typer.Exit(status)


def _check_options(options: dict[str, Any], server: str | None) -> None:
    """Refuse an option that would do nothing. The key is let be, as it may be a variable's.

    The profile is checked later, since a run on this machine may name the tenant's default.
    """
    used, unused = (_THERE, _HERE) if server else (_HERE, _THERE)
    for name in sorted((options.keys() & unused.keys()) - used.keys() - {"key", "profile"}):
        if options[name] != unused[name].default:
            needs = "is for work on this machine, and not for" if server else "needs"
            raise InvalidRequest(f"--{name} {needs} --server or EARMARK_SERVER.")
    if options["key"] and not server and not os.environ.get("EARMARK_API_KEY"):
        raise InvalidRequest("--key needs --server or EARMARK_SERVER.")


def _choices(options: dict[str, Any]) -> "Choices":
    from earmark.accounts.profiles import Choices
    from earmark.jobs.options import kinds_given, listed

    given = {field.name: options.get(field.name) for field in dataclasses.fields(Choices)}
    given["channels"] = options["channels"] and options["channels"].strip().lower()
    given["glossary"] = listed(options["glossary"] or "")
    given["redact"] = kinds_given(options["redact"])
    # False only means that no masking is asked for. It never turns off the profile's.
    return Choices(**given | {n: given[n] or None for n in ("model", "glossary", "mask_cards")})


def _source(app: "App", place: str, out: Path | None) -> "Source":
    if place.startswith("s3://"):
        from earmark.runs.feed.bucket import Bucket

        return Bucket(place, app.settings.home)
    from earmark.runs.feed.folder import Folder

    if not place:  # As from a variable that is not set. It would mean the working directory.
        raise InvalidRequest("Name a folder, or s3://BUCKET/PREFIX.")
    own = [app.recordings.storage.root, app.settings.models, app.settings.home]
    return Folder(Path(place), own + ([out] if out else []))
