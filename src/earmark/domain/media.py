"""What is known of a file before it is decoded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AudioInfo:
    """`seconds` is an estimate: headers lie, and only the decoded length is billed."""

    container: str
    codec: str
    channels: int
    sample_rate: int
    seconds: float
