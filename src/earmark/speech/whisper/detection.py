"""Language detection."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

# Seconds of speech, each weighted by the model's certainty, by which one language must lead.
_DECISIVE_LEAD = 6.0


def likeliest_language(evidence: Iterable[tuple[Mapping[str, float], float]]) -> str:
    """Weigh each window's probabilities by its speech seconds, until one language leads."""
    votes: dict[str, float] = defaultdict(float)
    for probabilities, seconds in evidence:
        for language, probability in probabilities.items():
            votes[language] += probability * seconds
        second, first = sorted(votes.values())[-2:]
        if first - second >= _DECISIVE_LEAD and first > sum(votes.values()) * 0.7:
            break
    return max(votes, key=votes.__getitem__)
