"""Redacting stored calls, by hand or by filter, and the tenant's settings for redaction."""

from typing import Annotated, Self

from fastapi import Request
from pydantic import AfterValidator, Field, model_validator

from earmark.api.access import CurrentCaller, TenantName, administers, for_editors, tenant_router
from earmark.api.calls import CallSelection, CallView
from earmark.api.document import json_schema, request_body
from earmark.api.limits import SharedWords
from earmark.api.problems import documented
from earmark.api.requests import Sent, Versioned, Words, from_body
from earmark.api.routes.corrections import RevisionView
from earmark.api.routes.erasures import PreviewView
from earmark.api.service import Service, Services
from earmark.api.views import View
from earmark.domain.calls import CallFilter
from earmark.domain.corrections import MAX_SEGMENTS_AN_EDIT
from earmark.domain.errors import InvalidRequest
from earmark.domain.redaction import KINDS, OTHER, RedactionSettings, label_of
from earmark.redaction.finding import LANGUAGES

router = tenant_router("redaction")


def _known_kind(kind: str) -> str:
    if kind not in (*KINDS, OTHER):
        raise ValueError(f"choose from {', '.join(KINDS)} and {OTHER}")
    return kind


class SettingsRequest(Versioned):
    """What is left out stays as it is."""

    terms: Words | None = Field(None, description="Redacted as the kind `term`.")
    keep: Words | None = Field(None, description="Never taken for a name, such as your company's.")
    delete_originals: bool | None = Field(
        None, description="Delete a stored original once its redacted copy is safe."
    )


class KindView(View):
    name: str
    label: str
    description: str
    languages: list[str] | None = Field(description="Null if it is found in any language.")


class RedactionView(View):
    terms: SharedWords
    keep: SharedWords
    delete_originals: bool
    version: int = Field(description="It rises with each change.")
    kinds: list[KindView]
    pending: int = Field(description="Stored jobs that wait for their redaction.")
    failed: int = Field(description="Stored jobs whose redaction has failed. Retry their tasks.")


class Selection(CallSelection):
    all_calls: bool = Field(False, description="Give this in place of a filter.")

    def filter(self) -> CallFilter:
        if bool((only := super().filter()).given) == self.all_calls:
            raise InvalidRequest("Give a filter, or else all_calls.")
        return only


class StoredRequest(Selection):
    redact: Words = Field(description="The kinds, or `all`.")
    expected: int | None = Field(
        None, ge=0, description="The preview's count. If it has changed, nothing is redacted."
    )


class QueuedView(View):
    calls: int
    jobs: int


class ChosenWords(Sent):
    segment: int = Field(ge=0, description="Its place in the transcript's `segments`, from 0.")
    start: int = Field(ge=0, description="In code points of its `text`.")
    end: int = Field(gt=0)


class Stretch(Sent):
    start: float = Field(ge=0)
    end: float = Field(gt=0)


class HandRequest(Sent):
    revision: int = Field(ge=0, description="The `revision` of the transcript that you read.")
    kind: Annotated[str, AfterValidator(_known_kind)] = OTHER
    words: list[ChosenWords] = Field([], max_length=MAX_SEGMENTS_AN_EDIT)
    times: list[Stretch] = Field([], max_length=MAX_SEGMENTS_AN_EDIT)

    @model_validator(mode="after")
    def _chooses_something(self) -> Self:
        if not (self.words or self.times):
            raise ValueError("give words, times or both")
        return self


@router.get("/redaction")
def get_redaction(service: Services, tenant: TenantName) -> RedactionView:
    """Get your settings, the kinds of personal data, and the progress with stored calls."""
    return _view(service, tenant, service.redactor.settings(tenant))


@router.put("/redaction", responses=documented(409))
@administers
def change_redaction(sent: SettingsRequest, service: Services, tenant: TenantName) -> RedactionView:
    """Change your settings. They make no new job, and apply to what is redacted from now on."""
    saved = service.redactor.change_settings(
        tenant, sent.terms, sent.keep, sent.delete_originals, sent.version
    )
    return _view(service, tenant, saved)


@router.post("/redactions/preview", openapi_extra=request_body(json=json_schema(Selection)))
async def preview_redaction(request: Request, service: Services, tenant: TenantName) -> PreviewView:
    """Count the calls that would be redacted. This changes nothing."""
    only = (await from_body(Selection, request)).filter()
    count, examples = await service.offload(tenant, service.redactor.preview, tenant, only)
    return PreviewView(calls=count, examples=[*map(CallView.of, examples)])


@router.post(
    "/redactions",
    status_code=202,
    responses=documented(409),
    openapi_extra=request_body(json=json_schema(StoredRequest)),
)
async def redact_calls(request: Request, service: Services, tenant: TenantName) -> QueuedView:
    """Redact stored calls in the background, with all their revisions. It is free, and final."""
    sent = await from_body(StoredRequest, request)
    calls, jobs = await service.offload(
        tenant, service.redactor.request, tenant, sent.filter(), sent.redact, sent.expected
    )
    return QueuedView(calls=calls, jobs=jobs)


@router.post("/jobs/{id}/redactions", status_code=201, responses=documented(404, 409))
@for_editors
async def redact_by_hand(
    id: str,
    sent: HandRequest,
    request: Request,
    service: Services,
    tenant: TenantName,
    caller: CurrentCaller,
) -> RevisionView:
    """Remove words, or stretches of time, from every revision, the index and the audio."""
    words = [(chosen.segment, chosen.start, chosen.end) for chosen in sent.words]
    times = [(stretch.start, stretch.end) for stretch in sent.times]
    change = sent.revision, sent.kind, words, times, caller.actor
    edit = await service.offload(tenant, service.redactor.by_hand, tenant, id, *change)
    request.state.job = id
    return RevisionView.of(edit)


def _view(service: Service, tenant: str, settings: RedactionSettings) -> RedactionView:
    pending, failed = service.redactor.backlog(tenant)
    kinds = [
        {"name": k, "label": label_of(k), "description": about, "languages": LANGUAGES.get(k)}
        for k, about in KINDS.items()
    ]
    state = {"kinds": kinds, "pending": pending, "failed": failed}
    return RedactionView.model_validate(vars(settings) | state)
