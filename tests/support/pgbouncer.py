"""PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from sqlalchemy import make_url

from tests.chaos.waiting import free_port, until
from tests.support import unavailable

_SEARCHED = os.pathsep.join([str(Path(__file__).parents[2] / ".tools" / "bin"), "/usr/sbin"])


@contextmanager
def pgbouncer(database_url):
    """Yield a URL that leads to the same database, over fewer connections than earmark opens."""
    if not (program := shutil.which("pgbouncer", path=_SEARCHED) or shutil.which("pgbouncer")):
        unavailable("PgBouncer is not in .tools/bin, where .ci/run puts it")
    url, port = make_url(database_url), free_port()
    password = f"password={url.password}" if url.password else ""
    settings = f"""
[databases]
{url.database} = host={url.host} port={url.port or 5432} user={url.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""
    pooled = f"postgresql://{url.username}@127.0.0.1:{port}/{url.database}"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True
        return False

    with tempfile.NamedTemporaryFile("w", suffix=".ini") as file:
        print(settings, file=file, flush=True)
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
        with subprocess.Popen([program, "--quiet", *as_user, file.name]) as server:
            try:
                assert until(answers, 20)
                yield pooled
            finally:
                server.kill()
