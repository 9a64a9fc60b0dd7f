"""The formats of headerless audio, which only a file's name or its owner can tell."""

import re
from dataclasses import dataclass
from io import BufferedReader, FileIO
from pathlib import Path
from typing import Self

from earmark.domain.errors import InvalidRequest

# Bits a sample. These names are stored, in the database and in joined legs, so they never change.
_LINEAR = {"u8": 8, "s8": 8, "s16le": 16, "s16be": 16, "s24le": 24, "s32le": 32, "f32le": 32}
_ANY_RATE = {"alaw": 8, "ulaw": 8, "vox": 4} | _LINEAR
# The sample rate, and bits a second.
_ONE_RATE = {
    "g722": (16_000, 64_000),
    "g723": (8000, 6400),
    "g729": (8000, 8000),
    "gsm": (8000, 13_200),
    "ilbc20": (8000, 15_200),
    "ilbc30": (8000, 13_333),
} | {
    f"{packing}g726-{kilobits}": (8000, kilobits * 1000)
    for packing in ("", "aal2-")
    for kilobits in (16, 24, 32, 40)
}
CODECS = (*_ANY_RATE, *_ONE_RATE)
_RATES = range(4000, 192_001)

_SPELLINGS = {
    spelling: codec
    for codec, spellings in {
        "alaw": "al alw a-law pcma g711a pcm_alaw",
        "ulaw": "ul ulw mu mulaw u-law mu-law μ-law pcmu g711u pcm_mulaw",
        "s16le": "s16 sln slin l16 pcm16 linear16 pcm_s16le",
        "vox": "oki dialogic",
        "g723": "g7231 g723_1",
        "g729": "g729a",
        "g726-32": "g726",
        "aal2-g726-32": "g726aal2",
        "ilbc30": "ilbc",
    }.items()
    for spelling in spellings.split()
}


@dataclass(frozen=True)
class RawFormat:
    """One channel of samples or frames with no header."""

    codec: str
    rate: int

    def __str__(self) -> str:
        return f"{self.codec}:{self.rate}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read CODEC:RATE. Only linear PCM, which has no usual rate, must state one."""
        name, _, stated = (part.strip() for part in text.lower().partition(":"))
        name = name.replace(".", "")
        codec = _SPELLINGS.get(name, name)
        if codec not in CODECS:
            raise InvalidRequest(
                f"A raw format is CODEC:RATE, such as s16le:8000. Codecs: {', '.join(CODECS)}."
            )
        usual = _ONE_RATE[codec][0] if codec in _ONE_RATE else 8000
        if not stated and codec not in _LINEAR:
            return cls(codec, usual)
        number = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]{1,3})?) ?(k?)(?:hz)?", stated)
        rate = round(float(number[1]) * (1000 if number[2] else 1)) if number else 0
        if codec in _ONE_RATE:
            # SDP calls G.722 "G722/8000", after the clock of its packets.
            if rate not in (usual, 8000):
                raise InvalidRequest(f"The sample rate of {codec} is always {usual}.")
            return cls(codec, usual)
        if rate not in _RATES:
            raise InvalidRequest(
                f"A raw format needs a sample rate from {_RATES[0]} to {_RATES[-1]}, "
                f"as in {codec}:8000."
            )
        return cls(codec, rate)

    @staticmethod
    def for_name(file_name: str) -> "RawFormat | None":
        return _BY_SUFFIX.get(suffix_of(file_name))

    def seconds(self, size: int) -> float:
        """Return how long this many bytes last."""
        if self.codec in _ONE_RATE:
            return 8 * size / _ONE_RATE[self.codec][1]
        return 8 * size / (_ANY_RATE[self.codec] * self.rate)


_BY_SUFFIX = (
    {
        f".{suffix}": RawFormat.parse(suffix)
        for suffix in (
            *_ONE_RATE.keys() - {"ilbc20", "ilbc30"},
            *("alaw", "al", "alw", "pcma", "g711a", "vox", "g726", "g729a", "ilbc"),
            *("ulaw", "ul", "ulw", "mu", "mulaw", "pcmu", "g711u"),
        )
    }
    | {f".{suffix}": RawFormat("s16le", 8000) for suffix in ("sln", "slin", "sln8", "r8", "l16")}
    | {
        f".{stem}{rate // 1000}": RawFormat("s16le", rate)
        for stem in ("sln", "slin")
        for rate in (12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000)
    }
    | {
        ".r16": RawFormat("s16le", 16_000),
        ".r24": RawFormat("s24le", 24_000),
        ".r32": RawFormat("s32le", 32_000),
    }
)
# Asterisk means μ-law by .pcm and nearly everyone else linear samples, so it names no codec.
AMBIGUOUS_SUFFIXES = frozenset({".raw", ".pcm", ".g711", ".s16", ".s16le", ".sw"})
UNDECODABLE_SUFFIXES = {".siren7": "Siren7", ".siren14": "Siren14", ".g719": "G.719"}
HEADERLESS_SUFFIXES = AMBIGUOUS_SUFFIXES.union(_BY_SUFFIX, UNDECODABLE_SUFFIXES)


def suffix_of(file_name: str) -> str:
    _, dot, extension = file_name.rpartition(".")
    return dot + extension.lower()


class AudioFile(BufferedReader):
    """An open recording, with the format in which to read it if it has no header."""

    def __init__(self, path: Path, raw_format: RawFormat | None) -> None:
        super().__init__(FileIO(path))
        self.raw_format = raw_format
