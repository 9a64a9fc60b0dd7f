from pathlib import Path

import pytest

from benchmarks import recall_score as score
from benchmarks.recall_score import Question

TURNS = {"first": [(0, 4), (10, 20)], "second": [(10, 12)]}
CORPUS = Path(score.__file__).with_name("recall_corpus")


def question(kind, where="", answers="", archive="real"):
    return Question(archive, kind, tuple(where.split()), tuple(answers.split(";")), "Which?")


@pytest.mark.parametrize(
    ("hit", "lands", "at_start"),
    [
        (("first", 7), True, True),
        (("first", 13), True, True),
        (("first", 19), True, False),
        (("first", 6.9), False, False),
        (("first", 20.1), False, False),
        (("second", 10), False, False),
        (None, False, False),
    ],
)
def test_a_hit_is_right_near_the_start_of_the_turn_or_inside_it(hit, lands, at_start):
    assert score.score_search(question("words", "first:1"), hit, TURNS) == {
        score.LANDS: lands,
        score.LANDS_AT_START: at_start,
    }


def test_any_of_the_labelled_turns_is_right():
    either = question("meaning", "first:0 second:0")

    assert score.score_search(either, ("second", 11), TURNS)[score.LANDS]
    assert not score.score_search(either, ("first", 11), TURNS)[score.LANDS]


@pytest.mark.parametrize(
    ("text", "label", "holds"),
    [
        ("a hundred and thirty-four dollars", "134", True),
        ("$134.00", "134", True),
        ("£50,000", "50000", True),
        ("9.30 to 5", "930", True),
        ("nine thirty", "930", True),
        ("11:00 a.m.", "11", True),
        ("Ten nights", "10 nights", True),
        ("a new check book.", "checkbook", True),
        ("$130", "30", False),
        ("five thousand", "500", False),
        ("credit", "debit", False),
    ],
)
def test_an_answer_holds_the_label_however_it_is_written(text, label, holds):
    assert score.holds(text, label) is holds


@pytest.mark.parametrize(
    ("answers", "right"),
    [
        ([("first", "my debit card")], True),
        ([("second", "my debit card")], False),
        ([("second", "credit"), ("first", "debit")], False),
        ([("first", "well " * score.MOST_WORDS + "debit")], False),
        ([], False),
    ],
)
def test_the_first_answer_must_be_short_and_from_the_right_call(answers, right):
    assert score.score_ask(question("ask", "first", "debit"), True, answers) == {
        score.RIGHT_ANSWER: right,
        score.WRONGLY_NONE: False,
    }


def test_several_calls_must_each_show_their_own_answer():
    both = question("several", "first second", "134;89")

    def is_right(*answers):
        return score.score_ask(both, True, answers)[score.RIGHT_ANSWER]

    assert is_right(("second", "$89"), ("first", "$134"))
    assert not is_right(("first", "$134"))
    assert not is_right(("first", "$89"), ("second", "$134"))


def test_no_answer_is_right_only_where_the_calls_have_none():
    assert score.score_ask(question("ask", "first", "debit"), False, [])[score.WRONGLY_NONE]
    assert score.score_ask(question("near-miss"), False, []) == {score.RIGHTLY_NONE: True}
    assert score.score_ask(question("unrelated"), True, []) == {score.RIGHTLY_NONE: False}


def test_the_table_counts_by_archive_and_by_kind():
    outcomes = {
        question("near-miss"): {score.RIGHTLY_NONE: False},
        question("unrelated"): {score.RIGHTLY_NONE: True},
        question("unrelated", archive="synthesized"): {score.RIGHTLY_NONE: True},
    }

    assert score.table(outcomes, score.FIGURES) == [
        "| | real | synthesized | all |",
        "|---|--:|--:|--:|",
        '| **Rightly "no answer"** | 50% (1 of 2) | 100% (1 of 1) | 67% (2 of 3) |',
        "| near-miss | 0% (0 of 1) |  | 0% (0 of 1) |",
        "| unrelated | 100% (1 of 1) | 100% (1 of 1) | 100% (2 of 2) |",
    ]


@pytest.mark.parametrize("half", ["development", "held-out"])
def test_the_labels_name_turns_that_the_scripts_have(half):
    from benchmarks.recall_set import scripts

    calls = scripts()
    questions = [
        q for q in score.read_questions(CORPUS / f"{half}.tsv") if q.archive == "synthesized"
    ]
    places = [place.partition(":") for q in questions for place in q.where]

    assert places
    assert all(int(turn or 0) < len(calls[name]) for name, _, turn in places)
