"""Short chaos runs, through the command."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.chaos.servers import find_programs
from tests.support import unavailable
from tests.support.commands import ROOT

pytestmark = pytest.mark.slow

_FEW = "--embedded --jobs 2 --tenants 2 --faults 2"


def chaos(arguments):
    command = [sys.executable, "-m", "tests.chaos", "--seed", "1", "--json", *arguments.split()]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert ended.stdout, ended.stderr
    report = json.loads(ended.stdout)
    if "--without" in arguments:  # A run that fails keeps its logs, but this one is meant to.
        shutil.rmtree(re.search(r"logs are in (.+), which", ended.stderr)[1])
    return ended.returncode, report


def assert_all_is_well(status, report):
    assert report["breaches"] == {}
    assert [name for name, count in report["faults"].items() if not count] == []
    assert report["jobs"]["succeeded"] >= 60
    assert report["attempts"]["expired"] > 0
    assert status == 0


def test_a_cluster_keeps_its_promises_through_every_kind_of_fault():
    if missing := [name for name, found in find_programs().items() if not found]:
        unavailable(f"A cluster of the test's own needs {', '.join(missing)}")
    assert_all_is_well(*chaos("--jobs 80 --tenants 4 --faults 0"))


def test_one_machine_keeps_its_promises_through_every_kind_of_fault():
    assert_all_is_well(*chaos("--embedded --jobs 60 --tenants 4 --faults 0"))


def test_without_the_token_check_a_stale_holder_writes_the_transcript():
    status, report = chaos(f"{_FEW} --only takeover --without token-check")
    assert "only_the_holder_of_a_lease_writes" in report["breaches"]
    assert status == 1


def test_without_the_outbox_a_success_goes_unbilled():
    status, report = chaos(f"{_FEW} --only completion --without outbox")
    assert list(report["breaches"]) == ["each_success_is_billed_once"]
    assert status == 1
