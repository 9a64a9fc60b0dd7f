"""Correcting transcripts, and reading their earlier revisions."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import Request, Response
from pydantic import AfterValidator, Field, model_validator

from earmark.api.access import TenantName, tenant_router
from earmark.api.document import also_as_text
from earmark.api.problems import documented
from earmark.api.requests import Sent
from earmark.api.service import Services
from earmark.api.views import Format, TranscriptView, View
from earmark.domain.corrections import MAX_SEGMENT_CHARACTERS, MAX_SEGMENTS_AN_EDIT, Edit
from earmark.domain.serializing import storable
from earmark.exports import MEDIA_TYPES
from earmark.jobs.options import MAX_SPEAKER_CHARACTERS, MAX_SPEAKERS

router = tenant_router("corrections")

Text = Annotated[str, AfterValidator(storable)]


class SegmentCorrection(Sent):
    index: int = Field(ge=0, description="Its place in the transcript's `segments`, from 0.")
    text: Text = Field(max_length=MAX_SEGMENT_CHARACTERS, description="May be empty.")


class SpeakerCorrection(Sent):
    channel: int = Field(ge=0)
    name: Text = Field(max_length=MAX_SPEAKER_CHARACTERS)


class CorrectionRequest(Sent):
    revision: int = Field(ge=0, description="The `revision` of the transcript that you read.")
    segments: list[SegmentCorrection] = Field([], max_length=MAX_SEGMENTS_AN_EDIT)
    speakers: list[SpeakerCorrection] = Field([], max_length=MAX_SPEAKERS)

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        targets = len({s.index for s in self.segments}) + len({s.channel for s in self.speakers})
        if not targets or targets < len(self.segments) + len(self.speakers):
            raise ValueError("give at least one segment or speaker, and none twice")
        return self


class RevisionView(View):
    revision: int = Field(description="0 is the model's original.")
    created_at: datetime
    segments: list[int] = Field(description="The indexes of the segments that it changed.")
    speakers: list[int] = Field(description="The channels that it named.")

    @classmethod
    def of(cls, edit: Edit) -> Self:
        changed = {"segments": sorted(edit.segments), "speakers": sorted(edit.speakers)}
        return cls.model_validate(vars(edit) | changed)


class Revisions(View):
    items: list[RevisionView]


@router.post("/jobs/{id}/revisions", status_code=201, responses=documented(404, 409))
async def correct_transcript(
    id: str, sent: CorrectionRequest, request: Request, service: Services, tenant: TenantName
) -> RevisionView:
    """Correct segments and rename speakers, unless another edit came first. Nothing is billed."""
    texts = {segment.index: segment.text for segment in sent.segments}
    names = {speaker.channel: speaker.name for speaker in sent.speakers}
    edit = await service.offload(
        tenant, service.transcripts.correct, tenant, id, sent.revision, texts, names
    )
    request.state.job = id
    return RevisionView.of(edit)


@router.get("/jobs/{id}/revisions", responses=documented(404, 409))
async def list_revisions(id: str, service: Services, tenant: TenantName) -> Revisions:
    """List a transcript's revisions, oldest first."""
    edits = await service.offload(tenant, service.transcripts.revisions, tenant, id)
    return Revisions(items=[RevisionView.of(edit) for edit in edits])


@router.get(
    "/jobs/{id}/revisions/{revision}",
    response_model=TranscriptView,
    responses=also_as_text() | documented(404, 409),
)
async def get_revision(
    id: str, revision: int, service: Services, tenant: TenantName, format: Format = "json"
) -> Response:
    """Get the transcript as it was at a revision, in any format. Revision 0 is the model's."""
    text = await service.offload(tenant, service.transcripts.export, tenant, id, format, revision)
    return Response(text, media_type=MEDIA_TYPES[format])
