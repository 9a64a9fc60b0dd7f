"""Exporting a tenant's data as one ZIP file, with paths made of ids and never of file names."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from earmark.accounts.access_log import AccessLog
from earmark.billing import lines
from earmark.billing.publisher import publish
from earmark.db import Store
from earmark.domain.access_log import EntryFilter
from earmark.domain.disks import writing_to
from earmark.domain.errors import Conflict, InvalidRequest, NotFound, Unusable
from earmark.domain.jobs import Job, Recording, Status
from earmark.domain.serializing import json_default
from earmark.domain.usage import Period
from earmark.exports import render
from earmark.jobs.paging import paged
from earmark.jobs.recordings import Recordings

_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,5}\Z")


@dataclass
class Exported:
    """Counts what was exported. `unreadable` has the reason for all audio that is left out."""

    jobs: int = 0
    recordings: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)


def export_tenant(
    store: Store,
    recordings: Recordings,
    redacted_audio: Callable[[str, str], bytes],
    tenant: str,
    file: Path,
) -> Exported:
    """Write the export atomically, to a file that only its owner may read.

    A redacted job comes with its redacted audio, and its original is left out.
    """
    profiles = {
        name: {"options": one.options, "name": name, "price_per_minute": one.price_per_minute}
        for name, one in store.profiles.all(tenant).items()
    }
    rules = {
        each.rule.name: {"description": each.rule.description, **each.rule.condition.to_json()}
        for each in store.rules.all(tenant)
    }
    settings = {"tenant": store.tenants.get(tenant), "profiles": profiles, "rules": rules}
    settings["default_profile"] = store.profiles.default(tenant).name
    if os.path.lexists(file):
        raise InvalidRequest(f"{file} exists already.")
    if not file.parent.is_dir():
        raise InvalidRequest(f"There is no folder {file.parent}.")
    publish(store)
    jobs = paged(lambda last: store.jobs.page(tenant, before=last, limit=500), lambda job: job.id)
    audio = paged(
        lambda last: store.erasure.recordings(tenant, after=last or ""), lambda r: r.sha256
    )
    done = Exported()
    with writing_to(str(file)), tempfile.TemporaryDirectory(".part", dir=file.parent) as folder:
        draft = Path(folder) / "export.zip"
        draft.touch(0o600)
        with ZipFile(draft, "w", ZIP_DEFLATED) as archive:
            archive.writestr("tenant.json", _json(settings))
            archive.writestr("users.json", _json(store.users.page(tenant)))
            for job in jobs:
                with suppress(NotFound):  # Erased since it was listed.
                    for name, content in _job_files(store, job).items():
                        archive.writestr(f"jobs/{job.id}/{name}", content)
                    done.jobs += 1
                    # This includes a plain job whose original is left out for another's sake.
                    its = store.copies.of_job(tenant, job.id)
                    if its.source and store.copies.is_redacted(its.original):
                        _add_redacted(archive, redacted_audio, job, done)
            for recording in audio:
                if not store.copies.is_only_a_copy(recording):
                    is_redacted = store.copies.is_redacted(recording)
                    _add_recording(archive, recordings, recording, is_redacted, done)
            with archive.open("ledger.csv", "w", force_zip64=True) as ledger:
                for rows in lines.to_csv(lines.pages(store, tenant, Period())):
                    ledger.write(rows.encode())
            with archive.open("access-log.csv", "w", force_zip64=True) as entries:
                entries.writelines(AccessLog(store).csv(tenant, EntryFilter()))
        with draft.open("r+b") as written:  # The next command may well erase the tenant.
            os.fsync(written.fileno())
        draft.replace(file)
    return done


def _job_files(store: Store, job: Job) -> dict[str, str]:
    story = store.jobs.story(job.tenant, job.id)
    told = {"options": story.options, "submissions": story.submissions}
    files = {"job.json": _json(vars(story.job) | told)}
    if story.job.status is Status.SUCCEEDED:
        files["transcript.json"] = render(store.jobs.named_transcript(job.tenant, job.id), "json")
        if edits := store.jobs.history(job.tenant, job.id)[1:]:
            files["original.json"] = render(
                store.jobs.named_transcript(job.tenant, job.id, 0), "json"
            )
            files["revisions.json"] = _json(edits)
    return files


def _add_redacted(
    archive: ZipFile, redacted_audio: Callable[[str, str], bytes], job: Job, done: Exported
) -> None:
    try:
        archive.writestr(ZipInfo(f"jobs/{job.id}/audio.mp3"), redacted_audio(job.tenant, job.id))
        done.recordings += 1
    except (Conflict, Unusable) as error:
        done.unreadable[job.id] = error.message


def _add_recording(
    archive: ZipFile,
    recordings: Recordings,
    recording: Recording,
    is_redacted: bool,
    done: Exported,
) -> None:
    path = None
    if (recording.storage_key or recording.link) and not is_redacted:
        suffix = _SUFFIX.search(recording.name or recording.link or "")
        path = f"audio/{recording.id}{suffix[0] if suffix else ''}"
        try:
            with recordings.intact(recording) as source, source.open("rb") as audio:
                entry = ZipInfo(path)  # Stored as it is: audio hardly compresses.
                with archive.open(entry, "w", force_zip64=True) as copy:
                    shutil.copyfileobj(audio, copy)
            done.recordings += 1
        except Unusable as error:
            path, done.unreadable[recording.id] = None, error.message
    facts = {name: getattr(recording, name) for name in ("id", "name", "sha256", "bytes")}
    if recording.raw_format:  # Without it, the exported bytes could not be read.
        facts["raw_format"] = str(recording.raw_format)
    archive.writestr(f"recordings/{recording.id}.json", _json(facts | {"audio": path}))


def _json(value: object) -> str:
    return json.dumps(value, default=json_default, ensure_ascii=False, indent=2)
