"""The results of an evaluation."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from earmark.domain.transcript import Notice
from earmark.runs.evaluation.scoring import Score, score, total, unit
from earmark.runs.evaluation.speakers import COLLAR_SECONDS, SpeakerScore, total_speakers
from earmark.runs.results import Problem

UNKNOWN_LANGUAGE = "unknown"


@dataclass(frozen=True)
class FileResult:
    """A file that failed has an `error` and an empty hypothesis, so all its words are missed."""

    audio: Path
    language: str | None
    reference: str | None
    hypothesis: str
    error: Problem | None = None
    speakers: SpeakerScore | None = None
    warnings: tuple[Notice, ...] = ()

    @cached_property
    def score(self) -> Score | None:
        if self.reference is None:
            return None
        return score(self.reference, self.hypothesis, self.language)

    def to_json(self) -> dict[str, Any]:
        return {
            "audio": str(self.audio),
            "language": self.language,
            "unit": unit(self.language),
            "reference": self.reference,
            "hypothesis": self.hypothesis,
            "score": self.score and self.score.to_json(),
            "error": self.error and asdict(self.error),
            "speakers": self.speakers and self.speakers.to_json(),
            "warnings": [asdict(warning) for warning in self.warnings],
        }


@dataclass(frozen=True)
class Report:
    model: str
    files: tuple[FileResult, ...]
    audio_seconds: float
    wall_seconds: float

    @property
    def speed(self) -> float:
        """Return the speed in multiples of real time."""
        return self.audio_seconds / self.wall_seconds

    @property
    def overall(self) -> Score:
        return total(file.score for file in self.files if file.score)

    @property
    def by_language(self) -> dict[str, Score]:
        scores: dict[str, list[Score]] = {}
        for file in self.files:
            if file.score:
                scores.setdefault(file.language or UNKNOWN_LANGUAGE, []).append(file.score)
        return {language: total(scores[language]) for language in sorted(scores)}

    @property
    def speakers(self) -> SpeakerScore | None:
        scores = [file.speakers for file in self.files if file.speakers]
        return total_speakers(scores) if scores else None

    @property
    def failed(self) -> list[FileResult]:
        return [file for file in self.files if file.error]

    def worst(self, count: int) -> list[tuple[Path, Score]]:
        """Return the files with the most errors, which affect the overall rate the most."""
        wrong = [
            (file.audio, file.score) for file in self.files if file.score and file.score.errors
        ]
        return sorted(wrong, key=lambda entry: -entry[1].errors)[:count]

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "audio_seconds": self.audio_seconds,
            "wall_seconds": self.wall_seconds,
            "speed": self.speed,
            "failed": len(self.failed),
            "overall": self.overall.to_json(),
            "languages": {
                language: {"unit": unit(language), **subtotal.to_json()}
                for language, subtotal in self.by_language.items()
            },
            "speakers": self.speakers and {"collar": COLLAR_SECONDS, **self.speakers.to_json()},
            "files": [file.to_json() for file in self.files],
        }
