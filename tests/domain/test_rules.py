import pytest

from earmark.domain.errors import InvalidRequest
from earmark.domain.rules import (
    MAX_CONDITIONS,
    MAX_DEPTH,
    MAX_PHRASES,
    Condition,
    checked_description,
)

HELLO = {"phrases": ["hello"]}


def nested(levels):
    condition = HELLO
    for _ in range(levels - 1):
        condition = {"not": condition}
    return condition


def phrases(count):
    return {"phrases": [f"phrase {n}" for n in range(count)]}


@pytest.mark.parametrize(
    "written",
    [
        HELLO | {"said": False, "role": "agent", "within": 1, "of": "end", "meaning": True},
        {"figure": "holds", "above": 0, "below": 1.5},
        {"metadata": {"team": "billing", "tier": ["1", "2"]}},
        {"all": [HELLO, {"any": [HELLO, {"not": HELLO}]}]},
        nested(MAX_DEPTH),
        phrases(MAX_PHRASES),
        {"any": [HELLO] * (MAX_CONDITIONS - 1)},
    ],
)
def test_a_condition_is_written_as_it_was_read(written):
    assert Condition.from_json(written).to_json() == written


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"phrases": " good\n  morning "}, {"phrases": ["good morning"]}),
        ({"phrases": ["hello", "hello"], "role": None, "said": True, "of": "start"}, HELLO),
        (HELLO | {"role": "Agent"}, HELLO | {"role": "agent"}),
        (HELLO | {"role": " caller"}, HELLO | {"role": "customer"}),
        (HELLO | {"within": "15", "of": "Last"}, HELLO | {"within": 15, "of": "end"}),
        ({"figure": "Agent share", "above": 0.7}, {"figure": "agent_share", "above": 0.7}),
        ({"metadata": {"a": 7, "b": [True]}}, {"metadata": {"a": "7", "b": "true"}}),
        ({"any": HELLO}, {"any": [HELLO]}),
    ],
)
def test_harmless_spellings_give_the_same_condition(typed, clean):
    assert Condition.from_json(typed).to_json() == clean


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "The rule must be an object"),
        ({}, "The rule is empty"),
        ({"not": {}}, "not is empty"),
        ({"all": []}, "all is an empty list"),
        ({"all": [None]}, "all[0] must be an object"),
        ({"phrase": "hello"}, 'unknown key "phrase". The closest is phrases'),
        ({"phrases": []}, "phrases is an empty list"),
        ({"phrases": ["hello", "?!"]}, "phrases[1] has no words"),
        ({"phrases": [7]}, "phrases[0] must be text"),
        ({"phrases": ["a" * 201]}, "more than 200 characters"),
        ({"phrases": ["a\0"]}, "NUL"),
        ({"phrases": ["a\ud800"]}, "invalid Unicode"),
        ({"phrases": ["I am [NAME]"]}, "redaction mark [NAME]"),
        ({"any": [HELLO, {"within": 5}]}, "any[1].within needs phrases"),
        (HELLO | {"of": "end"}, "of needs within"),
        (HELLO | {"within": 0}, "more than 0 seconds"),
        (HELLO | {"within": True}, "within must be a number"),
        (HELLO | {"within": float("nan")}, "finite"),
        (HELLO | {"within": 10**400}, "finite"),
        (HELLO | {"within": 5, "of": ["end"]}, "must be start or end"),
        (HELLO | {"role": "boss"}, "must be agent or customer"),
        (HELLO | {"said": "no"}, "said must be true or false"),
        ({"above": 3}, "above needs figure"),
        ({"figure": "holds"}, "needs above or below"),
        ({"figure": "agent_shares", "above": 0}, "The closest is agent_share"),
        ({"figure": "agent_share", "above": 70}, "Write 70% as 0.7"),
        ({"figure": "holds", "below": -1}, "is negative"),
        ({"figure": "holds", "above": 3, "below": 2}, "above must be less than below"),
        ({"metadata": {}}, "at least one key"),
        ({"metadata": {"team": None}}, "metadata.team must be"),
        ({"metadata": {"team": {"a": 1}}}, "metadata.team must be"),
        ({"metadata": {"team": float("inf")}}, "finite"),
        ({"metadata": {"team": list(range(201))}}, "at most 200 metadata values"),
        (nested(MAX_DEPTH + 1), "nested too deeply"),
        ({"any": [HELLO] * MAX_CONDITIONS}, "at most 30 conditions"),
        (phrases(60) | {"not": phrases(41)}, "at most 100 phrases"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_cause(given, message):
    with pytest.raises(InvalidRequest) as refusal:
        Condition.from_json(given)
    assert message in refusal.value.message


def test_nesting_past_the_recursion_limit_is_refused_like_any_other():
    with pytest.raises(InvalidRequest, match="nested too deeply"):
        Condition.from_json(nested(5000))


def test_meaning_is_noticed_at_any_depth():
    assert Condition.from_json({"any": [{"not": HELLO | {"meaning": True}}]}).uses_meaning
    assert not Condition.from_json(nested(3)).uses_meaning


def test_a_description_is_optional_and_bounded():
    assert (checked_description(None), checked_description(" Hi ")) == ("", "Hi")
    with pytest.raises(InvalidRequest, match="more than 500 characters"):
        checked_description("a" * 501)
