"""Compiles the C code while the package is built. earmark also runs without it, more slowly."""

import runpy
import subprocess
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NATIVE = Path("earmark/speech/whisper/cpu/native")


class CompileHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._scratch = tempfile.TemporaryDirectory()
        if sysconfig.get_platform() != "linux-x86_64":
            return
        package = Path(self.root, "src", NATIVE)
        builds = runpy.run_path(str(package / "builds.py"))["BUILDS"]
        with ThreadPoolExecutor() as pool:
            libraries = list(filter(None, pool.map(self._compile, builds)))
        if version == "editable":
            for old in package.glob("*.so"):
                old.unlink()  # Writing over a library would crash a process that has it loaded.
            for library in libraries:
                (package / library.name).write_bytes(library.read_bytes())
        elif libraries:
            build_data.update(pure_python=False, tag="py3-none-linux_x86_64")
            for library in libraries:
                build_data["force_include"][str(library)] = str(NATIVE / library.name)

    def finalize(self, version, build_data, artifact_path):
        self._scratch.cleanup()

    def _compile(self, build):
        try:
            return build.compile(Path(self._scratch.name))
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"The {build.name} build is left out: {error}")
            return None
