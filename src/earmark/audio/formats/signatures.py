"""Tell by its bytes whether a file states its own format.

FFmpeg's guess will not do: it takes A-law for GSM, and finds MP3 frames in any samples.
"""

import re
from collections.abc import Callable

HEAD_BYTES = 65_536
LEGS = b"\x89earmark-legs\r\n\x01"

# Quiet G.711 is all letters, so a short word alone is no signature.
_MAGIC = re.compile(
    rb"(RIFF|RIFX|RF64|BW64)....(WAVE|AVI |QLCM)|riff\x2e\x91\xcf\x11|FORM....AIF[FC]|caff\0\x01"
    rb"|\0...(ftyp|moov|mdat|free|wide|skip)|fLaC[\0\x80]|OggS\0|(ID3|ea3)[\x02-\x04]\0|\.snd\0\0"
    rb"|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75\x8e\x66|#!AMR|#!iLBC[23]0\n|\x02?#!SILK|NIST_1A\n"
    rb"|FLV\x01|MAC .[\x0e-\x10]|wvpk...\0|TTA1.\0|MPCKSH|MP\+[\x07\x17]|[\x02\x03]ds[s2]|\.RMF\0"
    rb"|\.ra\xfd|Creative Voice|nut/multimedia|\x06\x0e\x2b\x34\x02\x05|\xb7\xd8\0\x20\x37\x49"
    rb"|\0\0\x01\xba[\x21-\x7f]|\x7f\xfe\x80\x01[\xfc-\xff]|" + re.escape(LEGS),
    re.DOTALL,
)
_AC3 = re.compile(rb"\x0b\x77..(.[\x20-\x87])(.{58,3834}\x0b\x77..\1){4}", re.DOTALL)
_SYNC = re.compile(rb"\xff(?=[\xe2-\xe7\xf0-\xff][\0-\xef])")
_FRAMES_IN_A_ROW = 10
_GSM_FRAME = 33
# Kilobits a second, by whether the version is MPEG-1 and by the layer.
_LOW = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_MPEG_KILOBITS = {
    (True, 1): tuple(range(32, 449, 32)),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): _LOW,
    (False, 3): _LOW,
}


def has_header(head: bytes) -> bool:
    """Look for a container's magic bytes, or for a run of frames that each have a header."""
    head = head[:HEAD_BYTES]
    return (
        bool(_MAGIC.match(head) or _AC3.match(head))
        or is_gsm(head)
        or _is_transport_stream(head)
        or has_frames(head, within=4096)
        or has_frames(head.lstrip(b"\0"), within=3)  # Padding, as where a tag was wiped.
    )


def is_gsm(head: bytes) -> bool:
    """Each GSM frame begins with the four bits 0xD. So does half of any quiet A-law."""
    return len(head) > 31 * _GSM_FRAME and any(
        _share_of_0xd(part[::_GSM_FRAME]) > 0.96 and _share_of_0xd(part) < 0.5
        for part in (head[:2048], head)
    )


def has_frames(head: bytes, within: int) -> bool:
    """Look for MP3 or AAC frames, each of which ends where the next begins."""
    return any(
        _is_run(head, sync.start(), frame_size)
        for sync in _SYNC.finditer(head, 0, within)
        for frame_size in (_mpeg_frame_size, _adts_frame_size)
    )


def _share_of_0xd(data: bytes) -> float:
    return 1 - len(data.translate(None, bytes(range(0xD0, 0xE0)))) / len(data)


def _is_transport_stream(head: bytes) -> bool:
    marks = (head[start::size][:32] for start, size in ((0, 188), (4, 192)))
    return any(mark == b"G" * 32 for mark in marks) and b"G\x40\0" in head


def _is_run(head: bytes, start: int, frame_size: Callable[[bytes], int]) -> bool:
    at = start
    for count in range(_FRAMES_IN_A_ROW):
        header = head[at : at + 6]
        if len(header) < 6:  # A short file counts if it is frames from end to end.
            return start == 0 and (at == len(head) or count > 3)
        if header[:2] != head[start : start + 2] or not (size := frame_size(header)):
            return False
        at += size
    # A steady tone repeats whatever looks like a header, but then the bytes after it too.
    return not _repeats(head[start:at])


def _repeats(data: bytes) -> bool:
    """Frames of silence repeat as well, though not within the length of the shortest frame."""
    period = data.find(data[:64], 1)
    return 0 < period <= 10 or (period > 0 and len(set(data[:period])) > 40)


def _mpeg_frame_size(header: bytes) -> int:
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    kilobits, rate, padding = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if version == 1 or layer == 4 or kilobits in (0, 15) or rate == 3:
        return 0
    bits = 1000 * _MPEG_KILOBITS[version == 3, layer][kilobits - 1]
    rate = (44_100, 48_000, 32_000)[rate] >> (2, 0, 1, 0)[version]
    if layer == 1:
        return 4 * (12 * bits // rate + padding)
    return (72 if layer == 3 and version != 3 else 144) * bits // rate + padding


def _adts_frame_size(header: bytes) -> int:
    size = int.from_bytes(header[3:6], "big") >> 5 & 0x1FFF
    return size if header[1] & 0xF6 == 0xF0 and header[2] >> 2 & 15 < 13 and size > 7 else 0
