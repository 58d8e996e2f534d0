import numpy as np

import references
from glimpsejax import kernels

SHAPE = 41, 33


def spiral():
    cells = np.zeros(SHAPE, bool)
    at, heading = np.array([0, 0]), np.array([0, 1])
    for run in (n for k in range(0, 32, 2) for n in (min(32, 34 - k), 40 - k)):
        for _ in range(run):
            cells[tuple(at)] = True
            at += heading
        heading = np.array([heading[1], -heading[0]])
    return cells


def shapes():
    random = np.random.default_rng(0)
    frames, channels = np.indices(SHAPE)
    snake = (channels % 2 == 0) | (frames == np.where(channels % 4 == 1, 0, SHAPE[0] - 1))
    fixed = [spiral(), spiral()[::-1], snake, (frames + channels) % 2 == 0, frames < 0, frames >= 0]
    return np.array(fixed + [random.random(SHAPE) < p for p in np.linspace(0.1, 0.9, 26)])


def test_glimpses_are_scipys_regions_of_more_than_the_minimum_area():
    cells, areas = shapes(), np.array([0, 1, 5, 75])
    assert references.glimpses(cells[0], 600)[1] == 1, "the spiral is one long region"
    found = kernels.glimpse_mask(np.where(cells, -40.0, -60.0), -50.0, 3.0, areas)
    for area, masks, counts in zip(areas, *found, strict=True):
        for own, mask, count in zip(cells, masks, counts, strict=True):
            expected_mask, expected_count = references.glimpses(own, area)
            np.testing.assert_array_equal(mask, expected_mask)
            assert count == expected_count


def test_padding_the_floor_and_a_tie_are_never_glimpsed():
    speech = np.array([[-47.0, -46.9, -120.0]] * 4)
    masker = np.array([-50.0, -50.0, -200.0])
    found = kernels.glimpse_mask(speech, masker, 3.0, 0, frames=3)
    assert found.mask.tolist() == [[False, True, False]] * 3 + [[False] * 3]


def test_deltas_are_regression_slopes_and_reliable_only_with_all_five_cells():
    pattern = np.random.default_rng(1).normal(-50, 10, (12, 3)).astype(np.float32)
    reliable = np.ones((12, 3), bool)
    reliable[4, 0] = reliable[8, 1] = reliable[9:] = False
    features, mask = kernels.append_deltas(pattern, reliable, 9)
    np.testing.assert_allclose(features[:9, 3:], references.deltas(pattern[:9]), atol=1e-4)
    unreliable = [np.flatnonzero(~column).tolist() for column in np.asarray(mask)[:9, 3:].T]
    assert unreliable == [[2, 3, 4, 5, 6], [6, 7, 8], []]
