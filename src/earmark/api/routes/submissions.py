"""Submitting one file."""

from fastapi import Request, Response

from earmark.api.access import TenantName, tenant_router
from earmark.api.document import form_schema, json_schema, request_body
from earmark.api.idempotency import IdempotencyKey, created, once
from earmark.api.problems import documented
from earmark.api.requests import JobRequest, SubmissionFields, from_body, from_form
from earmark.api.service import Service, Services
from earmark.api.uploads import File, is_multipart, receiving_form
from earmark.api.views import AcceptedJob
from earmark.domain.errors import EarmarkError
from earmark.domain.jobs import Accepted

router = tenant_router("jobs")

REFUSALS = documented(400, 404, 408, 409, 413, 415, 507)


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
    async with once(service, tenant, key) as first:
        if is_multipart(request):
            async with receiving_form(request, service, tenant) as form:
                fields, [file] = from_form(SubmissionFields, form.fields), form.files
                answer = await first.answer(
                    fields, form.files, lambda: _upload(service, tenant, fields, file)
                )
        else:
            sent = await from_body(JobRequest, request)
            answer = await first.answer(sent, (), lambda: _reference(service, tenant, sent))
    request.state.job = answer.body["id"]
    return created(answer, "/v1/jobs")


def _upload(
    service: Service, tenant: str, sent: SubmissionFields, file: File
) -> tuple[int, AcceptedJob]:
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    details = sent.details(file.name, sent.batch)
    return _answer(service.submitter.submit_upload(tenant, profile, file.upload, details))


def _reference(service: Service, tenant: str, sent: JobRequest) -> tuple[int, AcceptedJob]:
    profile = service.profiles.choose(tenant, sent.profile, sent.choices())
    reference = (sent.recording, sent.details("", sent.batch))
    [outcome] = service.submitter.submit_references(tenant, profile, [reference])
    if isinstance(outcome, EarmarkError):
        raise outcome
    return _answer(outcome)


def _answer(accepted: Accepted) -> tuple[int, AcceptedJob]:
    return 200 if accepted.submission.duplicate else 202, AcceptedJob.from_accepted(accepted)
