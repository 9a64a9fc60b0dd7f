"""`earmark broker`"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from earmark.cli.common import JsonOption, counted, open_app, show, show_json, show_table
from earmark.domain.errors import InvalidRequest

if TYPE_CHECKING:
    from earmark.broker.rabbit import Session

app = typer.Typer(help="Look into RabbitMQ, and fill it again.", no_args_is_help=True)

_LETTER_COLUMNS = ("job", "tenant", "error_code", "error_class", "attempt", "failed_at")


@app.command()
def status(as_json: JsonOption = False) -> None:
    """Show each queue's messages and consumers. Exits 1 unless the broker confirms a signal."""
    with _session() as session:
        queues = session.survey()
        session.signal(None)
    if as_json:
        show_json({"address": session.rabbit.address, "queues": queues})
    else:
        rows = ((name, found["messages"], found["consumers"]) for name, found in queues.items())
        show_table(("Queue", "Ready", "Consumers"), rows)


@app.command("dead-letters")
def dead_letters(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="How many.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """Show the oldest notices of failed jobs, and leave them in the queue."""
    with _session() as session:
        letters = session.dead_letters(limit)
    if as_json:
        for letter in letters:
            show_json(letter)
    elif letters:
        rows = ([letter.get(column) for column in _LETTER_COLUMNS] for letter in letters)
        show_table(("Job", "Tenant", "Reason", "Class", "Attempt", "Failed"), rows)
    else:
        show("No dead letters.")


@app.command()
def republish(
    letters_too: Annotated[
        bool, typer.Option("--dead-letters", help="Also park every job that is now failed again.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Signal the jobs that are due, and park the failed jobs that are not yet parked."""
    with _session() as session, open_app() as earmark:
        from earmark.background.broker_upkeep import park_some, signal_due_jobs
        from earmark.broker.rabbit import MAX_SIGNALS

        signals, letters = signal_due_jobs(session, earmark.store, MAX_SIGNALS), 0
        if letters_too:
            earmark.store.broker_upkeep.unpark()
        while parked := park_some(session, earmark.store):
            letters += parked
    if as_json:
        show_json({"signals": signals, "dead_letters": letters})
    else:
        show(f"Published {counted(signals, 'signal')} and {counted(letters, 'dead letter')}.")


@contextmanager
def _session() -> Iterator["Session"]:
    from earmark.broker import open_broker
    from earmark.settings import Settings

    if not (url := Settings().broker_url):
        raise InvalidRequest("There is no broker: EARMARK_BROKER_URL is not set.")
    with open_broker(url).rabbit.session() as session:
        yield session
