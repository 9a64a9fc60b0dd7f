"""Listing failed tasks, and running them again."""

from earmark.api.access import TenantName, for_editors, tenant_router
from earmark.api.problems import documented
from earmark.api.requests import Sent
from earmark.api.service import Services
from earmark.api.views import Limit, TaskView, View
from earmark.domain.tasks import TaskKind

router = tenant_router("jobs")


class TaskChoice(Sent):
    job: str | None = None
    kind: TaskKind | None = None


class FailedTasks(View):
    tasks: list[TaskView]


class Retried(View):
    queued: int


@router.get("/tasks")
def list_failed_tasks(service: Services, tenant: TenantName, limit: Limit = 50) -> FailedTasks:
    """List the tasks whose last attempt failed, those of the newest jobs first."""
    return FailedTasks.model_validate({"tasks": service.jobs.failed_tasks(tenant, limit)})


@router.post("/tasks/retry", responses=documented(404))
@for_editors
def retry_tasks(only: TaskChoice, service: Services, tenant: TenantName) -> Retried:
    """Queue failed tasks again: all of them, or those of one job or kind. Nothing is billed."""
    return Retried(queued=service.jobs.retry_tasks(tenant, only.job, only.kind))
