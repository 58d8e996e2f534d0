import numpy as np
import pytest

from glimpsejax.runtime.batching import Padding, stack_padded


@pytest.mark.parametrize("seed", range(3))
def test_a_thousand_lengths_are_padded_to_at_most_a_dozen_sizes(seed):
    lengths = np.random.default_rng(seed).choice(np.arange(1, 3001), 1000, replace=False).tolist()
    # They may come one call at a time, or as one batch.
    sizes = [(n, padding(n)) for padding in (Padding(), Padding(lengths, 1000)) for n in lengths]
    assert all(size >= length for length, size in sizes)
    assert len({size for _, size in sizes}) <= 12


def test_a_size_is_compiled_only_where_it_saves_more_than_it_costs():
    lengths = [150] * 999 + [3000]
    assert Padding(lengths, passes=10)(150) == 160
    assert Padding([*lengths[:-1], 220], passes=10)(150) == 224
    assert Padding([*lengths[:-1], 220], passes=1000)(150) == 160


@pytest.mark.parametrize("seed", range(8))
def test_stacking_pads_every_axis_and_adds_spare_rows(seed):
    random = np.random.default_rng(seed)
    widths = random.integers(1, 4, 3) if seed % 2 else [2] * 3
    arrays = [random.random((random.integers(5), width)) for width in widths]
    rows, length = (None, None) if seed < 4 else (5, 7)
    shape = rows or 3, length or max(map(len, arrays)), max(widths)
    expected = np.full(shape, -1.0)
    for row, values in zip(expected, arrays, strict=False):
        row[: len(values), : values.shape[1]] = values
    np.testing.assert_array_equal(stack_padded(arrays, rows, length, fill=-1), expected)
