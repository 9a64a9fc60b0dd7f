"""The builds of the C code, one for each instruction set.

The package's build hook runs this file too, so it imports only the standard library.
"""

import hashlib
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
SOURCES = FOLDER / "c"

_OPTIONS = "-O3 -std=gnu11 -Wall -shared -fPIC -pthread -fno-math-errno -fno-semantic-interposition"
_AVX2 = ("avx2", "fma", "f16c")


@dataclass(frozen=True)
class Build:
    """`needs` has the processor's features, as Linux names them."""

    name: str
    needs: tuple[str, ...]

    @property
    def file_name(self) -> str:
        """The name follows the sources, so a library built from older ones is never loaded."""
        sources = b"".join(file.read_bytes() for file in sorted(SOURCES.glob("*.[ch]")))
        return f"{self.name}-{hashlib.sha256(sources).hexdigest()[:12]}.so"

    @property
    def switches(self) -> list[str]:
        return [f"-m{feature.replace('_', '')}" for feature in self.needs]

    def compile(self, folder: Path, switches: list[str] | None = None) -> Path:
        """Compile with `$CC`. Raises OSError or CalledProcessError if it cannot."""
        library = folder / self.file_name
        command = [*shlex.split(os.environ.get("CC", "cc")), *_OPTIONS.split()]
        command += [f"-DWITH_{self.name.upper()}", *(switches or self.switches)]
        subprocess.run([*command, SOURCES / "whisper.c", "-o", library, "-lm"], check=True)
        return library


# From the fastest down.
BUILDS = (
    Build("avx512_vnni", (*_AVX2, "avx512f", "avx512bw", "avx512vl", "avx512_vnni")),
    Build("avx_vnni", (*_AVX2, "avx_vnni")),
    Build("avx2", _AVX2),
)
