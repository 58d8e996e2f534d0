import jax
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from glimpsejax import kernels
from glimpsejax.kernels.em import Batch, TrellisShape
from glimpsejax.kernels.reestimation import reestimated, with_heaviest_split
from glimpsejax.kernels.strides import few_strides
from glimpsejax.recogniser.expectation import expect
from glimpsejax.recogniser.grammar import PAUSE, SILENCE, Grammar, State
from glimpsejax.recogniser.sentence_batches import distinct_states

STATES = tuple(State(word, "", 0) for word in ("heard", "heard", "unheard"))
GRAMMAR = Grammar.of_whole_words(("word",), ("word",), (("heard", "unheard"),), STATES)
FLOOR = np.full(2, 0.25, np.float32)


@pytest.fixture(scope="module")
def tokens():
    """Two known segments a token, one constant feature, and rubbish in the padding."""
    random = np.random.default_rng(0)
    features, frames = np.full((8, 40, 2), 999, np.float32), np.arange(24, 32)
    for row, length in zip(features, frames, strict=True):
        row[:length, 0] = random.normal(np.where(np.arange(length) < 10, -80, -30), 2)
        row[:length, 1] = -120
    return features, GRAMMAR.sentence_networks([["heard"]] * 8).network, frames


def start():
    means = np.array([[[-70, -110]], [[-40, -110]], [[-1, -2]]], np.float32)
    half = np.full(3, 0.5, np.float32)
    gaussians = kernels.Gaussians(np.ones((3, 1), np.float32), means, np.full_like(means, 100))
    return gaussians, kernels.Transitions(half, half)


def test_em_recovers_known_segments_and_leaves_unseen_states_alone(tokens):
    (features, _, frames), model = tokens, start()
    for _ in range(3):
        model = kernels.reestimate(*model, kernels.expected_statistics(*model, *tokens), FLOOR)
    gaussians, transitions = model
    first = features[:, :10, 0].ravel()
    second = np.concatenate([row[10:n, 0] for row, n in zip(features, frames, strict=True)])
    np.testing.assert_allclose(gaussians.means[:, 0, 0], [first.mean(), second.mean(), -1], 1e-5)
    np.testing.assert_allclose(gaussians.variances[:, 0, 0], [first.var(), second.var(), 100], 1e-3)
    np.testing.assert_array_equal(gaussians.variances[:2, 0, 1], 0.25)
    np.testing.assert_allclose(transitions.stay, [0.9, 1 - 8 / len(second), 0.5], 1e-5)


def test_a_component_that_gets_no_data_stays_finite(tokens):
    gaussians, transitions = start()
    gaussians = kernels.split_heaviest(gaussians)
    np.testing.assert_allclose(gaussians.means[0, :, 0], [-72, -68])
    model = gaussians._replace(means=gaussians.means.at[0, 1].set(500)), transitions
    for _ in range(3):
        model = kernels.reestimate(*model, kernels.expected_statistics(*model, *tokens), FLOOR)
    assert all(np.isfinite(values).all() for values in jax.tree.leaves(model))
    assert model[0].means[0, 1, 0] == 500 and model[0].weights[0, 1] < 1e-6


def test_statistics_add_over_batches_and_ignore_padded_rows(tokens):
    features, networks, frames = tokens
    whole = kernels.expected_statistics(*start(), *tokens)
    halves = [
        kernels.expected_statistics(*start(), features, networks, frames * (np.arange(8) % 2 == n))
        for n in range(2)
    ]
    for total, first, second in zip(whole, *halves, strict=True):
        np.testing.assert_allclose(first + second, total, rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("backend, length", [("cpu", 21), ("gpu", 22)])
def test_statistics_of_mixtures_with_recurring_states_follow_their_definition(
    backend, length, monkeypatch
):
    # Each layout has its own length, or `jit` would reuse the other's trace.
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    sizes = {"a": 1, "b": 3, SILENCE: 3, PAUSE: 1}
    states = tuple(State(word, "", 0) for word, size in sizes.items() for _ in range(size))
    grammar = Grammar.of_whole_words(("1", "2", "3"), ("1",), (("a", "b"),) * 3, states)
    random, frames = np.random.default_rng(length), np.array([length, 12, 17, 0])
    features = random.normal(-50, 3, (4, length, 2)).astype(np.float32)
    weights, means = random.dirichlet([3, 3, 3], 8), random.normal(-50, 3, (8, 3, 2))
    variances = random.uniform(2, 9, means.shape)
    gaussians = kernels.Gaussians(*(x.astype(np.float32) for x in (weights, means, variances)))
    transitions = kernels.Transitions(*random.uniform(0.2, 0.8, (2, 8)).astype(np.float32))
    networks = grammar.sentence_networks(["bab", "aaa", "abb", "aaa"]).network

    total, moments, stays = 0, 0, 0
    for row, count in enumerate(frames[:3]):
        terms = norm.logpdf(features[row, :, None, None], means, variances**0.5).sum(-1)
        scores = logsumexp(terms + np.log(weights), axis=-1)
        network = kernels.Network(*(values[row] for values in networks))
        found = kernels.forward_backward(scores, network, transitions, count)
        shares = weights * np.exp(terms - scores[..., None]) * found.occupancy[..., None]
        centred = features[row] - means.mean((0, 1))
        moments += np.einsum("fsm,fd->smd", shares, np.c_[centred**2, centred, np.ones(length)])
        total, stays = total + found.log_likelihood, stays + found.stays

    model, distinct = (gaussians, transitions), distinct_states(networks.states, grammar)
    # As training has it: with shifts for lookups, and in pieces, the last of which no token needs.
    pieces = np.split(np.pad(features, ((0, 0), (0, 24 - length), (0, 0))), 3, axis=1)
    shape = TrellisShape(28, few_strides(networks))
    assert shape.strides == (1, 2, 4)
    for ours in (
        kernels.expected_statistics(*model, features, networks, frames),
        kernels.expected_statistics(*model, features, networks, frames, distinct),
        expect(*model, [Batch(pieces, networks, frames, distinct, shape)]),
    ):
        assert ours.log_likelihood == pytest.approx(float(total), rel=1e-5)
        np.testing.assert_allclose(ours.moments, moments, rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(ours.stays, stays, atol=1e-3)
        np.testing.assert_array_equal(ours.offers, [0, 0, 0, 0, 6, 0, 0, 6])


def test_the_m_step_and_a_split_are_the_same_in_numpy_as_compiled(tokens):
    arguments = *start(), jax.device_get(kernels.expected_statistics(*start(), *tokens)), FLOOR
    gaussians, transitions = reestimated(*arguments)
    plain = with_heaviest_split(gaussians), transitions
    gaussians, transitions = kernels.reestimate(*arguments)
    compiled = kernels.split_heaviest(gaussians), transitions
    for ours, theirs in zip(*map(jax.tree.leaves, (plain, compiled)), strict=True):
        assert isinstance(ours, np.ndarray) and ours.dtype == np.float32
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-6)


def test_shifts_keep_their_digits_over_half_a_minute_that_fits_its_sentence_badly():
    random, frames = np.random.default_rng(0), np.array([3000, 1700])
    states = tuple(State(word, "", 0) for word in ["a"] * 40 + [SILENCE] * 3)
    grammar = Grammar.of_whole_words(("1",), ("1",), (("a",),), states)
    networks = grammar.sentence_networks(["a", "a"]).network
    features = random.normal(-50, 3, (2, 3000, 8)).astype(np.float32)
    means = random.normal(-50, 3, (43, 1, 8)).astype(np.float32)
    gaussians = kernels.Gaussians(np.ones((43, 1), np.float32), means, np.full_like(means, 9))
    model = gaussians, kernels.Transitions(*np.full((2, 43), 0.9, np.float32))
    shape = TrellisShape(3000, few_strides(networks))
    batch = Batch([features], networks, frames, distinct_states(networks.states, grammar), shape)
    ours, general = (
        expect(*model, [batch]),
        kernels.expected_statistics(*model, features, *batch[1:3]),
    )
    assert ours.log_likelihood == pytest.approx(float(general.log_likelihood), rel=1e-5)
    np.testing.assert_allclose(
        ours.moments[..., -1], general.moments[..., -1], rtol=0.01, atol=0.01
    )
    np.testing.assert_allclose(ours.stays, general.stays, rtol=0.01, atol=0.01)
