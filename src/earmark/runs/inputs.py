"""Finding the recordings among the paths that were given."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from earmark.domain.errors import InvalidRequest, Unusable
from earmark.domain.options import FileLimits
from earmark.jobs.recordings import probe_seconds

# Files with these suffixes are always inputs, so that an unusable one is reported.
_MEDIA = (
    "3g2 3ga 3gp aac ac3 aif aifc aiff alaw amr ape asf au avi awb caf dss ds2 dts eac3 ffconcat "
    "flac flv g722 g729 gsm m2ts m3u m3u8 m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg mpg mpga mts "
    "oga ogg ogv opus pcm pls ra rf64 rm snd spx ulaw vob voc vox w64 wav weba webm wma wmv wv"
)
_NOTES = (
    "csv doc docx gif htm html ini jpeg jpg json jsonl log md odt pdf png rtf rttm srt tsv txt vtt "
    "xls xlsx xml yaml yml"
)
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in _MEDIA.split())
NOTE_SUFFIXES = frozenset(f".{suffix}" for suffix in _NOTES.split())


@dataclass(frozen=True)
class Input:
    """`relative` is the file's place in the mirrored output."""

    path: Path
    relative: PurePath

    @property
    def name(self) -> str:
        """Return the submission's name, with undecodable bytes replaced."""
        return os.fsencode(self.relative.as_posix()).decode(errors="replace")


@dataclass(frozen=True)
class Found:
    inputs: tuple[Input, ...]
    passed_over: int


def find_inputs(paths: Sequence[Path], skip_folders: Collection[Path] = ()) -> Found:
    """Take every file that is named, and from folders the files that may be audio."""
    for path in paths:
        if not os.path.lexists(path):
            raise InvalidRequest(f"There is no file or folder {path}.")
    inputs: dict[Path, Input] = {}
    passed_over = 0
    for path in paths:
        if not path.is_dir():
            inputs.setdefault(_identity(path), Input(path, PurePath(path.name)))
            continue
        prefix = PurePath(path.resolve().name if len(paths) > 1 else "")
        for file in _walk(path, {folder.resolve() for folder in skip_folders}):
            if _may_be_audio(file):
                inputs.setdefault(_identity(file), Input(file, prefix / file.relative_to(path)))
            else:
                passed_over += 1
    return Found(tuple(inputs.values()), passed_over)


def _identity(path: Path) -> Path:
    return path.parent.resolve() / path.name


def _walk(root: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield files in name order, and any folder that cannot be listed, so that it is reported."""
    unlisted: list[OSError] = []
    seen.add(root.resolve())
    for parent, folders, files in os.walk(root, onerror=unlisted.append, followlinks=True):
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        visible, folders[:] = sorted(name for name in folders if not name.startswith(".")), []
        for name in visible:
            real = Path(parent, name).resolve()
            if real not in seen and name != "__MACOSX":  # A link may lead back up the tree.
                seen.add(real)
                folders.append(name)
    yield from (Path(error.filename) for error in unlisted)


def _may_be_audio(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix in MEDIA_SUFFIXES or suffix in NOTE_SUFFIXES:
        return suffix in MEDIA_SUFFIXES
    try:
        if not path.is_file():
            return path.is_dir()
        with path.open("rb") as file:
            probe_seconds(file, FileLimits(max_bytes=2**62))
    except Unusable as error:
        return error.code not in ("not_audio", "empty_file")
    except OSError:
        pass  # Its submission will fail in the same way, and say so.
    return True
