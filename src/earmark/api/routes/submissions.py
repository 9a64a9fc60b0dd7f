"""Submitting one call."""

from functools import partial

from fastapi import Request, Response
from pydantic import Field

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.document import BINARY, form_schema, json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, idempotent
from earmark.api.problems import documented
from earmark.api.requests import JobFields, JobRequest, SubmissionFields, parts_of, receiving
from earmark.api.service import Service, Services
from earmark.api.uploads import File
from earmark.api.views import JobView
from earmark.jobs.idempotency import Progress

router = tenant_router("jobs")

REFUSALS = documented(404, 409, 415, 507)


class AcceptedJob(JobView):
    duplicate: bool = Field(description="The job existed, so this submission is free.")
    missing_legs: list[str] = Field(description="Those of `legs` for which no file came.")
    corrected_jobs: list[str] = Field(description="Other jobs of this audio that hold corrections.")


@router.post(
    "/jobs",
    status_code=202,
    response_model=AcceptedJob,
    response_description="A new job",
    responses={200: {"model": AcceptedJob, "description": "A duplicate"}} | REFUSALS,
    openapi_extra=request_body(
        form=form_schema(JobFields), json=json_schema(JobRequest), raw=BINARY
    ),
)
@for_editors
async def submit_job(
    request: Request, service: Services, tenant: TenantName, key: IdempotencyKey = None
) -> Response:
    """Upload a file, or name a recording that you uploaded before.

    With `legs`, repeat `file` for each leg. An archive with one call in it is that call. A body
    that is the file itself takes the form's fields in the query, with the file's `name`.

    The same audio with the same options is the same job: it is transcribed and billed once.
    """
    async with (
        idempotent(service, tenant, key) as respond,
        receiving(request, service, tenant, JobFields, JobRequest) as (sent, files),
    ):
        response = await respond(sent, files, partial(_submit, service, tenant, sent, files))
    request.state.job = response.body["id"]
    return created(response, "/v1/jobs")


def _submit(
    service: Service, tenant: str, sent: SubmissionFields, files: list[File], progress: Progress
) -> tuple[int, AcceptedJob]:
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    details, missing = sent.details("", sent.batch), list[str]()
    if isinstance(sent, JobFields):
        parts, reading = parts_of(files, details), sent.reading()
        call, accepted = service.unpacker.submit_call(tenant, profile, parts, reading, progress)
        missing += call.missing
    elif isinstance(sent, JobRequest):
        accepted = service.submitter.submit(
            tenant, profile, sent.recording, details, progress, raw_format=sent.raw()
        )
    duplicate = accepted.submission.duplicate
    return 200 if duplicate else 202, AcceptedJob.of(
        accepted, duplicate=duplicate, missing_legs=missing, corrected_jobs=accepted.corrected_jobs
    )
