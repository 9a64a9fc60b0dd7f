import pytest

from earmark.billing.periods import parse_period
from earmark.domain.errors import InvalidRequest


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026", "2026-01-01", "2027-01-01"),
        ("2026-12", "2026-12-01", "2027-01-01"),
        (" 2028/2 ", "2028-02-01", "2028-03-01"),
        ("2028-02-29", "2028-02-29", "2028-03-01"),
    ],
)
def test_a_period_runs_from_one_utc_midnight_to_another(text, start, end):
    period = parse_period(text)

    assert period.start.isoformat() == f"{start}T00:00:00+00:00"
    assert period.end.isoformat() == f"{end}T00:00:00+00:00"


@pytest.mark.parametrize("text", ["March", "03/04/2026", "2026-13", "2027-02-29", "9999-12-31"])
def test_anything_else_is_refused_with_an_example(text):
    with pytest.raises(InvalidRequest, match="2026-03"):
        parse_period(text)
