"""The commands: parse, call, print. Each imports what it needs when it runs, to start quickly."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from earmark.cli import (
    access_log,
    ask,
    backup,
    broker,
    calls,
    calls_export,
    doctor,
    evaluate,
    jobs,
    keys,
    migrate,
    models,
    profiles,
    redaction,
    report,
    rules,
    search,
    serve,
    sso,
    submit,
    tenants,
    transcribe,
    usage,
    users,
    watch,
    worker,
)
from earmark.cli.common import printable, say, show_uncaught
from earmark.domain.errors import EarmarkError, InvalidRequest, ModelUnavailable


class _Commands(TyperGroup):
    """Typer quotes a wrong argument, such as a file's name, with only some controls escaped."""

    def make_context(self, *arguments: Any, **options: Any) -> Any:
        with _printable_errors():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: Any) -> Any:
        with _printable_errors():
            return super().invoke(ctx)


@contextmanager
def _printable_errors() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        error.message = "\n".join(map(printable, error.message.split("\n")))
        raise


app = typer.Typer(
    name="earmark",
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(transcribe.transcribe)
app.command()(serve.serve)
app.command()(submit.submit)
app.command()(watch.watch)
app.command()(worker.worker)
app.command(context_settings={"ignore_unknown_options": True})(search.search)  # For -word.
app.command()(ask.ask)
app.command()(report.report)
app.command()(search.reindex)
app.command()(redaction.redaction)
app.command()(access_log.access_log)
app.command()(usage.usage)
app.command()(usage.audit)
app.command()(doctor.doctor)
app.command()(doctor.health)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(migrate.migrate)
app.command("eval")(evaluate.evaluate)
calls.app.command()(calls_export.export)
calls.app.command()(redaction.redact)
calls.app.command()(redaction.redact_part)
app.add_typer(calls.app, name="calls")
app.add_typer(rules.app, name="rule")
app.add_typer(jobs.app, name="jobs")
app.add_typer(tenants.app, name="tenant")
app.add_typer(users.app, name="user")
app.add_typer(keys.app, name="key")
app.add_typer(sso.app, name="sso")
app.add_typer(profiles.app, name="profile")
app.add_typer(models.app, name="models")
app.add_typer(broker.app, name="broker")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"earmark {version('earmark')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Batch transcription for recorded calls, on a durable queue with a usage ledger."""


def main() -> None:
    _stop_on_signals()
    _write_utf8()
    sys.excepthook = show_uncaught
    try:
        app(prog_name="earmark")
    except EarmarkError as error:
        say(f"earmark: {error.message}", style="red")
        sys.exit(2 if isinstance(error, InvalidRequest | ModelUnavailable) else 1)


def _write_utf8() -> None:
    """Windows encodes redirected output in a code page, which cannot hold most scripts."""
    for stream in (sys.stdout, sys.stderr) if sys.platform == "win32" else ():
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _stop_on_signals() -> None:
    """Handle SIGTERM and SIGHUP as Ctrl-C is handled."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        # Passed on, because the server has a handler of its own for SIGTERM.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
