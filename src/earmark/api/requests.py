"""Request models, and parsing them from JSON or from a form."""

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Request
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
)
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from earmark.accounts.profiles import Choices
from earmark.api import bodies
from earmark.api.problems import invalid
from earmark.api.service import Service
from earmark.api.uploads import (
    MAX_BATCH_FILES,
    File,
    is_multipart,
    receiving_file,
    receiving_form,
)
from earmark.domain.calls import MAX_METADATA_BYTES, MAX_NAME_CHARACTERS, metadata_bytes
from earmark.domain.errors import InvalidRequest
from earmark.domain.jobs import Details, Offer
from earmark.domain.options import ChannelMode
from earmark.domain.raw import RawFormat
from earmark.domain.serializing import storable
from earmark.jobs.legs import MAX_LEGS, Legs
from earmark.jobs.lists.listing import ListFormat
from earmark.jobs.options import MAX_SPEAKERS, listed, resolve_speakers
from earmark.jobs.unpacking import Part, Reading

MAX_BATCH_REFERENCES = 10_000
MAX_BATCH_JSON_BYTES = 16 << 20
_MAX_METADATA_DEPTH = 16
_MAX_JSON_VALUES = 500_000
_FILE_TYPE = re.compile(r"audio/|video/|application/(octet-stream|(x-)?(g?zip|g?tar|bzip2|xz))")

Model = TypeVar("Model", bound=BaseModel)


def _unambiguous(value: Any) -> Any:
    """Refuse a number such as 20240501, which would be read as a Unix time in 1970."""
    digits = re.fullmatch(r"-?(\d+)(\.\d*)?", str(value))
    if digits and len(digits[1]) not in (9, 10, 12, 13):
        raise ValueError("write it like 2024-05-01T09:30:00Z, or as Unix time")
    return value


def _in_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year <= 2999:
        raise ValueError("the year must lie between 1900 and 2999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _decoded(value: Any) -> Any:
    """Parse JSON from a string, which is how a form sends an object."""
    return from_json(value, allow_inf_nan=False) if isinstance(value, str) else value


def as_list(value: Any) -> Any:
    if isinstance(value, str):
        return _decoded(value) if value.lstrip().startswith("[") else listed(value)
    return value


def _with_commas(value: Any) -> Any:
    codes = as_list(value) if isinstance(value, str) and value.lstrip().startswith("[") else value
    are_codes = isinstance(codes, list) and all(isinstance(code, str) for code in codes)
    return ",".join(codes) if are_codes else value


def _small(metadata: Any) -> Any:
    if metadata_bytes(metadata) > MAX_METADATA_BYTES:
        raise ValueError(f"metadata holds at most {MAX_METADATA_BYTES:,} bytes")
    if _depth(metadata) > _MAX_METADATA_DEPTH:
        raise ValueError(f"metadata is nested at most {_MAX_METADATA_DEPTH} deep")
    return metadata


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _speaker_names(names: list[str]) -> list[str]:
    try:
        return list(resolve_speakers(names))
    except InvalidRequest as error:  # Pydantic adds the item's position only to a ValueError.
        raise ValueError(error.message.removesuffix(".")) from None


Moment = Annotated[datetime, BeforeValidator(_unambiguous), AfterValidator(_in_utc)]
# Made storable here, since a revision's id must be the hash of the glossary that is stored.
Words = Annotated[
    list[str], Field(max_length=1000), BeforeValidator(as_list), AfterValidator(storable)
]
Speakers = Annotated[Words, AfterValidator(_speaker_names)]
Metadata = Annotated[dict[str, JsonValue], BeforeValidator(lambda value: _small(_decoded(value)))]
Id = Annotated[str, Field(min_length=1, max_length=255)]
Languages = Annotated[Id, BeforeValidator(_with_commas, Id | list[Id])]


class Sent(BaseModel):
    # A misspelt option must be an error, or the job would be billed without it.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class Versioned(Sent):
    """The body of a save that can be refused as out of date."""

    version: int | None = Field(
        None,
        ge=0,
        description="The `version` that you read. If the setting has changed since, nothing is "
        "saved and the code is `stale_version`. With 0, it is saved only if it is new.",
    )


class OptionFields(Sent):
    """The options for a transcript. One that is left out stays as the profile has it."""

    model: Id | None = Field(None, description="One of the models that the operator allows.")
    language: Languages | None = Field(
        None, description="A code such as `en`, the languages to expect such as `en,es`, or `auto`."
    )
    channels: ChannelMode | None = None
    glossary: Words | None = Field(None, description="Names and terms to expect.")
    words: bool | None = Field(None, description="Give each word its times.")
    mask_cards: bool | None = Field(None, description="Mask payment card numbers in the text.")
    redact: Words | None = Field(
        None,
        description="Kinds of personal data to remove from text and audio, such as `card,name`, or "
        "`all`. A submission adds to its profile's. In a profile, `none` clears them.",
    )
    diarize: bool | None = Field(None, description="Tell apart the speakers of a mono recording.")
    num_speakers: int | None = Field(
        None, ge=0, le=MAX_SPEAKERS, description="How many speak, or 0 to find out. Sets `diarize`."
    )
    revision: int | None = Field(
        None, ge=1, le=1_000_000, description="Raise it to transcribe the same audio again."
    )

    def choices(self) -> Choices:
        return Choices(**{name: getattr(self, name) for name in OptionFields.model_fields})


class DetailFields(Sent):
    """The sender's details for a file. Changing them never makes a new job."""

    name: str | None = Field(
        None, max_length=MAX_NAME_CHARACTERS, description="Default: the file's."
    )
    external_id: Id | None = Field(None, description="Your own id for the call.")
    metadata: Metadata | None = None
    recorded_at: Moment | None = Field(None, description="UTC unless it says otherwise.")
    priority: int | None = Field(
        None, ge=-1_000_000, le=1_000_000, description="Higher goes first among your jobs."
    )
    speakers: Speakers | None = Field(None, description="A name for each channel.")
    once: bool | None = Field(
        None,
        description="The file belongs to a feed: the same audio under the same name is the same "
        "call, and is refused once that call has been deleted or has expired.",
    )
    readmit: bool | None = Field(None, description="Take the file even if it was erased.")

    def details(
        self, name: str, batch: str | None, shared: "DetailFields | None" = None
    ) -> Details:
        """Build an item's details, taking those that it leaves out from the batch's `shared`."""
        given = {
            field: value
            for source in (shared, self)
            for field in DetailFields.model_fields
            if (value := getattr(source, field, None)) is not None
        }
        given["speakers"] = tuple(given.get("speakers", ()))
        return replace(Offer(name, batch), **given)


class RawFields(Sent):
    raw_format: Id | None = Field(
        None, description="`CODEC:RATE` of audio with no header, such as `s16le:8000`."
    )

    def raw(self) -> RawFormat | None:
        return RawFormat.parse(self.raw_format) if self.raw_format else None


class LegFields(Sent):
    legs: Words | None = Field(
        None, description="Suffixes such as `in,out`, which make one call of X-in and X-out."
    )


def _each(value: Any) -> Any:
    """Take a repeatable field that was sent once. Its value may hold commas."""
    is_one = isinstance(value, str) and not value.lstrip().startswith("[")
    return [value] if is_one else _decoded(value)


class ListFields(LegFields):
    """How to read a call list."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="How to read a call list's 01/02/2025."
    )
    timezone: Id | None = Field(None, description="Of a call list's times. Default: UTC.")
    encoding: Id | None = Field(
        None, description="Of a call list, such as `cp1252`. Default: UTF-8."
    )
    column: Annotated[list[Id], BeforeValidator(_each)] | None = Field(
        None, description="`FIELD=HEADING`: a call list's column for file, id, date or time."
    )

    def list_format(self) -> ListFormat:
        return ListFormat.checked(self.date_order, self.timezone, self.encoding, self.column)

    def parsed_legs(self) -> Legs | None:
        return Legs.parse(self.legs) if self.legs else None


class FileFields(RawFields, ListFields):
    """How to find the calls in the files that are sent."""

    def reading(self) -> Reading:
        return Reading(self.raw(), self.parsed_legs(), self.list_format(), with_row)


def with_row(details: Details, row: Mapping[str, Any]) -> Details:
    """Check a call list's row as if it had been sent. Its metadata joins the request's."""
    merged = {**row, "metadata": {**details.metadata, **row.get("metadata", {})}}
    try:
        checked = _validated(DetailFields, merged)
    except InvalidRequest as error:
        raise InvalidRequest(f"In the call list, {error.message}", code="invalid_list") from None
    return replace(details, **{name: getattr(checked, name) for name in merged})


def parts_of(files: Sequence[File], details: Details) -> list[Part]:
    return [Part(file.name, file.refusal or file.upload, details) for file in files]


class SubmissionFields(OptionFields, DetailFields):
    profile: Id | None = Field(None, description="A named profile. Default: your default one.")
    batch: Id | None = Field(None, description="A batch of yours to add this to.")


class JobFields(FileFields, SubmissionFields):
    pass


class JobRequest(RawFields, SubmissionFields):
    recording: Id


class BatchItem(DetailFields):
    recording: Id


def _as_item(value: Any) -> Any:
    return {"recording": value} if isinstance(value, str) else value


class BatchRequest(RawFields, LegFields, SubmissionFields):
    """Details given here hold for every item that does not give its own."""

    items: list[Annotated[BatchItem, BeforeValidator(_as_item, BatchItem | Id)]] = Field(
        max_length=MAX_BATCH_REFERENCES,
        fail_fast=True,
        description="Recording ids, or objects with details. An empty list opens a batch.",
    )


def from_form(model: type[Model], fields: Mapping[str, list[str]]) -> Model:
    values = {
        name.removesuffix("[]"): given if len(given) > 1 or name.endswith("[]") else given[0]
        for name, given in fields.items()
    }
    return _validated(model, values)


def _validated(model: type[Model], values: Mapping[str, Any]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid(error.errors()) from None


async def from_body(
    model: type[Model], request: Request, limit: int = bodies.DEFAULT_LIMIT_BYTES
) -> Model:
    if _is_file(request):
        ways = "as the form field `file`, or as the body with `?name=` and its file name"
        raise HTTPException(415, f"Send JSON, or send the recording {ways}.")
    bodies.allow(request, limit)
    return await run_in_threadpool(_from_json, model, await request.body())


@asynccontextmanager
async def receiving(
    request: Request, service: Service, tenant: str, as_form: type[Model], as_json: type[Model]
) -> AsyncIterator[tuple[Model, list[File]]]:
    """Read a submission's fields and files, whether as a form, as JSON or as one bare file."""
    is_batch = as_json is BatchRequest
    if is_multipart(request):
        most = MAX_BATCH_FILES if is_batch else MAX_LEGS
        async with receiving_form(request, service, tenant, most) as form:
            yield from_form(as_form, form.fields), form.files
    elif _is_file(request) and (query := request.query_params):
        fields = {name: query.getlist(name) for name in query if query[name]}
        *_, name = fields.pop("name", ["recording"])  # The file's, which its members do not share.
        sent = from_form(as_form, fields)
        name = name[-MAX_NAME_CHARACTERS:]
        async with receiving_file(request, service, tenant, name, is_batch) as file:
            yield sent, [file]
    else:
        limit = MAX_BATCH_JSON_BYTES if is_batch else bodies.DEFAULT_LIMIT_BYTES
        yield await from_body(as_json, request, limit), []


def _is_file(request: Request) -> bool:
    return bool(_FILE_TYPE.match(request.headers.get("content-type", "").lower()))


def _from_json(model: type[Model], body: bytes) -> Model:
    # A parsed value takes about 100 bytes of memory, so estimate their number before parsing.
    if sum(map(body.count, b",[{")) > _MAX_JSON_VALUES:
        raise HTTPException(413, f"A request holds at most {_MAX_JSON_VALUES:,} JSON values.")
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False)) from None
