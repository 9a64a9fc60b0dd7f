"""`earmark migrate`"""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.backup import name_missing, show_audit, warn_of_secrets
from earmark.cli.common import counted, open_app, show
from earmark.domain.errors import InvalidRequest


def migrate(
    home: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="HOME", help="Also copy this installation into the cluster."
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--from-storage", metavar="DIR", help="Its recordings, if not in its home."),
    ] = None,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Go on without recordings that are gone.")
    ] = False,
) -> None:
    """Bring the database's schema up to date, or move one machine's data into a cluster."""
    from earmark.db.migrate import SCHEMA_VERSION

    if home is not None:
        _migrate_home(home, folder, skip_missing)
    elif folder or skip_missing:
        raise InvalidRequest("--from-storage and --skip-missing need --from.")
    else:
        with open_app() as app:
            show(f"The database has schema {SCHEMA_VERSION}, the newest that this earmark knows.")
            if rotated := app.store.webhooks.encrypt_secrets(rotate=True):
                show(f"Encrypted {counted(rotated, 'secret')} with the first key.")
            warn_of_secrets(app)


def _migrate_home(home: Path, folder: Path | None, skip_missing: bool) -> None:
    from tempfile import TemporaryDirectory

    from earmark.app import App
    from earmark.ops.migrate import migrate_home
    from earmark.settings import Settings

    settings = Settings()
    # Check before opening anything, since the defaults may point at the source.
    if not (settings.storage_url and (settings.database_url or "").startswith("postgres")):
        raise InvalidRequest(
            "Set EARMARK_DATABASE_URL to the cluster's PostgreSQL, "
            "and EARMARK_STORAGE_URL to its storage."
        )
    # Spool in a temporary home, since EARMARK_HOME is likely to be the source.
    with TemporaryDirectory() as spool, App(Settings(home=spool)) as app:
        done = migrate_home(app, home, name_missing, folder=folder, skip_missing=skip_missing)
        warn_of_secrets(app)
        breaches = app.store.audit.breaches()
    show(
        f"Moved {counted(done.rows['tenants'], 'tenant')}, {counted(done.rows['jobs'], 'job')} "
        f"and {counted(done.recordings, 'recording')}; "
        f"queued {counted(done.requeued, 'running job')} again."
    )
    if done.missing:
        show(f"Left {counted(done.missing, 'recording')} behind.", style="yellow")
    show_audit(breaches)
    if breaches:
        raise typer.Exit(1)
