import threading

import pytest


@pytest.fixture
def working(api):
    """The API, with a worker that keeps looking for jobs."""
    stop = threading.Event()

    def work():
        while not stop.wait(0.05):
            api.work()

    thread = threading.Thread(target=work)
    thread.start()
    yield api
    stop.set()
    thread.join()
