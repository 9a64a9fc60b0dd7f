"""The transcribers that earmark is compared with. Each is one module that satisfies `Peer`.

Timed processes import this package, so its modules import anything heavy where they use it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from peers import faster, openvino, whisper_cpp

COMMON_FLAGS = ("vad", "percore", "split")


class Peer(Protocol):
    FLAGS: tuple[str, ...]
    """Its own options, beside the common ones."""
    CANDIDATES: tuple[str, ...]
    """The combinations to try when no run is named."""
    LOADS_EACH_CALL: bool
    """If so, a process is given its whole share of the files in one call."""

    def weights(self, home: Path, model) -> Path:
        """Return where its form of one of earmark's models lies, once it is prepared."""

    def prepare(self, home: Path, source: Callable[[], Path], weights: Path) -> None:
        """Install the peer and write `weights`. `source` downloads the published model."""

    def load(self, home: Path, weights: Path, threads: int, flags: tuple[str, ...]) -> Callable:
        """Return a function from a list of mono signals to the text and language of each."""


PEERS: dict[str, Peer] = {
    "faster-whisper": faster,
    "openvino": openvino,
    "whisper.cpp": whisper_cpp,
}


@dataclass(frozen=True)
class Setting:
    """A peer with its flags, in one order however they were written."""

    peer: str
    flags: tuple[str, ...]

    @classmethod
    def parse(cls, name: str) -> "Setting":
        peer, *flags = name.split("+")
        if peer not in PEERS:
            raise ValueError(f"{peer!r} is none of {', '.join(PEERS)}")
        known = (*PEERS[peer].FLAGS, *COMMON_FLAGS)
        if unknown := [flag for flag in flags if flag not in known]:
            raise ValueError(f"{peer} has no flag {unknown[0]!r}, only {', '.join(known)}")
        return cls(peer, tuple(flag for flag in known if flag in flags))

    def __str__(self) -> str:
        return "+".join((self.peer, *self.flags))
