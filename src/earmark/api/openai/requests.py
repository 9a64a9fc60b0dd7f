"""The form that OpenAI's clients send, with earmark's own details beside it."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field

from earmark.accounts.profiles import Choices
from earmark.api.openai.dialects import in_our_terms, unsupported
from earmark.api.requests import DetailFields, FileFields, Id, Words, as_list, from_form
from earmark.domain.options import ChannelMode, Profile
from earmark.domain.serializing import storable
from earmark.jobs.options import MAX_GLOSSARY_CHARACTERS, MAX_SPEAKERS

ResponseFormat = Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"]
Granularities = Annotated[list[Literal["word", "segment"]], BeforeValidator(as_list)]

_STREAMED_FORMATS = ("json", "text", "diarized_json")


class TranscriptionFields(FileFields, DetailFields):
    model: Id | None = Field(
        None, description="One of /v1/models. OpenAI's names, or none, mean your default profile."
    )
    response_format: ResponseFormat = "json"
    stream: bool = False
    language: Id | None = Field(None, description="One, or those to expect, such as `en,es`.")
    languages: Words | None = Field(None, description="With several, the language is detected.")
    prompt: str | None = Field(None, description="Joins the glossary. A long one keeps its end.")
    keywords: Words | None = Field(None, description="These join the glossary.")
    timestamp_granularities: Granularities | None = None
    temperature: float | None = Field(None, description="Has no effect, whatever its value.")
    channels: ChannelMode | None = None
    diarize: bool | None = Field(
        None, description="Tell speakers apart by voice, even if that takes a new job."
    )
    num_speakers: int | None = Field(
        None, ge=0, le=MAX_SPEAKERS, description="How many speak, or 0 to find out. Sets `diarize`."
    )

    @classmethod
    def read(cls, fields: Mapping[str, list[str]]) -> Self:
        sent = from_form(cls, in_our_terms(fields))
        if sent.stream and sent.response_format not in _STREAMED_FORMATS:
            raise unsupported(f"The formats that stream are {', '.join(_STREAMED_FORMATS)}.")
        if sent.wants_words and sent.response_format != "verbose_json":
            raise unsupported("Word timestamps need the response_format verbose_json.")
        return sent

    @property
    def wants_words(self) -> bool:
        return "word" in (self.timestamp_granularities or ())

    @property
    def wants_speakers(self) -> bool:
        return self.response_format == "diarized_json" and self.diarize is not False

    def choices(self, profile: Profile) -> Choices:
        languages = [self.language] if self.language else self.languages or []
        glossary = [*profile.options.glossary, *(self.keywords or ())]
        # Clients rely on OpenAI accepting a prompt of any length and using its end.
        room = MAX_GLOSSARY_CHARACTERS - sum(map(len, glossary))
        if self.prompt and room > 0:
            glossary.append(storable(self.prompt[-room:]))
        return Choices(
            language="auto" if len(languages) > 1 else next(iter(languages), None),
            channels=self.channels,
            glossary=glossary if self.keywords or self.prompt else None,
            words=self.wants_words or None,
            diarize=self.diarize,
            num_speakers=self.num_speakers,
        )
