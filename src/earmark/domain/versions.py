"""Versions of settings, so that a save based on an old reading cannot undo a later change."""

from earmark.domain.errors import Conflict


def require_version(setting: str, current: int, given: int | None) -> None:
    """Refuse a save whose version is not the current one. Call it under the write's lock.

    `setting` names it after "the", as in "rule greeting". Version 0 is a setting that does not
    exist, so giving 0 asks for a new one. A save that gives no version always goes through.
    """
    if given in (None, current):
        return
    if not given and current:
        message = f"The {setting} exists already."
    elif not current:
        message = f"The {setting} does not exist any more."
    else:
        message = f"Someone has changed the {setting} since you read it. Read it again."
    raise Conflict(message, code="stale_version")
