"""The faults. Each returns true if it took place, and has mended what it broke by then."""

import signal
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

import psutil

from tests.chaos.clients import Client
from tests.chaos.engine import Nature
from tests.chaos.plan import Errand
from tests.chaos.waiting import until

LEASE_SECONDS = 2


class Faults:
    def __init__(self, processes, servers, api, limits, record, signing, bad_jobs):
        self.done = Counter()
        self._processes, self._api, self._record = processes, api, record
        self._tenants = [name for name, limit in limits.items() if "monthly_minutes" not in limit]
        self._turns = defaultdict(threading.Lock)
        self._paused = set()
        trap = self._spring_trap
        # Name: (share, what only one fault may have at a time, the fault).
        self.kinds = {
            "kill a worker after a completion": (10, "after", partial(trap, "after a completion")),
            "kill a worker before a completion": (
                6,
                "before",
                partial(trap, "before a completion"),
            ),
            "kill a worker after a claim": (6, "claim", partial(trap, "after a claim")),
            "kill an API after an acceptance": (6, "serve", partial(trap, "after an acceptance")),
            "kill a worker": (24, None, partial(self._send, "worker", signal.SIGKILL)),
            "stop a worker": (10, None, partial(self._send, "worker", signal.SIGTERM)),
            "pause a worker": (18, "worker", partial(self._pause, "worker")),
            "kill an API": (12, "serve", partial(self._send, "serve", signal.SIGKILL)),
            "stop an API": (4, "serve", partial(self._send, "serve", signal.SIGTERM)),
            "pause an API": (10, "serve", partial(self._pause, "serve")),
            "kill an engine": (6, None, self._kill_engine),
            "pause a worker with the claim lock": (3, "worker", bad_jobs.pause_with_the_claim_lock),
            "pad a file's header": (2, None, bad_jobs.pad_a_header),
            "submit options of a newer version": (3, None, bad_jobs.submit_newer_options),
            "hand one job back again and again": (3, None, bad_jobs.hand_back_repeatedly),
        }
        if signing:
            self.kinds |= {
                "kill a worker after a checkpoint": (
                    6,
                    "part",
                    partial(trap, "after a checkpoint"),
                ),
                "wake a worker after a takeover": (12, "worker", self._wake_after_takeover),
                "understate a file's length": (3, "quota", bad_jobs.understate_a_length),
            }
        if servers:
            database, broker, storage = servers.database, servers.broker, servers.storage
            self.kinds |= {
                "crash and restart PostgreSQL": (4, "database", _awhile(database.crashed)),
                "drop PostgreSQL's connections": (10, "database", lambda _: database.drop_all()),
                "stop and restart RabbitMQ": (2, "broker", _awhile(broker.stopped)),
                "kill and wipe RabbitMQ": (2, "broker", _awhile(broker.wiped)),
                "delete RabbitMQ's queues": (8, "broker", lambda _: broker.delete_queues()),
                "duplicate messages": (24, "broker", partial(self._duplicate, broker)),
                "deny one S3 object": (3, None, bad_jobs.deny_an_object),
                "cut S3": (10, "storage", _awhile(storage.cut)),
                "freeze S3": (4, "storage", _awhile(storage.frozen)),
            }

    def schedule(self, random, count, only):
        """Every kind once, and the rest by their shares."""
        self.kinds = {name: kind for name, kind in self.kinds.items() if only in name}
        if not self.kinds:
            raise SystemExit(f"No fault of this run has {only!r} in its name.")
        shares = [share for share, _, _ in self.kinds.values()]
        more = random.choices(list(self.kinds), shares, k=max(0, count - len(self.kinds)))
        return random.sample([*self.kinds, *more], len(self.kinds) + len(more))

    def inflict(self, name, random):
        _, needs, fault = self.kinds[name]
        with self._turns[needs] if needs else nullcontext():
            for _ in range(8):
                if self._api.ending.is_set():
                    return
                if fault(random):
                    self.done[name] += 1
                    return
                time.sleep(0.5)

    def _pick(self, command, random):
        pids = [pid for pid in self._processes.pids(command) if pid not in self._paused]
        return random.choice(pids) if pids else None

    def _send(self, command, number, random):
        return self._processes.signal(self._pick(command, random), number)

    def _pause(self, command, random):
        with self._pausing(self._pick(command, random)) as paused:
            time.sleep(random.uniform(0.2, 2) * LEASE_SECONDS * paused)
        return paused

    @contextmanager
    def _pausing(self, pid):
        self._paused.add(pid)
        try:
            yield self._processes.signal(pid, signal.SIGSTOP)
        finally:
            self._processes.signal(pid, signal.SIGCONT)
            self._paused.discard(pid)

    def _kill_engine(self, random):
        with suppress(psutil.NoSuchProcess):
            if (pid := self._pick("worker", random)) and (found := psutil.Process(pid).children()):
                random.choice(found).kill()
                return True
        return False

    def _spring_trap(self, name, random):
        trigger = self._processes.folder / "traps" / name
        trigger.touch()
        nature = Nature.SLOW if "checkpoint" in name else Nature.QUICK
        with self._bait(random, nature):
            pass
        try:
            trigger.unlink()
        except FileNotFoundError:
            return True
        return False

    def _wake_after_takeover(self, random):
        """Pause a job's holder until another worker is on that job. Then both try to finish it."""

        def holders():
            notes = (note.name.split() for note in (folder / "notes").glob(f"{job} *"))
            return [int(pid) for _, _, pid in sorted(notes, key=lambda note: int(note[1]))]

        folder = self._processes.folder
        with self._bait(random, Nature.SLOW) as job:
            if not (before := until(holders, 20)):
                return False
            with self._pausing(before[-1]) as paused:
                taken = paused and until(lambda: holders() != before, 4 * LEASE_SECONDS)
            return taken and before[-1] in self._processes.pids("worker")

    def _duplicate(self, broker, random):
        """The latest jobs' messages, up to three times each: queued, running and finished."""

        def known():
            return [min(jobs) for jobs in list(self._api.told.jobs.values())[-200:] if jobs]

        # Early in a run, other faults can hold up the first acceptance for a long while.
        latest = until(known, 60)
        some = random.sample(latest, min(20, len(latest)))
        return broker.signal(some * random.randint(1, 3))

    @contextmanager
    def _bait(self, random, nature):
        """A job for a fault to hit, which is followed to its end like any other."""
        errand = Errand("submit", random.choice(self._tenants), (self._record(random, nature),))
        client = Client(self._api, errand)
        job = client.submit(priority=1)
        yield job
        client.follow(job)


def _awhile(outage):
    def fault(random):
        with outage():
            time.sleep(random.uniform(0.5, 1.5) * LEASE_SECONDS)
        return True

    return fault
