"""The tables that can be exported, and their columns. The manual is generated from these.

Warehouses load them, so add a column at the end of its table, and never rename or remove one. A
column's value may change only together with its call's change number: see `touch_calls`. No name
is a reserved word of SQL.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal

from earmark.db.calls.changes import CallState
from earmark.domain.figures import FIGURES
from earmark.domain.jobs import Status
from earmark.domain.tables import TableName
from earmark.domain.transcript import Segment, Transcript, Word
from earmark.exports.tables import Kind, json_text

Removal = Literal["erased", "filtered", "empty"]

_UNITS = {"seconds": "", "count": "", "share": ", from 0 to 1", "per_minute": ", in words a minute"}


@dataclass(frozen=True, slots=True)
class Row:
    """What the columns read their values from. A row has the parts that its table needs."""

    call: CallState
    removed: Removal | None = None
    segment_number: int | None = None
    segment: Segment | None = None
    role: str | None = None
    word_number: int | None = None
    word: Word | None = None
    rule: str = ""


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    read: Callable[[Row], Any]
    description: str


@dataclass(frozen=True)
class Table:
    """`of_transcript` gives a call's rows, if they need its transcript, or else `of_call` does."""

    columns: Sequence[Column]
    of_transcript: Callable[[CallState, Transcript], Iterator[Row]] | None = None
    of_call: Callable[[CallState], list[Row]] = lambda call: [Row(call)]


def metadata_column(key: str) -> Column:
    def read(row: Row) -> str | None:
        value = row.call.metadata.get(key)
        return value if value is None or isinstance(value, str) else json_text(value)

    return Column(f"metadata_{key}", "text", read, "The value of one metadata key.")


def _column(name: str, kind: Kind, path: str, description: str) -> Column:
    return Column(name, kind, attrgetter(path), description)


def _figure_column(name: str) -> Column:
    figure = FIGURES[name]
    is_count = figure.unit == "count"

    def read(row: Row) -> float | None:
        value = row.call.figures[name]
        return round(value) if is_count and value is not None else value

    description = f"{figure.title}{_UNITS[figure.unit]}."
    return Column(name, "integer" if is_count else "number", read, description)


def _rules(call: CallState) -> list[Row]:
    is_transcribed = call.outcome == Status.SUCCEEDED
    return [Row(call, rule=name) for name in call.rules] if is_transcribed else []


def _segments(call: CallState, transcript: Transcript) -> Iterator[Row]:
    roles = {speaker.label: speaker.role for speaker in transcript.speakers}
    for number, segment in enumerate(transcript.segments):
        yield Row(call, None, number, segment, roles.get(segment.speaker or ""))


def _words(call: CallState, transcript: Transcript) -> Iterator[Row]:
    for row in _segments(call, transcript):
        for number, word in enumerate((row.segment and row.segment.words) or ()):
            yield Row(call, None, row.segment_number, row.segment, row.role, number, word)


# Every table begins with these. A row that reports a removal has no others.
LEADING = (
    _column("call_id", "text", "call.id", "The call's id."),
    _column("removed", "text", "removed", "Why the call has no rows any more. Null in a data row."),
    _column("erased_at", "time", "call.erased_at", "When the call was erased."),
)
_DETAILS = (
    _column("name", "text", "call.name", "The call's name."),
    _column("external_id", "text", "call.external_id", "Your own id for the call."),
    _column("recorded_at", "time", "call.recorded_at", "The call's date."),
)
_SEGMENT = (
    _column("segment_number", "integer", "segment_number", "The segment's place, from 0."),
    _column("speaker", "text", "segment.speaker", "The speaker's name or label."),
    _column("speaker_role", "text", "role", "`agent`, `customer`, or null if it is unclear."),
    _column("channel", "integer", "segment.channel", "From 0. Null if channels were not split."),
    _column("language", "text", "segment.language", "The segment's language."),
)

TABLES: dict[TableName, Table] = {
    "calls": Table(
        (
            *_DETAILS,
            _column("seconds", "number", "call.seconds", "Its length. An estimate until it ends."),
            _column("language", "text", "call.language", "The language with the most speech."),
            _column(
                "status",
                "text",
                "call.outcome",
                "`pending` (queued or running), `succeeded`, `failed` or `cancelled`.",
            ),
            _column("error_code", "text", "call.error_code", "Why it failed."),
            _column("job_id", "text", "call.job", "Its job, which the ledger also names."),
            _column("profile_name", "text", "call.profile_name", "That job's profile."),
            _column("revision", "integer", "call.revision", "The number of corrections."),
            _column("created_at", "time", "call.created_at", "When it was first submitted."),
            _column("finished_at", "time", "call.finished_at", "When its job ended."),
            _column("metadata", "json", "call.metadata", "All its metadata, as one object."),
            *(_figure_column(name) for name in FIGURES if name != "seconds"),
        )
    ),
    "segments": Table(
        (
            *_DETAILS,
            *_SEGMENT,
            _column("start_seconds", "number", "segment.start", "From the recording's start."),
            _column("end_seconds", "number", "segment.end", "From the recording's start."),
            _column("text", "text", "segment.text", "What was said."),
        ),
        _segments,
    ),
    "words": Table(
        (
            *_SEGMENT,
            _column("word_number", "integer", "word_number", "Its place in the segment, from 0."),
            _column("start_seconds", "number", "word.start", "From the recording's start."),
            _column("end_seconds", "number", "word.end", "From the recording's start."),
            _column("text", "text", "word.text", "The word, with the punctuation that touches it."),
            _column("probability", "number", "word.probability", "The model's, from 0 to 1."),
        ),
        _words,
    ),
    "rules": Table(
        (
            *_DETAILS,
            _column("rule_name", "text", "rule", "The rule's name."),
            Column(
                "rule_result",
                "text",
                lambda row: row.call.rules[row.rule],
                "`matched`, `unmatched`, `unknown` (it cannot be known), or `unevaluated`.",
            ),
            Column(
                "is_matched",
                "integer",
                lambda row: {"matched": 1, "unmatched": 0}.get(row.call.rules[row.rule]),
                "1, 0, or else null. Its mean is the rule's rate.",
            ),
        ),
        of_call=_rules,
    ),
}
