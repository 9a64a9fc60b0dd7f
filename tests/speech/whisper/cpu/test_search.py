"""The search, on a model whose tokens are letters and whose probabilities are a script."""

import math

import numpy as np
import pytest

from earmark.speech.whisper.cpu.search import Rules, Search
from earmark.speech.whisper.cpu.tree import TokenTree
from earmark.speech.whisper.network import BEAMS

LETTERS = "abcdefgh.^"
END, START = LETTERS.index("."), LETTERS.index("^")


def search(script, limit=20, suppressed="", never_first="", no_repeat=0):
    """The best text, its beam, and each step's width. Unscripted texts end."""
    ids = lambda text: [LETTERS.index(letter) for letter in text]  # noqa: E731
    tree, nodes, widths = TokenTree(), [], []
    new_nodes = tree.add_prompt([START], [0])
    searching = Search(tree, Rules(END, ids(suppressed), ids(never_first), no_repeat), limit)
    while new_nodes:
        nodes += new_nodes.tokens
        widths.append(len(new_nodes.tokens))
        logits = np.full((len(new_nodes.tokens), len(LETTERS)), -30, np.float32)
        for row, visible, place in zip(logits, new_nodes.visible, new_nodes.places, strict=True):
            # Like the decoder, the script knows a beam only by the nodes that it may see.
            text = "".join(LETTERS[nodes[node]] for node in np.flatnonzero(visible == 0))[1:]
            assert place == len(text)
            for letter, probability in (script(text) or {".": 1}).items():
                row[LETTERS.index(letter)] = math.log(probability)
        new_nodes = searching.advance(logits)
    best = searching.best
    assert [nodes[node] for node in best.nodes[1:]] == list(best.tokens[: len(best.nodes) - 1])
    return "".join(LETTERS[token] for token in best.tokens), best, widths


def test_a_likelier_text_wins_over_a_likelier_first_token():
    script = {"": {"a": 0.6, "b": 0.4}, "a": {"c": 0.35, "d": 0.33, "e": 0.32}, "b": {"f": 1}}

    text, best, _ = search(script.get)

    assert (text, best.ended) == ("bf", True)
    assert best.total == pytest.approx(math.log(0.4))


def test_a_sure_model_is_followed_by_one_beam():
    text, _, widths = search(lambda text: len(text) < 4 and {"a": 0.95, "b": 0.05})

    assert (text, widths) == ("aaaa", [1] * 5)


def test_an_unsure_model_gets_no_more_than_all_the_beams():
    _, _, widths = search({"": dict.fromkeys("abcdefgh", 1 / 8)}.get)

    assert widths == [1, BEAMS]


def test_beams_that_agree_again_are_merged():
    def script(text):
        return {"cdefg."[len(text) - 1]: 1} if text else {"a": 0.45, "b": 0.55}

    text, _, widths = search(script)

    assert (text, widths) == ("bcdefg", [1, 2, 2, 1, 1, 1, 1])


def test_beams_are_merged_though_one_wrote_a_token_more():
    following = dict(zip("abcdefg", "bcdefg.", strict=True))

    text, _, widths = search(
        lambda text: {following[text[-1]]: 1} if text else {"a": 0.4, "b": 0.6}
    )

    assert (text, widths) == ("bcdefg", [1, 2, 2, 1, 1, 1, 1])


def test_the_limit_cuts_a_loop_short():
    text, best, _ = search(lambda _: {"a": 1}, limit=6)

    assert (text, best.ended) == ("aaaaaa", False)


def test_no_repeat_breaks_a_loop():
    text, best, _ = search(lambda text: {"ab"[len(text) % 2]: 0.99, ".": 0.01}, no_repeat=3)

    assert (text, best.ended) == ("abab", True)


def test_forbidden_tokens_are_not_written():
    script = {"": {".": 0.5, "^": 0.3, "a": 0.19, "b": 0.01}}

    assert search(script.get, suppressed="a", never_first=".")[0] == "b"
