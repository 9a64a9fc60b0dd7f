"""Probes for a load balancer. They need no key and tell nothing about tenants."""

from typing import Literal

from fastapi import APIRouter

from earmark.api.problems import documented
from earmark.api.service import Services
from earmark.api.views import View
from earmark.domain.errors import Unavailable

router = APIRouter(tags=["health"])


class Health(View):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def is_alive() -> Health:
    return Health()


@router.get("/readyz", responses=documented(503))
def is_ready(service: Services) -> Health:
    """Check that the database answers and that storage accepts a file."""
    if service.draining.is_set():
        raise Unavailable("The server is shutting down.", code="draining")
    service.monitor.require_ready()
    return Health()
