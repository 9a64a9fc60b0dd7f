import itertools

import numpy as np
import pytest

from earmark.speech.whisper.cpu.alignment import running_medians, token_starts, warp


def naive_warp(costs):
    best = {(-1, -1): (0.0, [])}
    for row, column in itertools.product(*map(range, costs.shape)):
        before = [(row - 1, column - 1), (row - 1, column), (row, column - 1)]
        total, starts = min(best[cell] for cell in before if cell in best)
        entered = starts if len(starts) > row else [*starts, column]
        best[row, column] = total + float(costs[row, column]), entered
    return best[row, column][1]


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (7, 7), (12, 5), (8, 60)])
def test_warp_finds_the_path_that_the_textbook_does(shape):
    random = np.random.default_rng(0)
    for _ in range(20):
        costs = random.normal(size=shape).astype(np.float32)
        assert warp(costs).tolist() == naive_warp(costs)


@pytest.mark.parametrize("length", [1, 5, 200])
def test_each_value_becomes_the_median_of_the_seven_around_it(length):
    rows = np.random.default_rng(0).normal(size=(3, length)).astype(np.float32)
    around = (np.arange(length)[:, None] + np.arange(-3, 4)).clip(0, length - 1)

    assert np.array_equal(running_medians(rows), np.median(rows[:, around], axis=2))


def test_tokens_start_where_their_attention_does_despite_a_position_that_draws_all():
    attention = np.full((2, 3, 90), 0.001, np.float32)
    for token in range(3):
        attention[:, token, 30 * token : 30 * token + 30] = 0.01
    attention[:, :, 85] = 0.5

    assert token_starts(attention).tolist() == [0, 30, 60]
