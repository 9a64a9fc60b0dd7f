"""Locating ID3 and APE tags, so that their bytes are not reported as damaged audio."""

from earmark.audio.reader import Reader


def id3_size(head: bytes) -> int:
    """Return the size of the ID3v2 tag with which `head` begins, or 0."""
    if len(head) < 10 or not head.startswith(b"ID3"):
        return 0
    return 10 + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[9:5:-1]))


def end_of_audio(reader: Reader) -> int:
    """Return the offset at which the trailing ID3v1 and APE tags begin."""
    end = reader.size
    if reader.at(end - 128, 3) == b"TAG":
        end -= 128
    footer = reader.at(end - 32, 32)
    if footer.startswith(b"APETAGEX"):
        header = 32 if footer[23] & 0x80 else 0
        end -= int.from_bytes(footer[12:16], "little") + header
    return end if end > 0 else reader.size
