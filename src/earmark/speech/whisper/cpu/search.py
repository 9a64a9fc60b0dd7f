"""A beam search whose width adapts to the model's uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmark.speech.vad import Floats
from earmark.speech.whisper.cpu.tree import NewNodes, TokenTree
from earmark.speech.whisper.network import BEAMS

# A beam is dropped once the best is this many times likelier, as a natural logarithm.
_MARGIN = 2.5
# Tokens this far behind the best add next to nothing to the softmax, which is slow on all of them.
_NEGLIGIBLE = 14
# Beams that end in this many equal tokens will continue alike, so the worse is dropped.
_AGREEMENT = 2
_MOST_LAG = 3


@dataclass(frozen=True)
class Rules:
    """Tokens above `end` are control tokens, and never written."""

    end: int
    suppressed: Sequence[int]
    never_first: Sequence[int]
    no_repeat: int = 0


@dataclass(frozen=True)
class Beam:
    """`nodes[i]` of the tree predicted `tokens[i]`. The last node predicted the end."""

    nodes: tuple[int, ...]
    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    total: float = 0.0
    ended: bool = False

    @property
    def mean_score(self) -> float:
        return self.total / (len(self.tokens) + 1)


class Search:
    """Grows `tree` from its last node, by at most `limit` tokens."""

    def __init__(self, tree: TokenTree, rules: Rules, limit: int) -> None:
        self._tree, self._rules, self._limit = tree, rules, limit
        self._live = [Beam((len(tree) - 1,))]
        self._ended: list[Beam] = []

    @property
    def best(self) -> Beam:
        return max(self._ended or self._live, key=lambda beam: beam.mean_score)

    def advance(self, logits: Floats) -> NewNodes | None:
        """Take each live beam's logits, and return the nodes to compute next or None at the end."""
        pairs = zip(self._live, logits, strict=True)
        longer = [each for beam, row in pairs for each in _continued(beam, row, self._rules)]
        floor = max(beam.total for beam in longer + self._ended) - _MARGIN
        likely = sorted((b for b in longer if b.total > floor), key=lambda b: -b.total)[:BEAMS]
        kept = [b for b in likely if not any(_outdoes(other, b) for other in likely)] or likely[:1]
        self._ended += [beam for beam in kept if beam.ended]
        live = [beam for beam in kept if not beam.ended]
        if not live or len(self._ended) >= BEAMS or len(live[0].tokens) >= self._limit:
            self._live = live
            return None
        first = len(self._tree)
        self._live = [replace(b, nodes=(*b.nodes, first + i)) for i, b in enumerate(live)]
        return self._tree.add([b.tokens[-1] for b in live], [b.nodes[-1] for b in live])


def _continued(beam: Beam, logits: Floats, rules: Rules) -> Iterator[Beam]:
    logits[rules.suppressed] = -np.inf
    logits[_repeats(beam.tokens, rules.no_repeat) if beam.tokens else rules.never_first] = -np.inf
    logits = logits[: rules.end + 1]
    [possible] = np.nonzero(logits > logits.max() - _NEGLIGIBLE)
    scores = log_softmax(logits[possible])
    [likely] = np.nonzero(scores > scores.max() - _MARGIN)
    for at in likely[np.argsort(-scores[likely], kind="stable")[:BEAMS]]:
        token, score = int(possible[at]), float(scores[at])
        total = beam.total + score
        if token == rules.end:
            yield replace(beam, total=total, ended=True)
        else:
            yield Beam(beam.nodes, (*beam.tokens, token), (*beam.scores, score), total)


def _outdoes(one: Beam, other: Beam) -> bool:
    """Return whether two beams have converged after differing, and `one` was the likelier.

    One may lag the other by a few tokens, having written a comma or a word more.
    """
    if one.ended or other.ended or one is other:
        return False
    for lag in range(min(_MOST_LAG, len(one.tokens) - _AGREEMENT) + 1):
        for mine, theirs in ((0, lag), (lag, 0)):
            here, there = len(one.tokens) - mine, len(other.tokens) - theirs
            if one.tokens[here - _AGREEMENT : here] == other.tokens[there - _AGREEMENT : there]:
                return sum(one.scores[:here]) > sum(other.scores[:there])
    return False


def _repeats(tokens: tuple[int, ...], length: int) -> list[int]:
    """List the tokens that would repeat an n-gram of this length."""
    if not length:
        return []
    runs = zip(*(tokens[start:] for start in range(length)), strict=False)
    return [run[-1] for run in runs if run[:-1] == tokens[len(tokens) - length + 1 :]]


def log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max()
    scores: Floats = shifted - np.log(np.exp(shifted).sum())
    return scores
