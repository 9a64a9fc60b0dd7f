"""`earmark backup` and `earmark restore`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.common import JsonOption, counted, moment, open_app, say, show, show_json, starting

if TYPE_CHECKING:
    from earmark.app import App
    from earmark.domain.usage import Breach
    from earmark.ops.backup import BackedUp
    from earmark.ops.restore import Restored


def backup(
    folder: Annotated[Path, typer.Argument(metavar="DEST", help="A new or empty folder.")],
    linked: Annotated[
        bool,
        typer.Option(
            "--linked/--no-linked",
            help="Include the files that `transcribe` read where they lie. "
            "Those of unfinished jobs always are.",
        ),
    ] = True,
    as_json: JsonOption = False,
) -> None:
    """Copy the database and the recordings into a folder. The service can keep running."""
    from earmark.db.copying import require_current
    from earmark.ops.backup import back_up
    from earmark.settings import Settings

    with starting():  # Before the app is opened, which would create or migrate the database.
        settings = Settings()
        require_current(settings.database_url or settings.home / "earmark.db")
    with open_app() as app:
        done = back_up(app, folder, name_missing, linked=linked)
        keyring = app.store.webhooks.keyring
    if done.linked_left_out:
        say(f"Left out {counted(done.linked_left_out, 'linked file')} of jobs that have ended.")
    if done.secrets.encrypted:
        key = "EARMARK_SECRET_KEY" if keyring.given or not keyring.file else keyring.file
        say(f"The key to the stored secrets is not in the backup. Keep {key} apart from it.")
    if done.secrets.in_clear:
        say("The backup holds stored secrets in clear. Set EARMARK_SECRET_KEY.", style="yellow")
    if not as_json:
        show(f"The source is {done.source}.")
    _report("Backed up", done, not (done.missing or done.breaches), as_json)


def restore(
    folder: Annotated[Path, typer.Argument(metavar="SOURCE", help="A backup's folder.")],
    check: Annotated[
        bool, typer.Option("--check", help="Only check the backup, and restore nothing.")
    ] = False,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Go on without recordings that are damaged.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Restore a backup into an empty installation, with any database and storage."""
    from tempfile import TemporaryDirectory

    from earmark.ops import restore as restoring
    from earmark.ops.manifest import read_manifest

    if check:
        with TemporaryDirectory() as scratch:
            done = restoring.check_backup(folder, Path(scratch), name_missing)
        _report("Checked", done, not (done.missing or done.breaches), as_json)
        return
    read_manifest(folder)  # Before a home is created for nothing.
    with open_app() as app:
        done = restoring.restore(app, folder, name_missing, skip_missing=skip_missing)
        warn_of_secrets(app)
    _report("Restored", done, not done.breaches, as_json)


def name_missing(place: Path | str, why: str) -> None:
    say(f"{place}: {why}", style="yellow")


def warn_of_secrets(app: "App") -> None:
    from earmark.ops.doctor import check_secrets

    verdict, detail = check_secrets(app)
    if verdict != "ok":
        say(detail, style="yellow")


def show_audit(breaches: "list[Breach]") -> None:
    for breach in breaches:
        show(f"Breach: {breach.invariant}, in {counted(breach.count, 'case')}.", style="red")
    if not breaches:
        show("The audit finds no breach.", style="green")


def _report(verb: str, done: "BackedUp | Restored", ok: bool, as_json: bool) -> None:
    held = done.manifest
    if as_json:
        show_json({"ok": ok, **vars(done), "manifest": held.model_dump(mode="json")})
    else:
        show(
            f"{verb} {counted(held.tenants, 'tenant')}, {counted(held.jobs, 'job')} and "
            f"{counted(held.recordings, 'recording')} ({held.bytes / 1e6:,.1f} MB), "
            f"as of {moment(held.taken_at)}."
        )
        if done.missing:
            show(f"The audio of {counted(done.missing, 'recording')} is missing.", style="yellow")
        show_audit(done.breaches)
    if not ok:
        raise typer.Exit(1)
