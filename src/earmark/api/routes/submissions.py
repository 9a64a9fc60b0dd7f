"""Submitting one file."""

from functools import partial

from fastapi import Request, Response
from pydantic import Field

from earmark.api.access import TenantName, tenant_router
from earmark.api.document import form_schema, json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, idempotent
from earmark.api.problems import documented
from earmark.api.requests import JobRequest, SubmissionFields, receiving
from earmark.api.service import Service, Services
from earmark.api.uploads import File
from earmark.api.views import JobView
from earmark.jobs.idempotency import Progress

router = tenant_router("jobs")

REFUSALS = documented(404, 409, 415, 507)


class AcceptedJob(JobView):
    duplicate: bool = Field(description="The job existed, so this submission is free.")


@router.post(
    "/jobs",
    status_code=202,
    response_model=AcceptedJob,
    response_description="A new job",
    responses={200: {"model": AcceptedJob, "description": "A duplicate"}} | REFUSALS,
    openapi_extra=request_body(form=form_schema(SubmissionFields), json=json_schema(JobRequest)),
)
async def submit_job(
    request: Request, service: Services, tenant: TenantName, key: IdempotencyKey = None
) -> Response:
    """Upload a file, or name a recording that you uploaded before.

    The same audio with the same options is the same job: it is transcribed and billed once.
    """
    async with (
        idempotent(service, tenant, key) as respond,
        receiving(request, service, tenant, SubmissionFields, JobRequest) as (sent, files),
    ):
        response = await respond(sent, files, partial(_submit, service, tenant, sent, files))
    request.state.job = response.body["id"]
    return created(response, "/v1/jobs")


def _submit(
    service: Service, tenant: str, sent: SubmissionFields, files: list[File], progress: Progress
) -> tuple[int, AcceptedJob]:
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    source = sent.recording if isinstance(sent, JobRequest) else files[0].upload
    details = sent.details(files[0].name if files else "", sent.batch)
    accepted = service.submitter.submit(tenant, profile, source, details, progress)
    duplicate = accepted.submission.duplicate
    return 200 if duplicate else 202, AcceptedJob.of(accepted, duplicate=duplicate)
