"""Every build of Whisper's kernels: as installed if this processor can run it, or else emulated."""

import functools
import tempfile
from pathlib import Path

import pytest

from earmark.speech.whisper.cpu.native.builds import BUILDS, FOLDER
from earmark.speech.whisper.cpu.native.library import suitable_builds
from tests.support import needs, unavailable

EMULATION = Path(__file__).with_name("emulation.h")
NAMES = [build.name for build in BUILDS]


@functools.cache
def _scratch():
    return tempfile.TemporaryDirectory()


@functools.cache
def library_file(name):
    build, suitable = BUILDS[NAMES.index(name)], suitable_builds()
    if not suitable:
        pytest.skip("The kernels need Linux on a processor with AVX2.")
    if build in suitable:
        if not (FOLDER / build.file_name).is_file():
            unavailable("The kernels are not compiled. Install a C compiler, and earmark again.")
        return FOLDER / build.file_name
    needs("emulated kernels")
    if not Path("/usr/include/simde").is_dir():
        unavailable(f"Emulating {name} needs SIMDe: apt install libsimde-dev")
    switches = [*suitable[-1].switches, "-O1", "-Wno-psabi", "-Wno-unused", "-include", EMULATION]
    return build.compile(Path(_scratch().name), switches)
