import pytest

from earmark.runs.evaluation.scoring import Score, score, total


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("alright okay", "All right. OK!"),
        ("okay goodbye", "O.K., good-bye."),
        ("um i can't see the colour", "I cannot see the color."),
        ("that's mister lee's email", "That’s Mr. Lee’s e-mail"),
        ("four one five two six eight zero three nine one", "415-268-0391"),
        ("four one five two six eight zero three nine one", "(415) 268 0391"),
        ("four one five two six eight oh three nine one", "415.268.0391"),
        ("four one five two six eight zero three nine one", "4152680391"),
        ("one one two", "1, 1, 2."),
        ("zero zero four elm", "004 Elm"),
        ("double oh seven", "007"),
        ("plus four four twenty", "+44 20"),
        ("ten forty five a m", "10:45 a.m."),
        ("ten forty five am", "10.45am"),
        ("nine oh five p m", "09:05 PM"),
        ("six p m", "6:00 p.m."),
        ("one p m", "1pm"),
        ("six o'clock", "6:00"),
        ("six o'clock", "6 o'clock"),
        ("a hundred and sixty two dollars", "$162"),
        ("one dollar", "$1.00"),
        ("one dollar and five cents", "$1.05"),
        ("twelve thousand and fifty euros", "€12,050"),
        ("fifty cents", "$0.50"),
        ("one point five percent", "1.5%"),
        ("minus three", "-3"),
        ("all right my account", "ＡＬＲＩＧＨＴ\xa0my\nac\xadcount\0"),
        ("the twenty first of may nineteen ninety", "the 21st of May, 1990"),
        ("the fee if any is due", "The fee (if any) is due. [noise]"),
    ],
)
def test_ways_of_writing_the_same_speech_are_equal(spoken, written):
    assert score(spoken, written, "en").errors == 0
    assert score(written, spoken, "en-US").errors == 0


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors"),
    [
        ("four one five two six eight", "415-269", 1),
        ("zero zero four", "4", 2),
        ("fifteen dollars", "$50", 2),
        ("one dollar", "1", 1),
        ("five dollars", "€5", 1),
        ("one point five", "15", 1),
        ("$1.05", "$105", 1),
        ("minus three", "3", 1),
        ("six a m", "6 p.m.", 1),
        ("ten percent", "10", 1),
        ("i can go", "I can't go", 1),
        ("yes", "yes (thanks for watching)", 3),
    ],
)
def test_real_errors_are_not_hidden(reference, hypothesis, errors):
    assert score(reference, hypothesis, "en").errors == errors


def test_edits_are_counted_by_kind():
    assert score("we sent the new card today", "we lent the card today sir", "en") == Score(
        length=6, substitutions=1, deletions=1, insertions=1
    )


def test_other_languages_ignore_case_and_punctuation_but_not_marks():
    assert score("schön guten tag", "Schön, guten Tag!", "de").errors == 0
    assert score("schön", "schon", "de").errors == 1
    assert score("किताब", "कातिब", "hi") == Score(length=1, substitutions=1)


def test_languages_without_spaces_are_scored_by_character():
    assert score("今天 天气很好", "今天天汽很好。", "zh") == Score(length=6, substitutions=1)
    assert score("ไม่ ได้", "ไม้ได้", "th") == Score(length=6, substitutions=1)


def test_text_invented_on_silence_counts_against_the_corpus():
    silence = score("", "thank you", "en")
    assert (silence, silence.rate) == (Score(insertions=2), None)
    assert total([silence, score("red green blue pink", "red green blue pink", "en")]).rate == 0.5


def test_the_corpus_rate_weighs_files_by_length():
    assert total([score("yes", "", "en"), score("it is fine", "it is fine", "en")]).rate == 0.25
    assert total([]) == Score()
