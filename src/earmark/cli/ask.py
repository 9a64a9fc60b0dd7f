"""`earmark ask`"""

from typing import Annotated

import typer

from earmark.cli.calls_options import Place, filter_keywords, option_groups
from earmark.cli.common import JsonOption, clock_time, say, show, show_json
from earmark.cli.filters import who_spoke
from earmark.cli.search_options import indexed_home, search_filter, search_place
from earmark.domain.access_log import Action
from earmark.domain.answers import AskResult
from earmark.domain.search import SearchFilter


@option_groups(only=search_filter, place=search_place)
def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In plain words.")],
    only: SearchFilter,
    place: Place,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=20, help="The most passages.")] = 5,
    as_json: JsonOption = False,
) -> None:
    """Answer a question in the words of the calls, and cite the line with its job and time."""
    text = " ".join(question)
    if place.server:
        with place.client() as client:
            result = client.ask(text, limit=limit, **filter_keywords(only))
    else:
        with indexed_home(place.tenant, only) as app:
            result = app.asker.ask(place.tenant, text, only, limit)
            app.access_log.command(
                place.tenant, Action.SEARCHED, "ask", results=len(result.passages)
            )
    if as_json:
        show_json(result)
        return
    _show(result)


def _show(result: AskResult) -> None:
    for notice in result.notices:
        if notice.code == "no_answer":
            show(notice.message)
            if result.passages:
                show("These lines come closest.")
                show()
    if result.answer:
        show(" ".join(result.answer.split()))
        show()
    short = {answer.passage: answer.text for answer in result.answers}
    for number, hit in enumerate(result.passages, 1):
        if number in short:
            show(short[number], "bold green")
        source = (f"[{number}] {hit.name}", clock_time(hit.start), who_spoke(hit), hit.job)
        show("  ".join(filter(None, source)), "bold")
        # A reply such as "Savings." means little without its question.
        if hit.before and hit.before.text.endswith("?") and hit.before.speaker != hit.speaker:
            show(": ".join(filter(None, (hit.before.speaker, hit.before.text))), "dim")
        show(f"“{hit.text}”")
        show()
    for notice in result.notices:
        if notice.code != "no_answer":
            say(notice.message, "yellow")
