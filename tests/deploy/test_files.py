import json
import os
import re
import shutil
import subprocess

import pytest

from earmark.api.metrics import Metrics
from earmark.settings import Settings
from tests.support import unavailable
from tests.support.commands import ROOT
from tests.support.databases import only_sqlite

DEPLOY = ROOT / "deploy"
RULES = (DEPLOY / "alerts.yaml").read_text()
SECRETS = ("POSTGRES_PASSWORD", "RABBITMQ_PASSWORD", "S3_SECRET_KEY")


def run(name, *arguments, cwd=None):
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin")])
    program = shutil.which(name, path=path) or unavailable(f"{name} is not installed")
    return subprocess.run(
        [program, *arguments], cwd=cwd, env={"PATH": path}, capture_output=True, text=True
    )


@pytest.fixture
def deploy(tmp_path):
    """A copy, with passwords of its own."""
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    subprocess.run([copy / "make-env"], check=True)
    return copy


def services(deploy, *options):
    done = run("docker-compose", *options, "config", "--format=json", cwd=deploy)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def test_passwords_are_random_private_and_never_overwritten(deploy):
    written = (deploy / ".env").read_text()
    assert len(set(re.findall(r"=([0-9a-f]{48})\n", written))) == len([*SECRETS, "SECRET_KEY"])
    assert (deploy / ".env").stat().st_mode & 0o077 == 0
    assert subprocess.run([deploy / "make-env"], capture_output=True).returncode == 1
    assert (deploy / ".env").read_text() == written


@pytest.mark.parametrize("secret", SECRETS)
def test_the_stack_has_no_default_password(deploy, secret):
    file = deploy / ".env"
    file.write_text(re.sub(f"{secret}=.*", "", file.read_text()))
    done = run("docker-compose", "config", cwd=deploy)
    assert done.returncode != 0
    assert secret in done.stderr


def test_every_server_has_a_health_check_and_only_the_api_is_published(deploy):
    found = services(deploy)
    assert {name for name in found if "healthcheck" not in found[name]} == {"bucket"}
    published = [(name, port["host_ip"]) for name in found for port in found[name].get("ports", ())]
    assert published == [("api", "127.0.0.1")]


def test_the_direct_uploads_variant_publishes_storage_on_a_network_that_allows_it(deploy):
    files = ("-f", "compose.yaml", "-f", "compose.uploads.yaml")
    stack = json.loads(run("docker-compose", *files, "config", "--format=json", cwd=deploy).stdout)
    internal = {name for name, network in stack["networks"].items() if network.get("internal")}
    published = {name: found for name, found in stack["services"].items() if "ports" in found}

    assert published.keys() == {"api", "seaweedfs"}
    for found in published.values():
        assert internal < found["networks"].keys()
    [port] = published["seaweedfs"]["ports"]
    environment = published["api"]["environment"]
    assert environment["EARMARK_S3_PUBLIC_URL"] == "http://{host_ip}:{published}".format(**port)
    assert environment["AWS_ENDPOINT_URL"] == f"http://seaweedfs:{port['target']}"


def test_the_cuda_variant_changes_only_the_workers(deploy):
    found = services(deploy, "-f", "compose.yaml", "-f", "compose.cuda.yaml")
    targets = [found[name]["build"]["target"] for name in ("api", "worker")]
    assert targets == ["cpu", "cuda"]
    assert set(targets) <= set(re.findall(r" AS (\w+)", (DEPLOY / "Dockerfile").read_text()))


@pytest.mark.parametrize("file", ["Dockerfile", "compose.yaml", "compose.uploads.yaml"])
def test_the_files_name_only_settings_that_exist(file):
    named = re.findall(r"EARMARK_([A-Z0-9_]+)", (DEPLOY / file).read_text())
    assert named
    assert {name.lower() for name in named} <= Settings.model_fields.keys()


def test_the_build_context_holds_what_the_dockerfile_copies():
    copies = re.findall(r"^COPY (?!--from)(.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.M)
    let_in = re.findall(r"^!(.*)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M)
    assert sorted(" ".join(copies).split()) == let_in
    assert all((ROOT / name).exists() for name in let_in)


def test_alerts_fire_when_they_should_and_not_otherwise():
    done = run("promtool", "test", "rules", ROOT / "tests" / "deploy" / "alerts.yaml")
    assert done.returncode == 0, done.stdout + done.stderr


@only_sqlite
def test_alerts_read_only_metrics_that_a_new_installation_gives(store):
    store.processes.report("worker", slots=1, broker_connected=False)
    families = Metrics(store.overview.snapshot()).collect()
    given = {sample.name for family in families for sample in family.samples}
    expressions = " ".join(re.findall(r"expr: (.*)", RULES))
    assert set(re.findall(r"earmark_\w+", expressions)) <= given


def test_the_runbook_has_advice_for_each_alert():
    runbook = (ROOT / "docs" / "runbook.md").read_text()
    assert re.findall(r"^\| `(Earmark\w+)`", runbook, re.M) == re.findall(r"alert: (\w+)", RULES)
