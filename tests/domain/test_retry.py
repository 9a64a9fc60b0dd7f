from datetime import timedelta

from earmark.domain.leases import retry_delay


def test_waits_10_then_30_seconds_then_gives_up():
    delays = [retry_delay(failures) for failures in (1, 2, 3, 4)]
    assert delays == [timedelta(seconds=10), timedelta(seconds=30), None, None]
