"""Submitting a request whose format may want speakers, as OpenAI's `diarized_json` does."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from earmark.audio.opening import seems_mono
from earmark.db.calls.idempotency import NO_KEY, Progress
from earmark.domain.jobs import Accepted, Details, Recording
from earmark.domain.options import Options, Profile
from earmark.domain.raw import RawFormat
from earmark.jobs.submitting import Source, Submitter
from earmark.storage import Upload

_ALWAYS = datetime(9999, 1, 1, tzinfo=UTC)


def diarizing(options: Options) -> Options:
    return replace(options, diarize=True)


@dataclass(frozen=True)
class FormatSubmitter(Submitter):
    """Submits a request that did not ask for `diarize`, so that its format makes no second job.

    The first request for a file decides: it is diarized if that one wants speakers and the file
    is mono. Later requests join that job in any format. A split-channel call gets the same job
    as on every other route.
    """

    wants_speakers: bool

    def submit(
        self,
        tenant: str,
        profile: Profile,
        source: Source,
        details: Details,
        progress: Progress = NO_KEY,
        number: int = 0,
        raw_format: RawFormat | None = None,
    ) -> Accepted:
        if isinstance(source, Upload):
            recording = self.recordings.describe(tenant, source, details.name, raw_format)
            profile = self._profile(profile, recording, source)
        return super().submit(tenant, profile, source, details, progress, number, raw_format)

    def _profile(self, profile: Profile, recording: Recording, upload: Upload) -> Profile:
        own, other = profile.options, diarizing(profile.options)
        if self.wants_speakers and self._is_one_track(own, recording, upload):
            own, other = other, own
        # A submission can join one other job, and the profile may already have one in mind.
        is_finished = self.store.intake.is_finished
        if (
            profile.earlier_options
            and is_finished(recording, profile)
            and not is_finished(recording, Profile(diarizing(profile.options)))
        ):
            return profile
        return replace(profile, options=own, earlier_options=other, ignored_until=_ALWAYS)

    def _is_one_track(self, options: Options, recording: Recording, upload: Upload) -> bool:
        with upload.path.open("rb") as file:
            limits, raw_format = self.recordings.limits, recording.raw_format
            return options.channels == "mix" or seems_mono(file, limits, raw_format)
