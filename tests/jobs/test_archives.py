import gzip
import io
import random
import tarfile
import tracemalloc
import zipfile

import pytest

from earmark.domain.errors import Unusable
from earmark.jobs.archives import Archive, ArchiveLimits, Member, PastLimit, is_archive
from tests.support.archives import KINDS, packed


def content(member: Member) -> bytes | str:
    try:
        with member.open() as file:
            return file.read()
    except Unusable as error:
        return error.code


def unpacked(data: bytes, **limits: int) -> list[tuple[str, bytes | str]]:
    with Archive(lambda: io.BytesIO(data), ArchiveLimits(**limits)) as archive:
        return [(str(member.name), content(member)) for member in archive.members()]


def noise(size: int, seed: int = 0) -> bytes:
    return random.Random(seed).randbytes(size)


@pytest.mark.parametrize("kind", KINDS)
def test_members_come_in_order_with_those_of_nested_archives(kind: str) -> None:
    inner = packed(kind, {"b.wav": b"b", "empty.wav": b""})
    data = packed(kind, [("é/a.wav", b"a"), (f"in.{kind}", inner), ("é/a.wav", b"again")])

    assert is_archive(io.BytesIO(data))
    assert unpacked(data) == [
        ("é/a.wav", b"a"),
        (f"in.{kind}/b.wav", b"b"),
        (f"in.{kind}/empty.wav", b""),
        ("é/a.wav", b"again"),
    ]


@pytest.mark.parametrize(
    "data",
    [b"", bytes(2048), noise(2048), gzip.compress(noise(2048)), packed("zip", {"xl/a.xml": b""})],
    ids=["empty", "silence", "noise", "gzip", "xlsx"],
)
def test_other_files_are_no_archives(data: bytes) -> None:
    assert not is_archive(io.BytesIO(data))


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_names_stay_inside_the_folder(kind: str) -> None:
    names = {
        "../../a.wav": "a.wav",
        "/etc/b.wav": "etc/b.wav",
        "C:\\calls\\..\\c.wav": "calls/c.wav",
        "./d\n\x1b.wav": "d__.wav",
        "x" * 300 + "-in.wav": "x" * 100 + "~" + "x" * 93 + "-in.wav",
        "..": "recording",
    }
    hidden = ["__MACOSX/a.wav", "._a.wav", ".git/a.wav"]

    found = unpacked(packed(kind, dict.fromkeys([*names, *hidden], b"")))

    assert [name for name, _ in found] == list(names.values())


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_zip_names_need_no_utf8_flag(encoding: str) -> None:
    name = "Müller.wav".encode(encoding)
    data = packed("zip", {"?" * len(name): b"a"}).replace(b"?" * len(name), name)

    assert unpacked(data) == [("Müller.wav", b"a")]


def test_zip64_is_read(monkeypatch: pytest.MonkeyPatch) -> None:
    with monkeypatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 10)
        data = packed("zip", {"a.wav": noise(99), "b.wav": noise(99)})

    assert b"PK\6\6" in data
    assert unpacked(data) == [("a.wav", noise(99)), ("b.wav", noise(99))]


def test_links_and_devices_are_left_out() -> None:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.REGTYPE):
            entry = tarfile.TarInfo(f"{kind.decode()}.wav")
            entry.type, entry.linkname = kind, "elsewhere.wav"
            tar.addfile(entry)

    assert unpacked(buffer.getvalue()) == [("0.wav", b"")]


@pytest.mark.parametrize(
    ("offset", "value", "code"),
    [(8, 1, "encrypted_archive"), (10, 9, "unsupported_archive"), (16, 7, "damaged_archive")],
)
def test_a_bad_zip_member_fails_alone(offset: int, value: int, code: str) -> None:
    data = bytearray(packed("zip", {"a.wav": b"a", "b.wav": b"b"}))
    data[data.index(b"PK\1\2") + offset] = value

    assert unpacked(bytes(data)) == [("a.wav", code), ("b.wav", b"b")]


@pytest.mark.parametrize("kind", ["tar", "tar.gz"])
@pytest.mark.parametrize("length", [52_736, 52_800, 80_000])
def test_a_tar_that_is_cut_short_gives_what_it_has_and_says_so(kind: str, length: int) -> None:
    data = packed(kind, {"a.wav": noise(52_224), "b.wav": noise(52_224, 1)})

    found = unpacked(data[: length + (0 if kind == "tar" else 9000)])

    assert (found[0], found[-1]) == (("a.wav", noise(52_224)), (".", "damaged_archive"))


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize(
    ("limit", "fits"), [("max_entries", 4), ("max_bytes", 40_000), ("max_depth", 2)]
)
def test_limits_count_nested_archives(kind: str, limit: str, fits: int) -> None:
    inner = packed(kind, {"b.wav": bytes(10_000), "c.wav": bytes(10_000)})
    data = packed(kind, {"a.wav": bytes(10_000), f"in.{kind}": inner})

    assert len(unpacked(data, **{limit: fits})) == 3
    with pytest.raises(PastLimit, match="EARMARK_MAX_ARCHIVE"):
        unpacked(data, **{limit: fits * 3 // 4})


def test_a_huge_header_is_refused_before_it_is_read() -> None:
    with pytest.raises(PastLimit):
        unpacked(packed("tar.gz", {"x" * 2_000_000: b""}))


class Counted(io.BytesIO):
    total = 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        Counted.total += len(data)
        return data


def test_a_compressed_tar_is_read_twice_whatever_the_order_of_its_members() -> None:
    files = {f"{number}.wav": noise(50_000, number) for number in range(40)}
    data, Counted.total = packed("tar.gz", files), 0

    with Archive(lambda: Counted(data), ArchiveLimits()) as archive:
        members = archive.members()
        random.Random(0).shuffle(members)
        assert {str(member.name): content(member) for member in members} == files

    assert Counted.total < 2.1 * len(data)


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_a_member_is_never_whole_in_memory(kind: str) -> None:
    data = packed(kind, {"a.wav": bytes(20_000_000)})
    tracemalloc.start()
    try:
        with Archive(lambda: io.BytesIO(data), ArchiveLimits()) as archive:
            archive.members()[0].open().close()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak < 3_000_000
