"""How FFmpeg is told the format of headerless audio."""

import struct
from dataclasses import dataclass, field

from earmark.domain.raw import RawFormat

_OKI_ADPCM = 0x0010


@dataclass(frozen=True)
class Demuxer:
    """Where FFmpeg reads a codec only in a container, `header` is put before the file's bytes."""

    name: str
    options: dict[str, str] = field(default_factory=dict)
    header: bytes = b""


def demuxer_for(raw: RawFormat) -> Demuxer:
    match raw.codec.split("-"):
        case ["g722" | "g729" | "gsm"]:
            return Demuxer(raw.codec)
        case ["g723"]:
            return Demuxer("g723_1")
        case [*packing, "g726", kilobits]:  # RTP fills a byte from its low bits, and AAL2 its high.
            return Demuxer("g726" if packing else "g726le", {"code_size": str(int(kilobits) // 8)})
        case ["ilbc20" | "ilbc30"]:
            return Demuxer("ilbc", header=f"#!iLBC{raw.codec[4:]}\n".encode())
        case ["vox"]:
            fmt = struct.pack("<IHHIIHH", 16, _OKI_ADPCM, 1, raw.rate, raw.rate // 2, 1, 4)
            header = b"RIFF\xff\xff\xff\xffWAVEfmt " + fmt + b"data\xff\xff\xff\xff"
            return Demuxer("wav", {"ignore_length": "1"}, header)
    return Demuxer("mulaw" if raw.codec == "ulaw" else raw.codec, {"sample_rate": str(raw.rate)})
