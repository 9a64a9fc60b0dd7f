"""Why a file is refused, in words that name the cause."""

import re

from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits
from earmark.domain.raw import AMBIGUOUS_SUFFIXES, UNDECODABLE_SUFFIXES, suffix_of

_PLAYLIST = re.compile(
    rb"(\xef\xbb\xbf)?\s*(#EXTM3U|#EXTINF|ffconcat version|\[playlist\]"
    rb"|(<\?[^>]*>\s*)*<(asx|mpd|smil|playlist)\b)",
    re.IGNORECASE,
)
_OTHER_KINDS = {
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP"
    rb"|....ftyp(hei[cx]|mif1|avif)",
    "a document": rb"%PDF-|\{\\rtf|\xd0\xcf\x11\xe0",
    "an archive or an office document": rb"PK\x03\x04",
    "an archive": rb"\x1f\x8b\x08|BZh\d|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar",
    "a program": rb"\x7fELF|MZ\x90\0",
    "a database": rb"SQLite format 3",
    # The byte order mark of UTF-16 is also how an MPEG audio frame may begin.
    "text": rb"\xff\xfe(.[\0-\x06]){8}|\xfe\xff([\0-\x06].){8}",
}
_MEDIA = re.compile(
    rb"....(ftyp|moov|mdat)|(RIFF|RF64)....(WAVE|AVI )|riff|FORM....AIF|fLaC|OggS|ID3|caff|\.snd"
    rb"|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|#!AMR",
    re.DOTALL,
)
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x19]")
# Samples may begin with any few bytes, so only these show that a file is not the audio it is named.
_NEVER_SAMPLES = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff...(JFIF|Exif)|GIF8[79]a|%PDF-\d|PK\x03\x04.\0|\x7fELF[\x01\x02]"
    rb"|\x1f\x8b\x08[\0\x08]....[\0\x02\x04][\0\x03\xff]|7z\xbc\xaf\x27|Rar!\x1a|SQLite format"
    rb"|.{257}ustar[\0 ]|(?=.*[ \n])[\t\n\r -~]+\Z",
    re.DOTALL,
)
_SILK = re.compile(rb"(#!AMR\n)?\x02?#!SILK")
_ASTERISK_G723 = re.compile(rb"(\0\0..\0(\x14.{20}|\x18.{24})){2}", re.DOTALL)
_WAY_OUT = "--raw-format CODEC:RATE (over HTTP, the field raw_format), such as s16le:8000"


def refuse_other_kinds(head: bytes) -> None:
    """Refuse what is plainly something else, before FFmpeg finds audio in an archive or a PDF."""
    if _PLAYLIST.match(head):
        raise Unusable(
            "The file is a playlist: it only names other files. Submit the recordings themselves.",
            code="playlist",
        )
    if _SILK.match(head):
        raise unsupported("a SILK voice note, as WeChat, QQ and Skype write")
    for kind, signature in _OTHER_KINDS.items():
        if re.match(signature, head, re.DOTALL):
            raise _not_audio(kind)


def refuse_as_samples(head: bytes, codec: str) -> None:
    """Refuse a file that is said to be headerless audio, and plainly is not."""
    if _NEVER_SAMPLES.match(head):
        refuse_other_kinds(head)
        raise _not_audio("text")
    if codec == "g723" and _ASTERISK_G723.match(head):
        raise unsupported("G.723.1 in Asterisk's own framing")


def by_name(name: str, head: bytes) -> Unusable | None:
    """Explain why a file with no header was refused, if its name says that it is audio."""
    suffix = suffix_of(name)
    if _NEVER_SAMPLES.match(head):
        return None
    if suffix in AMBIGUOUS_SUFFIXES:
        message = f"The file has no header, so give its codec and sample rate with {_WAY_OUT}."
        return Unusable(message, code="raw_format_needed")
    return unsupported(UNDECODABLE_SUFFIXES[suffix]) if suffix in UNDECODABLE_SUFFIXES else None


def unsupported(kind: str) -> Unusable:
    message = f"The audio is {kind}, for which there is no decoder. Convert it to WAV or FLAC."
    return Unusable(message, code="unsupported_audio")


def unopenable(head: bytes) -> Unusable:
    if head[4:8] == b"ftyp":
        return unreadable("its MP4 index is missing or broken, as when a copy is cut off")
    if head.startswith((b"\xff\xfe", b"\xfe\xff")) or not _CONTROL_BYTE.search(head):
        return _not_audio("text")
    if _MEDIA.match(head):
        return unreadable("it is damaged or cut off at its start")
    return unknown()


def unknown() -> Unusable:
    return Unusable(
        "The file is not audio or video in any known format. "
        f"If it is audio with no header, give {_WAY_OUT}.",
        code="not_audio",
    )


def unreadable(cause: str) -> Unusable:
    return Unusable(f"The recording cannot be read: {cause}.", code="unreadable_audio")


def too_long(limits: FileLimits) -> Unusable:
    seconds = limits.max_seconds
    limit = f"{seconds / 3600:g} h" if seconds % 1800 == 0 else f"{seconds:g} s"
    return Unusable(f"The recording is longer than the limit of {limit}.", code="too_long")


def check_size(size: int, limits: FileLimits) -> None:
    if size == 0:
        raise Unusable("The file is empty.", code="empty_file")
    if size > limits.max_bytes:
        raise Unusable(
            f"The file is too large: {size:,} bytes, and the limit is {limits.max_bytes:,}.",
            code="too_large",
        )


def _not_audio(kind: str) -> Unusable:
    return Unusable(f"The file is not audio: it seems to be {kind}.", code="not_audio")
