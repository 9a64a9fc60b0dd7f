"""The kernels' matrix product, against NumPy's."""

import numpy as np
import pytest

from earmark.speech.whisper.cpu.native.library import Rows, address, aligned_bytes, load
from tests.support import kernels

ADD_TO_OUTPUT, NEVER_NEGATIVE, PRECISE = 1, 2, 4


@pytest.fixture(scope="module", params=kernels.NAMES)
def library(request):
    return load(kernels.library_file(request.param))


def product(library, x, weights, scales=None, biases=None, mode=0):
    inputs, outputs = weights.shape
    scales = np.ones(outputs, "f") if scales is None else scales
    biases = np.zeros(outputs, "f") if biases is None else biases
    matrix = aligned_bytes(library.matrix_size(inputs, outputs))
    library.pack(address(matrix), inputs, outputs, *map(address, (weights, scales, biases)))
    out = np.ones((len(x), outputs), "f")
    library.multiply(Rows.of(out), Rows.of(x), len(x), address(matrix), mode)
    return out


def ordinary(rows, inputs=192, outputs=128):
    random = np.random.default_rng(rows)
    weights = random.normal(0, 35, (inputs, outputs)).clip(-127, 127).astype(np.int8)
    return random.standard_normal((rows, inputs), "f"), weights


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize("rows", [1, 2, 3, 4, 5, 6, 7, 48, 49, 100])
def test_product_is_scaled_and_biased(library, rows):
    x, weights = ordinary(rows)
    scales, biases = np.linspace(0.001, 0.01, 128, dtype="f"), np.linspace(-1, 1, 128, dtype="f")
    expected = x @ weights * scales + biases

    assert error(product(library, x, weights, scales, biases), expected) < 0.025
    assert error(product(library, x, weights, scales, biases, ADD_TO_OUTPUT) - 1, expected) < 0.025


def test_a_row_does_not_depend_on_the_others(library):
    x, weights = ordinary(55)
    x[3] *= 1e6

    together = product(library, x, weights)

    assert np.array_equal(together, np.vstack([product(library, row[None], weights) for row in x]))


@pytest.mark.parametrize("weight", [127, -127])
@pytest.mark.parametrize(("value", "mode"), [(1, 0), (-1, 0), (1, NEVER_NEGATIVE)])
def test_the_largest_sums_do_not_overflow(library, weight, value, mode):
    x, weights = np.full((2, 128), value, "f"), np.full((128, 64), weight, np.int8)
    x[1, 2:] = 0

    assert product(library, x, weights, mode=mode) == pytest.approx(x @ weights, rel=0.07)


def test_rows_that_match_the_weights_do_not_overflow(library):
    _, weights = ordinary(1)
    x = np.ascontiguousarray(weights.T, "f")

    assert np.diag(product(library, x, weights)) == pytest.approx(np.diag(x @ weights), rel=0.02)


def test_a_large_value_costs_only_its_own_block_precision(library):
    x, weights = ordinary(8)
    x[:, 0], weights[:64] = 1e4, 0

    assert error(product(library, x, weights), x @ weights) < 0.025


def test_zeros_give_the_biases(library):
    x, weights = ordinary(3)
    biases = np.arange(128, dtype="f")

    assert product(library, 0 * x, weights, biases=biases).tolist() == [biases.tolist()] * 3


def test_a_second_pass_makes_up_for_seven_bits():
    library = load(kernels.library_file("avx2"))
    x, weights = ordinary(9)

    assert error(product(library, x, weights, mode=PRECISE), x @ weights) < 0.001
