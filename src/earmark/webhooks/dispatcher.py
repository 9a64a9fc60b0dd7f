from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from earmark.store import Store


@contextmanager
def dispatching(store: Store, allow: Sequence[str]) -> Iterator[None]:
    yield
