"""Which files of a folder or an archive are taken for recordings."""

from collections.abc import Callable
from pathlib import PurePath
from typing import BinaryIO

from earmark.domain.errors import Unusable
from earmark.domain.options import FileLimits
from earmark.domain.raw import HEADERLESS_SUFFIXES
from earmark.jobs.recordings import probe_seconds

# Files with these suffixes are always taken, so that an unusable one is reported.
_MEDIA = (
    "3g2 3ga 3gp aac ac3 aif aifc aiff amr ape asf au avi awb caf dss ds2 dts eac3 ffconcat flac "
    "flv m2ts m3u m3u8 m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts oga ogg ogv opus pls "
    "ra rf64 rm silk snd spx vob voc w64 wav wav49 weba webm wma wmv wv"
)
_NOTES = (
    "csv doc docx gif htm html ini jpeg jpg json jsonl log md odt pdf png rtf rttm srt tsv txt vtt "
    "xls xlsx xml yaml yml"
)
MEDIA_SUFFIXES = HEADERLESS_SUFFIXES.union(f".{suffix}" for suffix in _MEDIA.split())
NOTE_SUFFIXES = frozenset(f".{suffix}" for suffix in _NOTES.split())


def may_be_audio(name: PurePath, open: Callable[[], BinaryIO]) -> bool:
    """Go by the suffix, or by the content if the suffix is unknown."""
    suffix = name.suffix.lower()
    if suffix in MEDIA_SUFFIXES or suffix in NOTE_SUFFIXES:
        return suffix in MEDIA_SUFFIXES
    try:
        with open() as file:
            probe_seconds(file, FileLimits(max_bytes=2**62))
    except Unusable as error:
        return error.code not in ("not_audio", "empty_file")
    except OSError:
        pass  # Its submission will fail in the same way, and say so.
    return True
