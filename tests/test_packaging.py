"""The package as users install it: from a wheel, away from the checkout."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from earmark.speech.whisper.cpu.native.builds import BUILDS
from earmark.speech.whisper.cpu.native.library import suitable_builds

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture(scope="module")
def pins():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


def files_under(folder):
    return {
        file.relative_to(folder).as_posix()
        for file in folder.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts and file.name != ".DS_Store"
    }


def test_wheel_holds_every_file_of_the_package(unpacked):
    shipped = files_under(unpacked / "earmark")

    assert shipped == files_under(ROOT / "src/earmark")
    assert "py.typed" in shipped
    assert any(name.startswith("db/migrations/") for name in shipped)
    assert {"web/static/index.html", "web/static/js/main.js", "web/static/css/base.css"} <= shipped
    assert "db/migrations/sqlite.sql" in shipped


@pytest.mark.skipif(not suitable_builds(), reason="there are no kernels for this platform")
def test_wheel_holds_the_compiled_kernels_and_names_its_platform(unpacked):
    assert {file.name for file in unpacked.rglob("*.so")} == {each.file_name for each in BUILDS}
    [description] = unpacked.glob("*.dist-info/WHEEL")
    assert "Tag: py3-none-linux_x86_64" in description.read_text()


def test_wheel_is_built_without_a_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(tmp_path / "missing"))

    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])

    assert wheel.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert not [name for name in archive.namelist() if name.endswith(".so")]


def test_command_runs_from_the_wheel_outside_the_checkout(unpacked, tmp_path):
    [metadata] = unpacked.glob("*.dist-info")
    command = Distribution.at(metadata).entry_points["earmark"]
    script = f"import {command.module} as module; print(module.__file__); module.{command.attr}()"

    result = subprocess.run(
        [sys.executable, "-c", script, "--help"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(unpacked)},
        capture_output=True,
        text=True,
    )

    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith(str(unpacked))
    assert "transcribe" in result.stdout


def test_pins_are_exact_and_name_no_host(pins):
    for pin in pins:
        assert pin.url is None
        assert [specifier.operator for specifier in pin.specifier] == ["=="]


def test_pins_hold_no_pytorch(pins):
    assert [pin.name for pin in pins if re.match("torch|transformers|nvidia", pin.name)] == []


def test_pins_satisfy_every_declared_dependency(pins):
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lists = [
        pyproject["project"]["dependencies"],
        *pyproject["project"]["optional-dependencies"].values(),
        *pyproject["dependency-groups"].values(),
    ]
    declared = [Requirement(line) for lines in lists for line in lines if isinstance(line, str)]

    for requirement in declared:
        versions = [
            specifier.version
            for pin in pins
            if pin.name == canonicalize_name(requirement.name)
            for specifier in pin.specifier
        ]
        assert versions, f"{requirement} has no pin: see docs/development.md"
        assert all(version in requirement.specifier for version in versions), requirement
