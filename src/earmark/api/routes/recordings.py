"""Uploading audio now, to submit it later."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.document import BINARY, form_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, idempotent
from earmark.api.problems import documented
from earmark.api.requests import RawFields, from_form
from earmark.api.routes.submissions import REFUSALS
from earmark.api.service import Services
from earmark.api.uploads import is_multipart, receiving_file, receiving_form
from earmark.api.views import Page, View
from earmark.domain.calls import MAX_NAME_CHARACTERS
from earmark.domain.errors import Unusable
from earmark.jobs.unpacking import holds_archive

router = tenant_router("recordings")

MAX_HASHES = 100


class RecordingFields(RawFields):
    """The fields beside the form's file."""


class UploadRequest(RawFields):
    bytes: int = Field(gt=0, strict=True)
    sha256: str = Field(pattern="^[0-9a-fA-F]{64}$")
    name: str = Field("recording", min_length=1, max_length=MAX_NAME_CHARACTERS)
    readmit: bool = Field(False, description="Take the file even if it was erased.")


class RecordingView(View):
    id: str
    name: str | None
    sha256: str
    bytes: int
    estimated_seconds: float


class FoundRecordings(Page[RecordingView]):
    erased: list[str] = Field([], description="Those of the hashes that a feed should not send.")


class UploadView(View):
    id: str
    url: str = Field(description="It takes a PUT of the declared size, without your key.")
    expires_at: datetime = Field(description="The PUT must begin before then.")


@router.post(
    "/recordings",
    status_code=201,
    response_model=RecordingView,
    responses=REFUSALS,
    openapi_extra=request_body(form=form_schema(RecordingFields), raw=BINARY),
)
@for_editors
async def upload_recording(
    request: Request,
    service: Services,
    tenant: TenantName,
    name: Annotated[str, Query(max_length=MAX_NAME_CHARACTERS)] = "",
    raw_format: Annotated[str, Query(max_length=255, description="As in the form.")] = "",
    readmit: Annotated[bool, Query(description="Take the file even if it was erased.")] = False,
    key: IdempotencyKey = None,
) -> Response:
    """Store a file, sent as the form field `file` or as the body itself. It starts no job.

    The same content always gives the same id.
    """

    def keep(_progress: object) -> tuple[int, RecordingView]:  # Repeating it changes nothing.
        if holds_archive(file.upload):
            raise Unusable("The file is an archive. Send it to /v1/batches.", code="not_audio")
        stored = service.submitter.store_upload(
            tenant, file.upload, file.name, raw_format=fields.raw(), readmit=readmit
        )
        return 201, RecordingView.model_validate(stored)

    in_query = {"raw_format": [raw_format]} if raw_format else {}
    async with idempotent(service, tenant, key) as respond:
        if is_multipart(request):
            async with receiving_form(request, service, tenant) as form:
                fields, [file] = from_form(RecordingFields, form.fields | in_query), form.files
                file.name = name or file.name
                response = await respond(fields, [file], keep)
        else:
            fields = from_form(RecordingFields, in_query)
            async with receiving_file(request, service, tenant, name or "recording") as file:
                response = await respond(fields, [file], keep)
    return created(response, "/v1/recordings")


@router.post("/uploads", status_code=201, responses=documented(409))
@for_editors
def begin_upload(wanted: UploadRequest, service: Services, tenant: TenantName) -> UploadView:
    """Get a URL that takes the file straight to S3. PUT it there, then complete the upload."""
    upload = service.uploads.begin(
        tenant, wanted.bytes, wanted.sha256.lower(), wanted.name, wanted.raw(), wanted.readmit
    )
    return UploadView.model_validate(upload)


@router.post("/uploads/{id}/complete", responses=documented(404, 409, 413, 415, 507))
@for_editors
async def complete_upload(id: str, service: Services, tenant: TenantName) -> RecordingView:
    """Check the size, hash and type of what arrived, and make it a recording. Safe to repeat."""
    recording = await service.offload(tenant, service.uploads.complete, tenant, id)
    return RecordingView.model_validate(recording)


@router.get("/recordings")
def find_recordings(
    service: Services,
    tenant: TenantName,
    sha256: Annotated[list[str], Query(min_length=1, max_length=MAX_HASHES)],
) -> FoundRecordings:
    """Find the recordings that you need not upload again. Repeat `sha256` for each."""
    hashes = {digest.lower() for digest in sha256}
    found = FoundRecordings.of(list(service.uploads.find_usable(tenant, hashes)))
    found.erased = service.uploads.erased(tenant, hashes)
    return found


@router.get("/recordings/{id}", responses=documented(404))
def get_recording(id: str, service: Services, tenant: TenantName) -> RecordingView:
    return RecordingView.model_validate(service.uploads.get(tenant, id))


@router.delete("/recordings/{id}", status_code=204, responses=documented(404, 409))
async def delete_recording(id: str, service: Services, tenant: TenantName) -> None:
    """Erase a recording that no job uses."""
    await service.offload(tenant, service.eraser.recording, tenant, id)
