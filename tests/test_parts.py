"""Kernels that a Python system shares among threads."""

import multiprocessing

import numpy as np
import pytest

from ecs_cloth import ext

PLENTY = 1e9  # of work, so that every thread is asked


@ext.kernel
def square(span, values, out):
    for i in range(span[0], span[1]):
        out[i] = values[i] ** 2
    return span[1] - span[0]


def squares(threads, parts=7, over=0):
    values, out = np.arange(3.0 * parts), np.zeros(3 * parts)
    spans = [(3 * k, 3 * k + 3 + over) for k in range(parts)]
    return ext.Parts(spans, threads, PLENTY).each(square, values, out), out


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("parts", [0, 1, 7, 300])
def test_every_bundle_is_done_once_and_gives_its_result(threads, parts):
    for _ in range(20):
        results, out = squares(threads, parts)
        assert results.tolist() == [3] * parts and (out == np.arange(3 * parts) ** 2).all()


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_in_any_thread_reaches_the_caller_and_the_next_call_works(threads):
    for _ in range(20):
        with pytest.raises(IndexError):
            squares(threads, over=1)
        assert squares(threads)[1][-1] == 20**2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_forked_child_has_helpers_of_its_own():
    squares(3)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares, (3,)).get(60)[1][-1] == 20**2
