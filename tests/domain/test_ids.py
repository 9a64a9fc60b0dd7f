import time

from earmark.domain.ids import new_id


def test_ids_keep_their_order_when_the_clock_stands_still_or_goes_back(monkeypatch):
    ids = [new_id("job") for _ in range(100)]
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    ids += [new_id("job") for _ in range(100)]
    assert ids == sorted(set(ids))
    assert {(each[:4], len(each)) for each in ids} == {("job_", 27)}
