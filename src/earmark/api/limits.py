"""The routes that a limited caller may use. Any other refuses them, so a new route shows nothing.

Add a route's name here once all that it reads and changes follows `db/calls/visibility.py`.
"""

from typing import Annotated

from pydantic import AfterValidator, Field

from earmark.domain.errors import Forbidden
from earmark.domain.limits import current_limit, set_limit
from earmark.domain.tenants import Caller

SharedWords = Annotated[
    list[str],
    AfterValidator(lambda words: [] if current_limit() else words),
    Field(description="Empty for a caller with limited access, since it may name any customer."),
]

_READS = {
    *("list_calls", "get_call", "export_calls"),
    *("list_jobs", "get_job", "get_story", "get_transcript", "list_failed_tasks"),
    *("list_revisions", "get_revision", "get_history", "get_audio", "get_waveform"),
    *("search", "ask", "get_insights", "get_summary", "get_report", "list_report_keys"),
    *("list_rules", "get_rule", "preview_rule"),
    *("list_batches", "get_batch", "list_batch_items", "download_batch", "list_refusals"),
    *("get_recording", "list_erasures", "get_erasure", "get_usage", "get_ledger"),
    *("list_profiles", "get_profile", "get_default_profile", "get_redaction"),
    *("list_models", "get_model"),
}
_WRITES = {
    *("submit_job", "submit_batch", "read_call_list", "add_refusals", "create_transcription"),
    *("upload_recording", "begin_upload", "complete_upload", "find_recordings", "delete_recording"),
    *("change_call", "delete_call", "cancel_job", "replay_job", "delete_job", "retry_tasks"),
    *("correct_transcript", "redact_by_hand", "preview_redaction", "redact_calls"),
    *("preview_erasure", "erase_calls"),
}


def apply_limit(caller: Caller, route: str) -> None:
    """Hold the rest of the request, with its streamed response, to the caller's limit."""
    if caller.limit is not None and route not in _READS and route not in _WRITES:
        message = "Your access is limited to some calls, and this concerns them all."
        raise Forbidden(message, code="limited_access")
    set_limit(caller.limit)
