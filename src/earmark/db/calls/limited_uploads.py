"""The recordings that a limited caller may submit: those of its calls, and those that it has sent.

A tenant stores the same audio once, so neither a hash nor an id proves that a caller has the bytes.
Until an upload is submitted, a row here does. It also holds the name and the format that came with
the upload, since the recording's own may be those of a hidden call.
"""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import ColumnElement, delete, select, update

from earmark.db import rows
from earmark.db.calls.visibility import shown_recordings, visible_job
from earmark.db.database import Transaction
from earmark.db.schema import jobs, limited_uploads, recordings
from earmark.domain.jobs import Recording
from earmark.domain.limits import current_digest
from earmark.domain.raw import RawFormat


def usable(tx: Transaction, tenant: str, which: ColumnElement[bool]) -> list[Recording]:
    """Return those of the recordings that the caller may use, as it knows them."""
    wanted = (recordings.c.tenant == tenant, which)
    shown = tx.execute(shown_recordings().where(*wanted))
    found = {row.id: rows.build(Recording, row) for row in shown}
    if digest := current_digest():
        formats = select(jobs.c.recording, jobs.c.raw_format).order_by(jobs.c.id)
        formats = formats.where(jobs.c.recording.in_(found), *visible_job(jobs.c.id))
        for id, raw_format in tx.execute(formats):
            found[id] = _read_as(found[id], raw_format)
        own = limited_uploads.c
        sent = select(recordings, own.name.label("sent_name"), own.raw_format.label("sent_format"))
        for row in tx.execute(
            sent.join(limited_uploads).where(*wanted, own.sender_limit == digest)
        ):
            found[row.id] = _read_as(
                rows.build(Recording, row, name=row.sent_name), row.sent_format
            )
    return list(found.values())


def add(tx: Transaction, recording: Recording) -> None:
    if digest := current_digest():
        sent = {"name": recording.name, "raw_format": recording.raw_format}
        new = tx.insert(limited_uploads).values(recording=recording.id, sender_limit=digest, **sent)
        tx.execute(new.on_conflict_do_update(index_elements=limited_uploads.primary_key, set_=sent))


def remove(tx: Transaction, ids: Collection[str]) -> None:
    """Forget the caller's uploads of these recordings."""
    if digest := current_digest():
        own = delete(limited_uploads).filter_by(sender_limit=digest)
        tx.execute(own.where(limited_uploads.c.recording.in_(ids)))


def exist(tx: Transaction, recording: str) -> bool:
    return tx.execute(select(limited_uploads).filter_by(recording=recording)).first() is not None


def forget_names(tx: Transaction, recording: str) -> None:
    tx.execute(update(limited_uploads).filter_by(recording=recording), {"name": None})


def _read_as(recording: Recording, raw_format: RawFormat | None) -> Recording:
    if raw_format is None or raw_format == recording.raw_format:
        return recording
    seconds = raw_format.seconds(recording.bytes)
    return replace(recording, raw_format=raw_format, estimated_seconds=seconds)
