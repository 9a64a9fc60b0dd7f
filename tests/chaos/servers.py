"""The run's own PostgreSQL, RabbitMQ and S3 server, on loopback, and the ways to break them."""

import os
import pwd
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
from pika.exceptions import AMQPError

from earmark.broker.rabbit import Rabbit
from earmark.domain.errors import Unavailable
from tests.chaos.waiting import free_port, until
from tests.support.rabbit import Proxy
from tests.support.s3 import S3Server, find_weed

_START_SECONDS = 120


def find_programs():
    """None for one that is missing."""
    # Debian's come first: its rabbitmq-server on PATH is a wrapper for the machine's own node.
    debian = [*sorted(Path("/usr/lib/postgresql").glob("*/bin")), "/usr/lib/rabbitmq/bin"]
    path = os.pathsep.join([*map(str, debian), os.environ["PATH"]])
    names = ("initdb", "postgres", "rabbitmq-server", "epmd")
    return {name: shutil.which(name, path=path) for name in names} | {"weed": find_weed()}


class Server:
    def __init__(self, folder):
        self.folder, self._process = folder, None
        folder.mkdir()

    def _spawn(self, program, *arguments, **options):
        with (self.folder / "server.log").open("ab") as log:
            return subprocess.Popen(
                [find_programs()[program], *map(str, arguments)],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
                **options,
            )

    def _await(self, answers):
        until(lambda: self._process.poll() is not None or answers(), _START_SECONDS, 0.2)
        if not answers():
            raise RuntimeError(f"A server did not start. See {self.folder}/server.log.")


class Postgres(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self._port, self._as_user = free_port(), {}
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            folder.parent.chmod(0o711)
            shutil.chown(folder, nobody.pw_uid)

    def start(self):
        if not (self.folder / "data").exists():
            options = ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"]
            self._spawn("initdb", *options, "--no-locale", "--no-sync", **self._as_user).wait()
        options = ["-D", "data", "-h", "127.0.0.1", "-p", self._port, "-k", "", "-N", 200]
        self._process = self._spawn("postgres", *options, **self._as_user)
        self._await(lambda: self._ask("SELECT true"))

    def close(self):
        if self._process:
            self._process.send_signal(signal.SIGQUIT)  # No checkpoint: the next start recovers.
            self._process.wait()

    @contextmanager
    def crashed(self):
        self.close()
        yield
        self.start()

    def drop_all(self):
        return self._ask(
            "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )

    def _ask(self, query):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url) as connection:
            return connection.execute(query).fetchone()[0]
        return None


class RabbitMq(Server):
    def __init__(self, folder):
        super().__init__(folder)
        port, self._epmd_port, self._epmd = free_port(), free_port(), None
        self.url = f"amqp://guest:guest@127.0.0.1:{port}"
        self._rabbit = Rabbit(self.url)
        (folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = 127.0.0.1:{port}\n")
        (folder / "plugins").write_text("[].\n")
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "LANG": "C.UTF-8",
            "ERL_EPMD_PORT": str(self._epmd_port),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            # Also for the helper nodes that it starts. Idle schedulers would otherwise spin.
            "ERL_AFLAGS": "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false "
            "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_NODENAME": f"chaos{port}@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONF_ENV_FILE": folder / "none",
            "RABBITMQ_ADVANCED_CONFIG_FILE": folder / "none.config",
            "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
            "RABBITMQ_MNESIA_BASE": folder / "data",
            "RABBITMQ_LOG_BASE": folder / "logs",
        }

    def start(self):
        where = ("-address", "127.0.0.1", "-port", self._epmd_port)
        self._epmd = self._epmd or self._spawn("epmd", *where)
        self._process = self._spawn("rabbitmq-server", env=self._environment)
        self._await(lambda: self._in_session(lambda session: True))

    def close(self):
        _kill_group(self._process)
        _kill_group(self._epmd)

    @contextmanager
    def stopped(self):
        self._process.terminate()
        self._process.wait(_START_SECONDS)
        yield
        self.start()

    @contextmanager
    def wiped(self):
        _kill_group(self._process)
        yield
        shutil.rmtree(self.folder / "data")
        self.start()

    def delete_queues(self):
        def delete(session):
            return [session.channel.queue_delete(name) for name in self._rabbit.queues]

        return self._in_session(delete)

    def signal(self, jobs):
        """Publish what earmark has published for these jobs already."""
        return self._in_session(lambda session: [session.signal(job) for job in jobs])

    def _in_session(self, act):
        with suppress(Unavailable, AMQPError), self._rabbit.session() as session:
            return act(session)
        return None


class Storage:
    """SeaweedFS behind a proxy."""

    def __init__(self, folder):
        self._server = S3Server(folder)
        self._proxy = Proxy(self._server.endpoint)
        self.environment = self._server.environment | {
            "AWS_ENDPOINT_URL": self._proxy.url,
            "EARMARK_STORAGE_URL": self._server.url("chaos"),
        }
        self.start = self._server.start

    def close(self):
        self._proxy.close()
        self._server.stop()

    @contextmanager
    def cut(self):
        self._proxy.cut()
        yield
        self._proxy.mend()

    @contextmanager
    def frozen(self):
        self._proxy.freeze()
        yield
        self._proxy.mend()


@dataclass(frozen=True)
class Servers:
    database: Postgres
    broker: RabbitMq
    storage: Storage

    @property
    def environment(self):
        urls = {"EARMARK_DATABASE_URL": self.database.url, "EARMARK_BROKER_URL": self.broker.url}
        return self.storage.environment | urls


@contextmanager
def running_servers(folder):
    if missing := [name for name, found in find_programs().items() if not found]:
        raise SystemExit(f"Install {', '.join(missing)}, or pass --embedded.")
    with ExitStack() as stack:
        kinds = {"postgres": Postgres, "rabbitmq": RabbitMq, "s3": Storage}
        made = [stack.enter_context(closing(kind(folder / name))) for name, kind in kinds.items()]
        with ThreadPoolExecutor() as at_once:
            list(at_once.map(lambda server: server.start(), made))
        yield Servers(*made)


def _kill_group(leader):
    if leader and leader.poll() is None:
        os.killpg(leader.pid, signal.SIGKILL)
        leader.wait()
