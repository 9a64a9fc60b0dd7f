"""Reading a call list for a client that sends its recordings one by one."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import Request
from pydantic import BeforeValidator, Field
from starlette.exceptions import HTTPException

from earmark.api import bodies
from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.document import form_schema, request_body
from earmark.api.problems import documented, naming_fields
from earmark.api.requests import ListFields, as_list, from_form, with_row
from earmark.api.service import Services
from earmark.api.uploads import is_multipart
from earmark.api.views import ErrorView, View
from earmark.domain.calls import MAX_NAME_CHARACTERS
from earmark.domain.errors import EarmarkError, InvalidRequest
from earmark.domain.jobs import Details
from earmark.domain.serializing import storable
from earmark.jobs.lists.listing import read_listing
from earmark.jobs.lists.locating import Known
from earmark.jobs.lists.matching import RowDetails, match
from earmark.jobs.unpacking import MAX_LIST_BYTES

router = tenant_router("batches")

_MAX_NAMES = 100_000
_MAX_NAMES_BYTES = 16 << 20

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS)]


class CallListFields(ListFields):
    names: Annotated[list[Name], BeforeValidator(as_list)] = Field(
        [],
        max_length=_MAX_NAMES,
        fail_fast=True,
        description="A JSON array of the relative paths of the files that you are about to send.",
    )
    path: Name | None = Field(None, description="The list's own path among those of `names`.")


class ListedCall(View):
    name: str = Field(description="The matching one of `names`, or else the list's own spelling.")
    found: bool
    details: dict[str, Any] = Field(description="Any of `external_id`, `recorded_at`, `metadata`.")
    error: ErrorView | None


class CallList(View):
    rows: list[ListedCall] = Field(description="In the order of `names`, then those not found.")
    without_recording: int = Field(description="Rows that were skipped, such as unanswered calls.")
    notes: list[str] = Field(description="What was assumed, such as the time zone.")


@router.post(
    "/call-lists",
    responses=documented(415),
    openapi_extra=request_body(form=form_schema(CallListFields)),
)
@for_editors
async def read_call_list(request: Request, service: Services, tenant: TenantName) -> CallList:
    """Read a call list, and match its rows to the names of your files. Nothing is stored.

    Submit each file with the `details` of its row. With `legs`, every leg of a call has a row.
    """
    if not is_multipart(request):
        raise HTTPException(415, "Send multipart/form-data, with the call list as `file`.")
    bodies.allow(request, MAX_LIST_BYTES + _MAX_NAMES_BYTES)
    async with request.form(max_files=1, max_fields=100, max_part_size=_MAX_NAMES_BYTES) as form:
        file = form.get("file")
        if file is None or isinstance(file, str):
            raise InvalidRequest("The form has no file. With curl, send it as -F file=@PATH.")
        content = await file.read(MAX_LIST_BYTES + 1)
        fields = {
            name: [v for v in form.getlist(name) if isinstance(v, str) and v] for name in form
        }
    if len(content) > MAX_LIST_BYTES:
        raise HTTPException(413, f"A call list holds at most {MAX_LIST_BYTES:,} bytes.")
    given = {name: values for name, values in fields.items() if values}
    return await service.offload(tenant, _read, given, file.filename or "list.csv", content)


def _read(fields: dict[str, list[str]], file_name: str, content: bytes) -> CallList:
    sent, notes = from_form(CallListFields, fields), dict[str, None]()
    legs, path = sent.parsed_legs(), _path(sent.path or file_name)
    paths = {name: _path(name) for name in sent.names}
    files = Known(paths.values(), legs, are_loose=True)
    listing = read_listing(path, sent.list_format(), files, notes.setdefault, content)
    matched = match(sent.names, paths.__getitem__, listing.rows, legs, notes.setdefault)
    rows = [
        _row(name, details, group.refusal, found=True)
        for group, calls in matched.calls
        for details in calls
        for name in group.items
    ]
    rows += [_row(row.written, row.details, row.fault, found=False) for row in matched.missing]
    return CallList(
        rows=rows,
        without_recording=listing.without_recording + matched.unanswered,
        notes=[storable(naming_fields(note)) for note in notes],
    )


def _path(name: str) -> Path:
    return Path(name.replace("\\", "/"))


def _row(name: str, details: RowDetails, fault: EarmarkError | None, found: bool) -> ListedCall:
    try:
        with_row(Details(name, None), storable(dict(details)))
    except InvalidRequest as refusal:  # Its details are left out, so that any that are given pass.
        fault, details = fault or refusal, {}
    error = fault and {"code": fault.code, "message": fault.message}
    row = {"name": name, "found": found, "details": dict(details), "error": error}
    return ListedCall.model_validate(storable(row))
