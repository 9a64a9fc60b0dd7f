"""How the `calls` commands print calls and the receipts of erasures."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from earmark.cli.common import (
    clock_time,
    counted,
    moment,
    printable,
    say,
    show,
    show_json,
    show_table,
)
from earmark.domain.calls import Receipt

if TYPE_CHECKING:
    from earmark.client.replies import Call


def show_calls(calls: Sequence["Call"], keys: Sequence[str] = ()) -> None:
    """Print a table with a column for each of the metadata `keys`."""
    ids = ["External id"] if any(call.external_id for call in calls) else []
    rows = (
        (
            call.id,
            moment(call.recorded_at),
            clock_time(call.seconds),
            _state(call),
            *([call.external_id or ""] if ids else []),
            *(_text(call.metadata.get(key)) for key in keys),
            call.name,
        )
        for call in calls
    )
    _show_rows(("Call", "Recorded", "Length", "Status", *ids, *keys, "Name"), rows)


def show_call(call: "Call", as_json: bool) -> None:
    if as_json:
        show_json(call)
        return
    facts = [
        ("Call", call.id),
        ("Name", call.name),
        ("External id", call.external_id),
        ("Recorded", moment(call.recorded_at)),
        ("Submitted", moment(call.created_at)),
        ("Length", clock_time(call.seconds)),
        ("Status", _state(call)),
        ("Error", call.error and f"{call.error.message} ({call.error.code})"),
        ("Language", call.language),
        ("Job", call.job),
        ("Profile", call.profile_name),
        ("Corrections", call.revision),
        *(
            ("Corrected job", f"{job.id} has {counted(job.revision, 'correction')}")
            for job in call.corrected_jobs
        ),
        *(("Metadata", f"{key}={_text(call.metadata[key])}") for key in sorted(call.metadata)),
    ]
    show_table(("", ""), [(label, value) for label, value in facts if value])


def receipt_json(receipt: Receipt) -> dict[str, object]:
    return vars(receipt) | {"done": receipt.done}


def show_receipt(receipt: Receipt, as_json: bool) -> None:
    if as_json:
        show_json(receipt_json(receipt))
    else:
        facts = [
            ("Receipt", receipt.id),
            ("Selected by", ", ".join(receipt.selected_by)),
            ("Calls erased", f"{receipt.calls:,}"),
            ("Jobs erased", f"{receipt.jobs:,}"),
            ("Recordings erased", f"{receipt.recordings:,}"),
            ("Finished", moment(receipt.finished_at)),
            ("Erased by", _author(receipt)),
        ]
        show_table(("", ""), facts)
    if receipt.shared:
        say(
            f"The audio of {counted(receipt.shared, 'erased call')} is still stored, and its "
            "transcript may be too, because a call that the filter did not select has the same "
            "audio. Erase that call as well to remove them.",
            style="yellow",
        )


def show_receipts(receipts: Sequence[Receipt]) -> None:
    rows = (
        (
            receipt.id,
            moment(receipt.created_at),
            "done" if receipt.done else f"{receipt.calls_left:,} left",
            *(f"{n:,}" for n in (receipt.calls, receipt.jobs, receipt.recordings, receipt.shared)),
            ", ".join(receipt.selected_by),
            _author(receipt),
        )
        for receipt in receipts
    )
    counts = ("Calls", "Jobs", "Recordings", "Shared")
    _show_rows(("Receipt", "Started", "Status", *counts, "Selected by", "Erased by"), rows)


def _author(receipt: Receipt) -> str:
    return receipt.author.name if receipt.author else ""


def _show_rows(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Align columns without folding them, which would cut up ids and names in a narrow terminal."""
    from rich.cells import cell_len

    lines = [[*map(printable, row)] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        show("  ".join(cells).rstrip(), "bold" if line is lines[0] else None)


def _state(call: "Call") -> str:
    return f"running {call.progress:.0%}" if call.status == "running" else call.status


def _text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
