"""Correcting transcripts, and reading their earlier revisions."""

from datetime import datetime
from typing import Annotated, Self

from fastapi import Query, Request, Response
from pydantic import AfterValidator, Field, model_validator

from earmark.api.access import CurrentCaller, TenantName, for_editors, polled, tenant_router
from earmark.api.document import also_as_text
from earmark.api.problems import documented
from earmark.api.requests import Sent
from earmark.api.service import Services
from earmark.api.views import Format, TranscriptView, View
from earmark.calls.speakers import SpeakerRequest
from earmark.domain.corrections import MAX_SEGMENT_CHARACTERS, MAX_SEGMENTS_AN_EDIT, Edit
from earmark.domain.history import Revision
from earmark.domain.serializing import storable
from earmark.domain.speakers.roles import Role
from earmark.domain.users import Author
from earmark.exports import MEDIA_TYPES
from earmark.jobs.options import MAX_SPEAKER_CHARACTERS, MAX_SPEAKERS

router = tenant_router("corrections")

Text = Annotated[str, AfterValidator(storable)]
Name = Annotated[Text, Field(max_length=MAX_SPEAKER_CHARACTERS)]


class SegmentCorrection(Sent):
    index: int = Field(ge=0, description="Its place in the transcript's `segments`, from 0.")
    text: Annotated[Text, Field(max_length=MAX_SEGMENT_CHARACTERS)] | None = Field(
        None, description="May be empty."
    )
    speaker: Name | None = Field(
        None, description="Moves the segment to this label, which may be new. Null is nobody."
    )
    restore: int | None = Field(
        None, ge=0, description="In place of both: the revision whose text and speaker come back."
    )

    @property
    def moves(self) -> bool:
        return "speaker" in self.model_fields_set

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if (self.text is not None or self.moves) == (self.restore is not None):
            raise ValueError("give text, speaker or both, or else restore")
        return self


class SpeakerCorrection(Sent):
    label: Name | None = Field(None, description="The speaker's label in the transcript you read.")
    channel: int | None = Field(None, ge=0, description="In place of `label`.")
    name: Name | None = Field(None, description="The new label.")
    role: Role | None = Field(None, description="Null clears the role. Leave it out to keep it.")
    merge_into: Name | None = Field(None, description="The label that takes all of their lines.")

    @model_validator(mode="after")
    def _is_one_change_to_one_speaker(self) -> Self:
        if (self.label is None) == (self.channel is None):
            raise ValueError("give either label or channel")
        describes = self.name is not None or "role" in self.model_fields_set
        if describes == (self.merge_into is not None):
            raise ValueError("give name, role or both, or else merge_into")
        return self

    def to_request(self) -> SpeakerRequest:
        who = self.label or "" if self.channel is None else self.channel
        sets_role = "role" in self.model_fields_set
        return SpeakerRequest(who, self.name, self.role, sets_role, self.merge_into)


class CorrectionRequest(Sent):
    revision: int = Field(ge=0, description="The `revision` of the transcript that you read.")
    segments: list[SegmentCorrection] = Field([], max_length=MAX_SEGMENTS_AN_EDIT)
    speakers: list[SpeakerCorrection] = Field([], max_length=MAX_SPEAKERS)

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        speakers = {(s.label, s.channel) for s in self.speakers}
        targets = len({s.index for s in self.segments}) + len(speakers)
        if not targets or targets < len(self.segments) + len(self.speakers):
            raise ValueError("give at least one segment or speaker, and none twice")
        return self


class RevisionView(View):
    revision: int = Field(description="0 is the model's original.")
    created_at: datetime
    segments: list[int] = Field(description="The indexes of the segments that it changed or moved.")
    speakers: list[int] = Field(description="The channels that it named.")
    changed_speakers: bool = Field(description="Whether it changed a name, a role or who spoke.")
    author: Author | None = Field(description="Null for the model, and for automatic redaction.")

    @classmethod
    def of(cls, edit: Edit) -> Self:
        changes = edit.speaker_changes
        return cls(
            revision=edit.revision,
            created_at=edit.created_at,
            segments=sorted({*edit.segments, *changes.moves}),
            speakers=sorted(id for id in edit.speakers if isinstance(id, int)),
            changed_speakers=any((edit.speakers, changes.roles, changes.merges, changes.moves)),
            author=edit.author,
        )


class Revisions(View):
    items: list[RevisionView]


class History(View):
    items: list[Revision]


@router.post("/jobs/{id}/revisions", status_code=201, responses=documented(404, 409))
@for_editors
async def correct_transcript(
    id: str,
    sent: CorrectionRequest,
    request: Request,
    service: Services,
    tenant: TenantName,
    caller: CurrentCaller,
) -> RevisionView:
    """Correct segments and speakers, unless another edit came first. Nothing is billed."""
    texts = {segment.index: segment.text for segment in sent.segments if segment.text is not None}
    moves = {segment.index: segment.speaker for segment in sent.segments if segment.moves}
    restores = {each.index: each.restore for each in sent.segments if each.restore is not None}
    speakers = [speaker.to_request() for speaker in sent.speakers]
    change = (sent.revision, texts, speakers, moves, restores, caller.actor)
    edit = await service.offload(tenant, service.transcripts.correct, tenant, id, *change)
    request.state.job = id
    return RevisionView.of(edit)


@router.get("/jobs/{id}/revisions", responses=documented(404, 409))
@polled
async def list_revisions(
    id: str,
    service: Services,
    tenant: TenantName,
    after: Annotated[
        int | None, Query(ge=0, le=2**31 - 1, description="List only the revisions after this one.")
    ] = None,
) -> Revisions:
    """List a transcript's revisions, oldest first."""
    edits = await service.offload(tenant, service.transcripts.revisions, tenant, id, after)
    return Revisions(items=[RevisionView.of(edit) for edit in edits])


@router.get("/jobs/{id}/history", responses=documented(404, 409))
async def get_history(id: str, service: Services, tenant: TenantName) -> History:
    """List what each correction changed, oldest first. Redacted words are in none of them."""
    return History(items=await service.offload(tenant, service.transcripts.history, tenant, id))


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
