"""A PostgreSQL of our own that has pgvector, which the machine's may lack."""

import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.chaos.servers import Postgres
from tests.support import needs, unavailable

_TOOLS = (Path(__file__).parents[2] / ".tools" / "bin").resolve()


class _CondaPostgres(Postgres):
    def _spawn(self, program, *arguments, **options):
        with (self.folder / "server.log").open("ab") as log:
            command = [_TOOLS / program, *map(str, arguments)]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **options)


@contextmanager
def postgres_with_pgvector():
    """Its URL."""
    needs("PostgreSQL")
    if not shutil.which("postgres", path=_TOOLS):
        unavailable("PostgreSQL with pgvector is not in .tools/bin, where .ci/run puts it")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(_CondaPostgres(Path(folder, "postgres"))) as server,
    ):
        server.start()
        yield server.url
