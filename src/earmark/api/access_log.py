"""What each route leaves in the access log. The route guard applies this table to every request.

An entry is made from the route's successful response, before any of that is sent.
"""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.concurrency import run_in_threadpool

from earmark.api.service import service_of
from earmark.domain.access_log import Action, Activity
from earmark.domain.jobs import Accepted

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


@dataclass(frozen=True)
class Exchange:
    """A request that has succeeded. Take only ids, codes and counts from it."""

    operation: str
    request: Request
    response: Response

    @cached_property
    def body(self) -> dict[str, Any]:
        is_json = self.response.headers.get("content-type") == "application/json"
        content = getattr(self.response, "body", b"") if is_json else b""
        return from_json(content) if content else {}

    @property
    def id(self) -> str | None:
        return self.request.path_params.get("id")

    def query(self, name: str) -> str | None:
        return self.request.query_params.get(name)

    def did(self, action: Action, facts: dict[str, Any] | None = None, **ids: Any) -> Activity:
        return Activity(action, details={"operation": self.operation} | (facts or {}), **ids)


Describe = Callable[[Exchange], Sequence[Activity]]


def _plain(action: Action, *counts: str) -> Describe:
    """Record the action, with these figures of the response."""
    return lambda it: [it.did(action, {name: it.body[name] for name in counts})]


def _on(subject: str, action: Action, *counts: str) -> Describe:
    """Record the action for the call, job or target whose id is in the path."""
    return lambda it: [it.did(action, {n: it.body[n] for n in counts}, **{subject: it.id})]


def _job_if_transcript(it: Exchange) -> list[Activity]:
    return [it.did(Action.READ, job=it.id)] if it.body["transcript"] else []


def _audio(it: Exchange) -> list[Activity]:
    is_download = "content-disposition" in it.response.headers
    return [it.did(Action.EXPORTED if is_download else Action.PLAYED, job=it.id)]


def _search(it: Exchange) -> list[Activity]:
    found = {"results": len(it.body["results"])}
    return [it.did(Action.SEARCHED, found, continues=bool(it.query("cursor")))]


def _answer(it: Exchange) -> list[Activity]:
    return [it.did(Action.SEARCHED, {"results": len(it.body["passages"])})]


def _calls_exported(it: Exchange) -> list[Activity]:
    # The route has checked both against its lists of choices.
    chosen = {"table": it.query("table") or "calls", "format": it.query("format") or "csv"}
    return [it.did(Action.EXPORTED, chosen)]


def _if_csv(it: Exchange) -> list[Activity]:
    return [it.did(Action.EXPORTED, {"format": "csv"})] if it.query("format") == "csv" else []


def _job_submitted(it: Exchange) -> list[Activity]:
    sent = it.body["submission"]
    return [it.did(Action.SUBMITTED, call=sent["call"], job=it.body["id"], once=sent["id"])]


def _batch_submitted(it: Exchange) -> list[Activity]:
    return [
        it.did(
            Action.SUBMITTED,
            call=item.get("call"),
            job=item["job"],
            target=it.body["id"],
            once=item["submission"],
        )
        for item in it.body["items"]
        if item["submission"]
    ]


def _call_changed(it: Exchange) -> list[Activity]:
    return [it.did(Action.CORRECTED, call=it.body["id"])]


def _erasure(it: Exchange) -> list[Activity]:
    """Record the request. Each of its calls gets an entry in the transaction that erases it."""
    receipt = it.body["id"]
    return [it.did(Action.ERASED, {"calls": it.body["calls"]}, target=receipt, once=receipt)]


def _setting(it: Exchange) -> list[Activity]:
    """Name what was changed. The response's id comes first, since a path may hold a secret."""
    made = it.body.get("user") or it.body.get("key")
    changed = made if isinstance(made, dict) else it.body
    name = None if _is_operators(it) else it.request.path_params.get("name")
    # A user's access is recorded with each change, so that the log shows who could see what.
    facts = {fact: changed[fact] for fact in ("role", "status", "version") if fact in changed}
    if "limit" in changed:
        facts["limited"] = changed["limit"] is not None
    return [it.did(Action.CHANGED_SETTINGS, facts, target=name or changed.get("id") or it.id)]


_read = _on("job", Action.READ)

RECORDED: dict[str, Describe] = {
    "POST /v1/session": _plain(Action.SIGNED_IN),
    "DELETE /v1/session": _plain(Action.SIGNED_OUT),
    "GET /v1/jobs/{id}": _job_if_transcript,
    "GET /v1/jobs/{id}/transcript": _read,
    "GET /v1/jobs/{id}/revisions/{revision}": _read,
    "GET /v1/jobs/{id}/history": _read,
    "GET /v1/jobs/{id}/insights": _read,
    "GET /v1/jobs/{id}/summary": _read,
    "GET /v1/jobs/{id}/audio": _audio,
    "GET /v1/search": _search,
    "POST /v1/ask": _answer,
    "POST /v1/rule-previews": _plain(Action.SEARCHED),
    "GET /v1/calls/export": _calls_exported,
    "GET /v1/batches/{id}/transcripts": _on("target", Action.EXPORTED),
    "GET /v1/reports": _if_csv,
    "GET /v1/usage/ledger": _if_csv,
    "GET /v1/access-log": _if_csv,
    "POST /v1/jobs": _job_submitted,
    "POST /v1/batches": _batch_submitted,
    "POST /v1/audio/transcriptions": lambda it: [it.did(Action.READ, job=it.request.state.job)],
    "POST /v1/jobs/{id}/replay": _on("job", Action.SUBMITTED),
    "POST /v1/jobs/{id}/cancel": _on("job", Action.CANCELLED),
    "POST /v1/jobs/{id}/revisions": _on("job", Action.CORRECTED, "revision"),
    "PATCH /v1/calls/{id}": _call_changed,
    "POST /v1/jobs/{id}/redactions": _on("job", Action.REDACTED, "revision"),
    "POST /v1/redactions": _plain(Action.REDACTED, "calls", "jobs"),
    "DELETE /v1/calls/{id}": lambda it: [it.did(Action.ERASED, call=it.request.state.call)],
    "DELETE /v1/jobs/{id}": _on("job", Action.ERASED),
    "DELETE /v1/recordings/{id}": _on("target", Action.ERASED),
    "POST /v1/erasures": _erasure,
    "PUT /v1/default-profile": lambda it: [it.did(Action.CHANGED_SETTINGS, target=it.body["name"])],
}

# These write their own entries, since only they know the tenant or the earlier value.
SELF_RECORDING = {
    "GET /v1/sso/callback/{tenant}",
    "PUT /v1/access-log/settings",
    "POST /v1/operator/dead-letters/replay",
}

# These hand out no speech, and change no call's content and no setting.
UNRECORDED = {
    *(f"GET /{name}" for name in ("healthz", "readyz", "metrics")),
    *(
        f"GET /v1/{path}"
        for group in (
            "session sso sso/start users users/{id} keys access-log/settings",
            "calls calls/{id} jobs jobs/{id}/story jobs/{id}/revisions jobs/{id}/waveform tasks",
            "batches batches/{id} batches/{id}/items batches/{id}/refusals",
            "recordings recordings/{id} erasures erasures/{id} reports/keys usage",
            "profiles profiles/{name} default-profile models models/{id} redaction",
            "rules rules/{name} webhooks webhooks/{id} webhooks/{id}/deliveries",
            "operator/overview operator/broker operator/dead-letters operator/tenants",
            "operator/tenants/{name} operator/tenants/{name}/keys operator/tenants/{name}/usage",
        )
        for path in group.split()
    ),
    *(
        f"POST /v1/{path}"
        for group in (
            "recordings uploads uploads/{id}/complete call-lists batches/{id}/refusals",
            "erasures/preview redactions/preview tasks/retry",
        )
        for path in group.split()
    ),
}


def recorded(route: APIRoute, handle: Handler) -> Handler:
    """Make a route's handler write its entries. An unlisted change counts as one of settings."""
    [method] = route.methods or {"GET"}
    name = f"{method} {route.path_format}"
    if name in UNRECORDED | SELF_RECORDING or (method == "GET" and name not in RECORDED):
        return handle
    describe = RECORDED.get(name, _setting)

    async def recording(request: Request) -> Response:
        response = await handle(request)
        if response.status_code < 300 and (caller := getattr(request.state, "caller", None)):
            log, it = (
                (await service_of(request)).access_log,
                Exchange(route.name, request, response),
            )

            def write() -> None:
                tenant = _operators_tenant(it) if _is_operators(it) else caller.tenant
                if tenant and (activities := describe(it)):
                    log.record(tenant, caller.actor, *activities)

            await run_in_threadpool(write)
        return response

    return recording


async def record_submission(request: Request, accepted: Accepted) -> None:
    """Record a call whose route now waits for its transcript, and may never answer."""
    call, job = accepted.submission.call, accepted.job
    details = {"operation": request.scope["route"].name}
    submitted = Activity(Action.SUBMITTED, call, job.id, details=details)
    log = (await service_of(request)).access_log
    await run_in_threadpool(log.record, job.tenant, request.state.caller.actor, submitted)


def _is_operators(it: Exchange) -> bool:
    return it.request.state.caller.tenant is None


def _operators_tenant(it: Exchange) -> str | None:
    """Return the tenant that the operator has changed. The operator has no log of their own."""
    name: str | None = it.request.path_params.get("name") or it.body.get("tenant")
    return name
