"""The one place that wires the parts together."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from earmark import models
from earmark.accounts.access import Access
from earmark.accounts.access_log import AccessLog
from earmark.accounts.profiles import Profiles
from earmark.accounts.sso.flow import SignIn
from earmark.accounts.sso.settings import SsoSettings
from earmark.accounts.tenants import TenantAdmin
from earmark.accounts.users import UserAdmin
from earmark.accounts.webhooks import WebhookAdmin
from earmark.background import schedule
from earmark.background.loop import running
from earmark.background.measuring import SpeechMeasurer
from earmark.background.playback import PlaybackEncoder
from earmark.background.tasks import TaskRunner
from earmark.background.webhooks.dispatcher import Dispatcher, send_over_http
from earmark.billing.publisher import publish
from earmark.billing.report import Billing
from earmark.broker import LocalWakeups, open_broker
from earmark.calls.catalogue import Catalogue
from earmark.calls.erasure import Eraser
from earmark.calls.export import Exporter
from earmark.calls.playback import Player
from earmark.calls.reading import Transcripts
from earmark.calls.redaction import Redactor, StoredRedaction
from earmark.db import Store
from earmark.db.accounts.keyring import KEY_FILE, Keyring
from earmark.domain.addresses import AddressGuard
from earmark.domain.disks import writing_to
from earmark.domain.embedding import Embedder
from earmark.domain.errors import InvalidRequest, ModelUnavailable, Unavailable
from earmark.domain.leases import Scope
from earmark.domain.options import REMOTE, Options
from earmark.domain.reading import Reader
from earmark.domain.rules import Progress
from earmark.domain.tenants import LOCAL_TENANT
from earmark.insights.evaluating import Evaluator
from earmark.insights.reports import Reporter
from earmark.insights.rules import Rules
from earmark.jobs.idempotency import IdempotencyKeys
from earmark.jobs.monitoring import Monitor
from earmark.jobs.recordings import Recordings
from earmark.jobs.submitting import Submitter
from earmark.jobs.tracking import JobTracker
from earmark.jobs.unpacking import Unpacker
from earmark.jobs.uploads import Uploads
from earmark.launching import engine_spec, room_for
from earmark.models import cache, entities, hardware, install, speakers
from earmark.models.kinds import EMBEDDING, READER, RERANKER
from earmark.redaction.findings import Entities
from earmark.redaction.recognizer import SharedRecognizer
from earmark.search.ask import Asker, Shares
from earmark.search.ask_chat import ChatServer
from earmark.search.finder import Finder
from earmark.search.indexing import MeaningIndexer
from earmark.settings import Settings
from earmark.storage import open_storage
from earmark.worker.context import Context
from earmark.worker.cores import Cores
from earmark.worker.inference import InferenceProcess
from earmark.worker.messages import EngineSpec
from earmark.worker.pool import FOREGROUND_ROLE, Pool, log_trouble
from earmark.worker.presence import Presence

if TYPE_CHECKING:
    from fastapi import FastAPI

    from earmark.insights.reading import Insights
    from earmark.insights.summary import Summaries

log = logging.getLogger(__name__)

_MODELS_FRESH_SECONDS = 5.0
# Beside an API, inference yields to requests. Not the full 19, at which any other busy program on
# the machine would all but stop it.
_NICENESS = {"serve": 10}


class App:
    """`engine` stands in for Whisper, in tests and benchmarks. `started` is from `head_start`."""

    def __init__(
        self,
        settings: Settings,
        engine: EngineSpec | None = None,
        started: list[InferenceProcess] | None = None,
    ) -> None:
        self.settings, self._engine, self._started = settings, engine, started or []
        self._advised = False
        self.broker = open_broker(settings.broker_url) if settings.broker_url else None
        with writing_to(f"earmark's home ({settings.home})"):
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            storage = open_storage(settings.storage_url, settings.home, settings.s3_public_url)
            url = settings.database_url or settings.home / "earmark.db"
            self.store = Store(url, keyring=_keyring(settings))
        with suppress(Unavailable):  # As on a full disk. The next start tries again.
            self.store.webhooks.encrypt_secrets()
        self.store.reserve.top_up()
        self.recordings = Recordings(storage, settings.limits, self.store.objects)
        self.eraser = Eraser(self.store, storage)
        self.redactor = Redactor(self.store)
        self.wakeups = self.broker or LocalWakeups()
        self.profiles = Profiles(self.store, self._allowed_models)
        self.submitter = Submitter(self.store, self.recordings, self.wakeups)
        self.jobs = JobTracker(self.store, self.recordings, self.wakeups)
        self.calls = Catalogue(self.store)
        self.rules = Rules(self.store, self.embedder)
        self.exporter = Exporter(self.store)
        self.reports = Reporter(self.store)
        self.tenants = TenantAdmin(self.store, self.wakeups)
        self.users = UserAdmin(self.store)
        self.access = Access(self.store)
        self.sso = SsoSettings(self.store, settings.webhook_allow)
        self.billing = Billing(self.store)
        self.access_log = AccessLog(self.store)
        self._runnable: tuple[float, Scope] | None = None
        self._embedder: Embedder | None = None
        self._reader: Reader | None = None
        self._finding_models = threading.Lock()
        self._recognizer = SharedRecognizer(settings.models)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wakeups.close()
        self.store.close()

    @property
    def is_embedded(self) -> bool:
        return self.store.database.file is not None

    def require_tenant(self, name: str) -> None:
        if name != LOCAL_TENANT:  # The built-in tenant exists before its first job.
            self.store.tenants.get(name)

    def model_name(self, asked: str | None = None, *, settle: bool = True) -> str:
        """Choose the model. Unless `settle` is off, a default chosen now is stored for good."""
        if name := asked or self.settings.model:
            return models.canonical_name(name)
        choose = partial(models.default_model, self.settings.device)
        if settle:
            return self.store.installation.default_model(choose)
        return self.store.installation.stored_default_model() or choose()

    def _allowed_models(self) -> tuple[str, ...]:
        others = map(models.canonical_name, self.settings.allowed_models)
        return tuple(dict.fromkeys([self.model_name(), *others]))

    @cached_property
    def finder(self) -> Finder:
        return Finder(self.store, self.embedder, self.reader)

    @cached_property
    def asker(self) -> Asker:
        chat, least = _chat_server(self.settings), self.settings.ask_least_evidence
        shares = Shares(max(1, hardware.usable_cores() // 2))
        return Asker(self.finder, chat, least, self.reader, shares)

    @cached_property
    def summaries(self) -> "Summaries":
        from earmark.insights.summary import Summaries  # Its patterns are slow to compile.

        return Summaries(self.store, _chat_server(self.settings))

    @cached_property
    def insights(self) -> "Insights":
        from earmark.insights.reading import Insights

        return Insights(self.store, self.summaries, self.embedder)

    def embedder(self) -> Embedder | None:
        """Return the embedding model, or None while it is not on this machine."""
        with self._finding_models:
            name = None if self._embedder else self.settings.embedder_name
            if name and (entry := cache.locate(EMBEDDING, name, self.settings.models)):
                from earmark.search.embedder import SentenceModel

                self._embedder = SentenceModel(entry)
            return self._embedder

    def pull_embedder(self, on_progress: models.OnProgress | None = None) -> Embedder | None:
        if name := self.settings.embedder_name:
            install.pull(EMBEDDING, name, self.settings.models, on_progress)
        return self.embedder()

    def reader(self) -> Reader | None:
        """Return ask's two models, or None while either is not on this machine."""
        with self._finding_models:
            names = {} if self._reader else self.settings.ask_models
            found = {k: cache.locate(k, name, self.settings.models) for k, name in names.items()}
            if (reranker := found.get(RERANKER)) and (reader := found.get(READER)):
                from earmark.search.reader import ReadingModels

                self._reader = ReadingModels(reranker, reader)
            return self._reader

    def pull_reader(self, on_progress: models.OnProgress | None = None) -> Reader | None:
        for kind, name in self.settings.ask_models.items():
            install.pull(kind, name, self.settings.models, on_progress)
        return self.reader()

    def api(self) -> "FastAPI":
        from earmark.api.application import create_api
        from earmark.api.service import Service
        from earmark.web import add_client

        service = Service(
            submitter=self.submitter,
            unpacker=Unpacker(self.submitter, self.settings.archive_limits),
            uploads=Uploads(self.store, self.recordings, self.submitter),
            idempotency=IdempotencyKeys(self.store),
            jobs=self.jobs,
            calls=self.calls,
            rules=self.rules,
            exporter=self.exporter,
            reports=self.reports,
            monitor=Monitor(self.store, self.recordings.storage),
            transcripts=Transcripts(self.store),
            player=Player(self.store, self.recordings.storage),
            eraser=self.eraser,
            redactor=self.redactor,
            tenants=self.tenants,
            access=self.access,
            users=self.users,
            profiles=self.profiles,
            webhooks=WebhookAdmin(self.store, self.settings.webhook_allow),
            sso=self.sso,
            sso_sign_in=SignIn(self.store, self.settings.webhook_allow),
            billing=self.billing,
            finder=self.finder,
            asker=self.asker,
            summaries=self.summaries,
            insights=self.insights,
            access_log=self.access_log,
            max_upload_bytes=int(self.settings.max_upload_size),
            stall_seconds=self.settings.upload_stall_seconds,
        )
        return add_client(create_api(service))

    @contextmanager
    def background(
        self, role: str, workers: int | None, on_progress: models.OnProgress | None = None
    ) -> Iterator[Pool]:
        """Run what a service does besides answering: workers, upkeep, webhooks and tasks."""
        default, *_ = allowed = self.profiles.allowed_models
        # Checked now, since later they would only fail in the background, again and again.
        _ = self.settings.embedder_name, self.settings.ask_models
        if (root := self.recordings.storage.root).is_file():
            raise InvalidRequest(f"The storage folder {root} is a file.")
        if workers != 0:
            room = min(self.prepare_model(model, on_progress) for model in allowed)
            workers = workers or room
        send = partial(send_over_http, AddressGuard(self.settings.webhook_allow))
        webhooks, meaning = Dispatcher(self.store, send), MeaningIndexer(self.store, self.embedder)
        playback = self.playback_runner() if workers else None
        measuring = SpeechMeasurer(self.store, self.recordings).routines(self.settings.lease_time)
        redaction = self.redaction_runner() if workers else None

        def pull() -> None:
            # Rules by meaning need it even where the database cannot store vectors.
            if not (self._engine or self.embedder()):
                self.pull_embedder()
            if role == "serve" and not self._engine:  # A worker answers no questions.
                self.pull_reader()

        with (
            self.pool(role, workers, self.what_runs_here, warm_model=default) as pool,
            schedule.services(
                webhooks,
                meaning,
                playback,
                redaction,
                self.settings.lease_time,
                pull,
                pool.is_transcribing,
            ),
            running(*(measuring if workers and not self._engine else ())),
        ):
            yield pool

    def playback_runner(self) -> TaskRunner:
        return TaskRunner(self.store.tasks, self.encoder, self.settings.lease_time)

    @property
    def encoder(self) -> PlaybackEncoder:
        return PlaybackEncoder(self.store, self.recordings)

    def delete_originals(self, tenant: str) -> None:
        """Apply the tenant's `delete_originals` now, for a command that runs without a service."""
        if self.store.redactions.settings(tenant).delete_originals:
            self.eraser.apply_retention()  # The first pass queues the copies.
            self.playback_runner().run_all(tenant)
            self.eraser.apply_retention()

    def redaction_runner(self) -> TaskRunner:
        handler = StoredRedaction(self.store, self.entities)
        return TaskRunner(self.store.tasks, handler, self.settings.lease_time)

    def update_index(self, tenant: str | None = None, *, by_meaning: bool = True) -> None:
        schedule.index_now(self.store, self.embedder() if by_meaning else None, tenant)

    def update_insights(
        self, tenant: str, on_progress: Callable[[Progress], None] | None = None
    ) -> None:
        """Evaluate all of a tenant's calls that wait, for a command that runs without a service."""
        publish(self.store)
        evaluator = Evaluator(self.store, self.embedder)
        evaluator.catch_up(tenant, on_progress)
        TaskRunner(self.store.tasks, evaluator, self.settings.lease_time).run_all(tenant)

    def what_runs_here(self) -> Scope:
        """Return the jobs that this machine can run. A newly pulled model counts within seconds."""
        if self._engine:
            return Scope()
        now = time.monotonic()
        if self._runnable is None or now - self._runnable[0] > _MODELS_FRESH_SECONDS:
            self._runnable = now, self._find_runners()
        return self._runnable[1]

    def _find_runners(self) -> Scope:
        names = {model.name for model in models.installed(self.settings.models)}
        names.update(self.profiles.allowed_models)  # A folder used as it is, is in no list.
        remote = {REMOTE + name for name in self.settings.providers}
        return Scope(runners=frozenset(Options(name).runner for name in names) | remote)

    def inference(self, warm_model: str | None = None, niceness: int = 0) -> InferenceProcess:
        engine = self._engine or engine_spec(self.settings, warm_model)
        if self._started and self._started[-1].spec == engine and not niceness:
            return self._started.pop()
        return InferenceProcess(engine, self.settings.stall_seconds, niceness)

    def prepare_model(self, name: str, on_progress: models.OnProgress | None = None) -> int:
        """Have the model on this machine, and return how many workers the machine should run."""
        if self._engine:
            return hardware.usable_cores()
        self._check_device()  # It may refuse, so before the download.
        return room_for(models.pull(name, self.settings.models, on_progress), self.settings.device)

    def prepare_speakers(self, on_progress: models.OnProgress | None = None) -> None:
        """Fetch the diarization models. Jobs can do without them, so a failure is only logged."""
        if self._engine:
            return
        try:
            speakers.pull(self.settings.models, on_progress)
        except ModelUnavailable as error:
            advice = f"{error.message} Mono recordings will get no speakers."
            log.warning(advice, extra={"advice": True})

    def prepare_entities(self, on_progress: models.OnProgress | None = None) -> None:
        """Fetch the named-entity model, and have it load while the first job is transcribed."""
        if not self._engine:
            entities.pull(self.settings.models, on_progress)
            self._recognizer.start_loading()

    def entities(self, pulse: Callable[[], None]) -> Entities | None:
        """Return the named-entity model, and call `pulse` while it is fetched, loads or works."""
        return None if self._engine else self._recognizer.entities(pulse)

    def _check_device(self) -> None:
        if (advice := hardware.check_device(self.settings.device)) and not self._advised:
            self._advised = True
            log.warning(advice, extra={"advice": True})

    def pool(
        self,
        role: str,
        workers: int,
        scope: Callable[[], Scope],
        warm_model: str | None = None,
        on_settled: Callable[[str], None] = lambda job: None,
        on_trouble: Callable[[Exception], None] = log_trouble,
    ) -> AbstractContextManager[Pool]:
        settings = self.settings
        context = Context(
            store=self.store,
            recordings=self.recordings,
            cores=Cores(hardware.usable_cores(), max(1, workers)),
            scope=scope,
            lease_time=settings.lease_time,
            max_running=settings.max_running,
            # Whoever presses Ctrl-C on a command wants it to end now.
            drain_seconds=0 if role == FOREGROUND_ROLE else settings.drain_seconds,
            wakeups=self.wakeups,
            entities=self.entities,
        )
        inferences = [self.inference(warm_model, _NICENESS.get(role, 0)) for _ in range(workers)]
        while self._started:  # The rest were a wrong guess, and hold memory.
            self._started.pop().close()
        presence = Presence(settings.home / "processes", role)
        link = None
        if self.broker and role != FOREGROUND_ROLE:
            from earmark.background.broker_upkeep import upkeep_link

            self.broker.connect()
            link = upkeep_link(self.broker.rabbit, self.store)
        pool = Pool(context, presence, inferences, on_settled, on_trouble, link)
        return schedule.upkeep(pool, self.eraser, link, on_trouble)


def _keyring(settings: Settings) -> Keyring:
    # A cluster's machines have separate homes, so a key file in one would lock the others out.
    clustered = (settings.database_url or "").startswith("postgres")
    return Keyring(settings.secret_key, None if clustered else settings.home / KEY_FILE)


def _chat_server(settings: Settings) -> ChatServer | None:
    if not (settings.chat_url and settings.chat_model):
        return None
    key = settings.chat_api_key.get_secret_value().strip() if settings.chat_api_key else None
    url, seconds = str(settings.chat_url), settings.chat_timeout_seconds
    return ChatServer(url, settings.chat_model, key, seconds)
