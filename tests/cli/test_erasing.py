from zipfile import ZipFile

from typer.testing import CliRunner

from earmark.cli import jobs, tenants


def test_delete_export_and_erase(api, monkeypatch, tmp_path):
    monkeypatch.setenv("EARMARK_HOME", str(api.app.settings.home))
    monkeypatch.delenv("EARMARK_DATABASE_URL", raising=False)
    client = api.client()
    gone, kept = (api.submit(client, name).json()["id"] for name in ("a.wav", "b.wav"))
    api.work()

    def run(group, *arguments, status=0, **options):
        result = CliRunner().invoke(group.app, list(map(str, arguments)), **options)
        assert result.exit_code == status, (result.output, result.exception)
        return result.output

    assert "audio 30 d" in run(tenants, "update", "acme", "--audio-days", 30)
    run(jobs, "delete", gone, "--tenant", "acme")
    told = run(jobs, "show", gone, "--tenant", "acme")
    assert ("Erased" in told, "billable" in told, "a.wav" in told) == (True, True, False)
    run(tenants, "export", "acme", tmp_path / "acme.zip")
    with ZipFile(tmp_path / "acme.zip") as archive:
        assert {n.split("/")[1] for n in archive.namelist() if n.startswith("jobs/")} == {kept}
    run(tenants, "erase", "acme", input="n\n", status=1)
    assert len(api.stored_files()) == 1
    run(tenants, "erase", "acme", "--yes")
    assert (api.stored_files(), api.store.jobs.page("acme")) == ([], [])
