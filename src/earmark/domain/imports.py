"""Importing many modules quickly, at the start of a process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector from scanning what is imported, then and for the rest of the run.

    Modules make many objects and almost no garbage, so those scans find nothing.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
