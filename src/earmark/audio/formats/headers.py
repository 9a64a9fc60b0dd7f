"""Sizes declared in container headers, which FFmpeg does not tell apart from its estimates."""

import re
from dataclasses import dataclass
from functools import partial

from earmark.audio.formats import ogg
from earmark.audio.formats.tags import id3_size
from earmark.audio.reader import Reader

# What recorders that cannot seek leave in a 32-bit size field: 0, or a value near 2 or 4 GiB.
_PLACEHOLDERS = (range(1), range(0x7F000000, 0x80010000), range(0xFFFF0000, 2**32))
_MAX_CHUNKS = 256
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")

# Registered WAV format tags that FFmpeg does not know, and the ones that it knows for the codecs.
_G722, _G729 = 0x028F, 0x0083
_WAV_TAGS = dict.fromkeys((0x0065, 0xA112), _G722) | dict.fromkeys(
    (0x0044, 0x0133, 0x0134, 0xA103, 0xA114, 0xA11E, 0xA11F, 0xA123), _G729
)
_EXTENSIBLE = 0xFFFE

_big = partial(int.from_bytes, byteorder="big")
_little = partial(int.from_bytes, byteorder="little")


@dataclass(frozen=True)
class Xing:
    frames: int
    end: int | None

    def seconds(self, rate: int) -> float:
        return self.frames * (1152 if rate >= 32_000 else 576) / rate


def is_cut_short(reader: Reader, container: str) -> bool:
    """Return whether the file's own structure says that more bytes should follow."""
    return _declared_end(reader, container) > reader.size + 8


def misstates_length(reader: Reader, container: str) -> bool:
    """Return whether FFmpeg's length is a placeholder, or covers only part of the file."""
    match container:
        case "wav":
            return wav_outgrew_its_header(reader)
        case "avi":
            return not _declared_end(reader, container)
        case "ogg":
            return ogg.is_chained(reader)
    return False


def wav_outgrew_its_header(reader: Reader) -> bool:
    """Detect audio past the stated end, as when a recorder died between header updates."""
    head = reader.at(0, 36)
    if head.startswith(b"RF64"):
        return not _little(head[28:36])
    end = _wav_end(reader) if head.startswith(b"RIFF") and head[8:12] == b"WAVE" else 0
    if not end or reader.size - end < 1024:
        return False
    following = reader.at(end, 16)
    if re.match(rb"\0?(ID3|TAG|APETAGEX|LIST|id3 )", following):
        return False
    chunk = re.match(rb"\0?[\w ]{4}(....)", following, re.DOTALL)
    return not chunk or end + _little(chunk[1]) > reader.size


def wav_size_correction(reader: Reader) -> dict[int, bytes]:
    """Return an offset and the bytes to put there, so that a WAV's audio runs to the file's end."""
    if reader.at(0, 4) == b"RF64":
        return {28: reader.size.to_bytes(8, "little")}
    return {_wav_chunk(reader, b"data")[0] - 4: b"\xff" * 4}


def wav_format_corrections(reader: Reader) -> dict[int, bytes]:
    """Return offsets and the bytes to put there, so that FFmpeg recognizes a WAV's codec."""
    start = _wav_chunk(reader, b"fmt ")[0] if reader.at(8, 4) == b"WAVE" else 0
    fmt = reader.at(start, 26) if start else b""
    at = 24 if _little(fmt[:2]) == _EXTENSIBLE else 0
    tag = _little(fmt[at : at + 2])
    corrections = {start + at: _WAV_TAGS[tag].to_bytes(2, "little")} if tag in _WAV_TAGS else {}
    # Recorders copy the rate of 8000 from SDP, though 8000 bytes of G.722 hold 16,000 samples.
    if _WAV_TAGS.get(tag, tag) == _G722 and _little(fmt[4:8]) == _little(fmt[8:12]) == 8000:
        corrections[start + 4] = (16_000).to_bytes(4, "little")
    return corrections


def xing(reader: Reader) -> Xing | None:
    """Read the frame count that an MP3 encoder wrote, unless more audio was appended later."""
    start = id3_size(reader.at(0, 10))
    found = re.search(rb"(?:Xing|Info)\0\0\0(.)(....)(....)", reader.at(start, 64), re.DOTALL)
    if not found or not found[1][0] & 1 or not _big(found[2]):
        return None
    end = start + _big(found[3]) if found[1][0] & 2 else None
    return None if end and reader.size > end * 1.05 else Xing(_big(found[2]), end)


def last_cluster(reader: Reader) -> tuple[int, float] | None:
    """Return the offset and the time, at the usual scale, of a Matroska file's last cluster."""
    tail = reader.tail(2**20)
    at = tail.rfind(b"\x1f\x43\xb6\x75")
    if at < 0 or at + 32 > len(tail):
        return None
    body = tail[at + 4 + _vint_width(tail[at + 4]) :]
    found = re.match(rb"(?:\xbf\x84....)?\xe7([\x81-\x88])(.{8})", body, re.DOTALL)
    if not found:
        return None
    return reader.size - len(tail) + at, _big(found[2][: found[1][0] & 0x0F]) / 1000


def _declared_end(reader: Reader, container: str) -> int:
    head = reader.at(0, 4096)
    match container:
        case "wav" if head.startswith((b"RF64", b"BW64")):
            return _little(head[20:28])
        case "wav":
            return _wav_end(reader)
        case "w64":
            size = _little(head[16:24])
            return size if size < 2**62 else 0
        case "avi":
            return _stated(_little(head[4:8]))
        case "aiff":
            return _stated(_big(head[4:8]))
        case "au":
            return _stated(_big(head[8:12]))
        case "asf" if (at := head.find(_ASF_FILE_PROPERTIES)) >= 0:
            is_broadcast = _little(head[at + 88 : at + 92]) & 1
            return 0 if is_broadcast else _little(head[at + 40 : at + 48])
        case "mp3":
            return (header.end or 0) if (header := xing(reader)) else 0
        case "mov":
            return _mp4_end(reader)
        case "matroska":
            return _matroska_end(head)
        case "ogg":
            return ogg.declared_end(reader)
        case "caf":
            return _caf_end(reader)
    return 0


def _wav_end(reader: Reader) -> int:
    start, size = _wav_chunk(reader, b"data")
    return start + size if _stated(size) else 0


def _wav_chunk(reader: Reader, name: bytes) -> tuple[int, int]:
    """Return the offset of a chunk's content and its stated size, or zeros if there is none."""
    offset = 12
    for _ in range(_MAX_CHUNKS):
        chunk = reader.at(offset, 8)
        size = _little(chunk[4:])
        if chunk.startswith(name):
            return offset + 8, size
        offset += 8 + size + size % 2
    return 0, 0


def _mp4_end(reader: Reader) -> int:
    offset = 0
    for _ in range(_MAX_CHUNKS):
        box = reader.at(offset, 16)
        size = _big(box[8:16]) if _big(box[:4]) == 1 else _big(box[:4])
        if size < 8 or not box[4:8].isalnum():
            break
        offset += size
    return offset


def _matroska_end(head: bytes) -> int:
    at = head.find(b"\x18\x53\x80\x67", 0, len(head) - 12) + 4
    if at < 4:
        return 0
    width = _vint_width(head[at])
    unknown = (1 << 7 * width) - 1
    size = _big(head[at : at + width]) & unknown
    return 0 if size == unknown else at + width + size


def _caf_end(reader: Reader) -> int:
    offset = 8
    for _ in range(_MAX_CHUNKS):
        chunk = reader.at(offset, 12)
        size = int.from_bytes(chunk[4:], "big", signed=True)
        if size <= 0:
            break
        offset += 12 + size
    return offset


def _stated(size: int) -> int:
    return 0 if any(size in placeholder for placeholder in _PLACEHOLDERS) else size


def _vint_width(first: int) -> int:
    return 9 - first.bit_length()
