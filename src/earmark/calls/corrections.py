"""Correcting a transcript's text and its speakers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from earmark.calls.history import read_revisions
from earmark.calls.redaction import policy_of
from earmark.calls.speakers import SpeakerRequest, resolve
from earmark.db import Store
from earmark.db.calls.corrections import require_revision
from earmark.db.calls.redactions import Rewrite
from earmark.domain.corrections import Edit, reworded
from earmark.domain.errors import InvalidRequest
from earmark.domain.history import line_at
from earmark.domain.transcript import Segment, Transcript, roster_of
from earmark.jobs.options import resolve_speakers
from earmark.redaction.applying import apply
from earmark.redaction.cards import mask_cards
from earmark.redaction.finding import find
from earmark.redaction.findings import Finding
from earmark.redaction.revisions import Revisions


def correct(
    store: Store,
    tenant: str,
    job: str,
    based_on: int,
    texts: Mapping[int, str],
    speakers: Sequence[SpeakerRequest],
    moves: Mapping[int, str | None],
    restores: Mapping[int, int] | None = None,
    author: str | None = None,
) -> Edit:
    """Store a new revision. The mappings are keyed by segment index.

    `moves` has labels, and `restores` has the revisions whose text and speaker come back.
    """
    restores = restores or {}
    transcript = store.jobs.named_transcript(tenant, job)
    require_revision(transcript.revision, based_on)
    segments = list(transcript.segments)
    for index in (*texts, *moves, *restores):
        if not 0 <= index < len(segments):
            raise InvalidRequest(f"There is no segment {index}. They are counted from 0.")
    for index, text in texts.items():
        segments[index] = reworded(segments[index], " ".join(text.split()))
    if restores:
        earlier, moved_back = _restored(store, transcript, restores)
        segments = [earlier.get(index, segment) for index, segment in enumerate(segments)]
        moves = {**moves, **moved_back}
    rewrite = None
    if (written := {*texts, *restores}) and (kinds := store.redactions.kinds(tenant, job)):
        # By rules alone, since the API loads no model. Other lines have been searched before.
        found = find(segments, policy_of(store, tenant, kinds))
        found = [each for each in found if each.segment in written]
        cleaned, redactions = apply(segments, found)
        if redactions:
            replaced = _replaced_by(store, transcript, {n: segments[n] for n in written}, found)
            rewrite = Rewrite(based_on, replaced, redactions, author=author)
        segments = [cleaned[n] if n in written else old for n, old in enumerate(segments)]
    if masked := store.jobs.options(tenant, job).mask_cards:
        # Mask all segments again, since an edit may complete a number begun in another.
        segments = list(mask_cards(segments))

    def clean(name: str) -> str:
        [name] = resolve_speakers([name])
        return mask_cards([Segment(0, 0, name)])[0].text if masked else name

    names, changes = resolve(roster_of(transcript), based_on + 1, speakers, moves, clean)
    changed = {
        index: segment
        for index, segment in enumerate(segments)
        if segment != transcript.segments[index]
    }
    if rewrite:
        return store.redactions.save_with_edit(tenant, job, rewrite, changed, names, changes)
    return store.corrections.add(tenant, job, based_on, changed, names, changes, author)


def _restored(
    store: Store, latest: Transcript, restores: Mapping[int, int]
) -> tuple[dict[int, Segment], dict[int, str | None]]:
    """Return the lines with their earlier words, and the labels of those that move back.

    The words are read here and not sent by the client, whose copy may be older than a redaction.
    """
    if max(restores.values()) > latest.revision:
        raise InvalidRequest(f"There is no such revision. The latest is {latest.revision}.")
    original, edits = read_revisions(store, latest.tenant, latest.job)
    require_revision(len(edits), latest.revision)
    members, lines, moves = roster_of(latest).members, {}, {}
    for index, revision in restores.items():
        old, owner = line_at(original, edits, index, revision)
        lines[index] = replace(latest.segments[index], text=old.text, words=old.words)
        if (label := None if owner is None else members[owner].label) != lines[index].speaker:
            moves[index] = label
    return lines, moves


def _replaced_by(
    store: Store, latest: Transcript, typed: Mapping[int, Segment], found: Sequence[Finding]
) -> dict[int, dict[int, Segment]]:
    """Redact what earlier revisions have in place of these findings, such as a misheard number."""
    original = store.jobs.transcript(latest.tenant, latest.job, 0)
    *edits, last = store.jobs.history(latest.tenant, latest.job)
    pending = Edit(last.revision + 1, typed, {}, last.created_at)
    revisions = Revisions(original, [*edits, last, pending])
    for finding in found:
        revisions.remove_words(finding)
    changed, _ = revisions.result()
    return {number: lines for number, lines in changed.items() if number != pending.revision}
