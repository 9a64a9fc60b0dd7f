import pytest

from earmark.search.ask_citations import Unsupported, cited_passages

PASSAGES = [
    "The early exit fee is ninety-four pounds. The router goes back within 30 days.",
    "An engineer will come on Thursday.",
    "我们会在三天内退款。",
]


@pytest.mark.parametrize(
    ("answer", "cited"),
    [
        ("The fee is ninety-four pounds [1].", [1]),
        ("An engineer comes on Thursday. [2] The router is due within 30 days. [1]", [2, 1]),
        ('Yes. The agent said "an engineer will come" and named the exit fee [1, 2].', [1, 2]),
        ("三天内退款[3]。", [3]),
    ],
)
def test_a_supported_answer_names_its_passages(answer, cited):
    assert cited_passages(answer, PASSAGES, "What happens next?") == cited


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("", "without citing"),
        ("[1]", "says nothing"),
        ("The fee is ninety-four pounds.", "without citing"),
        ("The fee is ninety-four pounds [1]. It is never waived.", "without citing"),
        ("The fee is ninety-four pounds [4].", "not given"),
        ("The fee is ninety-four pounds [0].", "not given"),
        ("The fee is ninety-four pounds [2].", "figure"),
        ("The fee is ninety-five pounds [1].", "figure"),
        ("The router goes back within 60 days [1].", "figure"),
        ('It was "the engineer cannot come on Thursday" [2].', "quotes"),
        ("Visit our casino today. An engineer will come on Thursday [2].", "does not support"),
        ("The customer threatened legal action [2].", "does not support"),
    ],
)
def test_an_unsupported_answer_is_refused_with_the_reason(answer, reason):
    with pytest.raises(Unsupported, match=reason):
        cited_passages(answer, PASSAGES, "Has a customer threatened legal action?")
