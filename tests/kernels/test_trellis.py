"""The trellis against every path of a tiny grammar, written out from the grammar's meaning."""

from itertools import combinations, product

import jax
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from glimpsejax import kernels
from glimpsejax.kernels.primitives import log_sum_and_shares
from glimpsejax.kernels.strides import few_strides, strided_posteriors
from glimpsejax.recogniser.grammar import PAUSE, SILENCE, Grammar, State
from glimpsejax.recogniser.pipeline import Trellis, find_paths

SIZES = {"a": 1, "b": 2, "c": 2, SILENCE: 3, PAUSE: 1}
STATES = tuple(State(word, "", 0) for word, size in SIZES.items() for _ in range(size))
GRAMMAR = Grammar.of_whole_words(("first", "second"), ("first",), (("a", "b"), ("b", "c")), STATES)
FRAMES, PADDED = 9, 12


def every_path(scores, stay, visit, sentences):
    """Each path's state at each frame, whether that frame is a repeat, and its log probability."""
    for (first, second), taken in product(sentences, product([True, False], repeat=3)):
        optional = list(zip([SILENCE, PAUSE, SILENCE], taken, strict=True))
        models = [optional[0], (first, True), optional[1], (second, True), optional[2]]
        chain = [n for word, used in models if used for n, s in enumerate(STATES) if s.word == word]
        chances = [visit[GRAMMAR.word_states[word][0]] for word, _ in optional]
        prior = np.log(np.where(taken, chances, np.subtract(1, chances))).sum()
        for cuts in combinations(range(1, FRAMES), len(chain) - 1):
            states = np.repeat(chain, np.diff([0, *cuts, FRAMES]))
            repeats = ~np.isin(range(FRAMES), [0, *cuts])
            moves = np.log(stay[states[repeats]]).sum() + np.log(1 - stay[chain]).sum()
            yield states, repeats, prior + moves + scores[range(FRAMES), states].sum()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("sentence", [None, ("a", "c")])
def test_viterbi_and_forward_backward_match_an_enumeration(seed, sentence):
    random = np.random.default_rng(seed)
    # Scores far apart, as real ones are, would underflow outside the log domain.
    scores = random.normal(-150, 40 if seed % 2 else 1, (PADDED, len(STATES))).astype(np.float32)
    stay, visit = random.uniform(0.1, 0.9, (2, len(STATES))).astype(np.float32)
    if sentence:
        network = kernels.Network(*(x[0] for x in GRAMMAR.sentence_networks([sentence]).network))
    else:
        network = GRAMMAR.network().network
    sentences = [sentence] if sentence else product(*GRAMMAR.choices)
    paths = every_path(scores.astype(float), stay, visit, sentences)
    states, repeats, logs = map(np.array, zip(*paths, strict=True))
    arguments = scores, network, kernels.Transitions(stay, visit), FRAMES

    best = kernels.viterbi(*arguments)
    assert best.score == pytest.approx(logs.max(), abs=1e-3)
    assert network.states[best.nodes[:FRAMES]].tolist() == states[logs.argmax()].tolist()
    assert (best.nodes[FRAMES:] == -1).all()

    # Both slots have the word b, so a path's words are told by where they start.
    words = np.array([state.word for state in STATES])[states]
    is_word = ~np.isin(words, [SILENCE, PAUSE])
    firsts = words[range(len(words)), is_word.argmax(1)]
    lasts = words[range(len(words)), FRAMES - 1 - is_word[:, ::-1].argmax(1)]
    if not sentence:
        trellis = Trellis.of(GRAMMAR, arguments[2])
        found = find_paths(scores[None], trellis, np.array([FRAMES]), np.array([[0, 2]]))
        for slot, spoken in enumerate((firsts, lasts)):
            ranked = np.array(GRAMMAR.words)[found.candidate_index[0, slot]]
            expected = [logs[spoken == word].max() for word in ranked]
            np.testing.assert_allclose(found.candidate_score[0, slot], expected, atol=2e-3)
            assert expected == sorted(expected, reverse=True)

    posteriors, shares = kernels.forward_backward(*arguments), np.exp(logs - logsumexp(logs))
    by_state = np.eye(len(STATES))
    occupancy = np.einsum("p,pfs->fs", shares, by_state[states])
    stays = np.einsum("p,pf,pfs->s", shares, repeats, by_state[states])
    assert posteriors.log_likelihood == pytest.approx(logsumexp(logs), abs=1e-3)
    np.testing.assert_allclose(
        posteriors.occupancy, np.pad(occupancy, ((0, PADDED - FRAMES), (0, 0))), atol=1e-4
    )
    np.testing.assert_allclose(posteriors.stays, stays, atol=1e-3)

    networks = jax.tree.map(lambda values: values[None], network)
    strides = few_strides(networks)
    assert strides == ((1, 2, 4) if sentence else ())
    if strides:
        by_node, emitting = scores[:, network.states, None], by_state[network.states]
        kernel = jax.jit(strided_posteriors, static_argnums=4)
        found = kernel(by_node, networks, arguments[2], np.array([FRAMES]), strides)
        assert found.log_likelihood == pytest.approx(logsumexp(logs), abs=1e-3)
        np.testing.assert_allclose(found.occupancy[:FRAMES, :, 0] @ emitting, occupancy, atol=1e-3)
        np.testing.assert_allclose(found.stays[:, 0] @ emitting, stays, atol=2e-3)


def test_a_recording_too_short_for_any_path_scores_as_impossible():
    network, half = GRAMMAR.network().network, np.full(len(STATES), 0.5, np.float32)
    scores = np.zeros((PADDED, len(STATES)), np.float32)
    assert kernels.viterbi(scores, network, kernels.Transitions(half, half), 2).score < -1e29


def test_the_gradient_of_the_log_likelihood_is_the_occupancy_even_where_paths_tie():
    network, half = GRAMMAR.network().network, np.full(len(STATES), 0.5, np.float32)

    def posteriors(scores):
        return kernels.forward_backward(scores, network, kernels.Transitions(half, half), FRAMES)

    scores = np.zeros((PADDED, len(STATES)), np.float32)
    gradient = jax.grad(lambda scores: posteriors(scores).log_likelihood)(scores)
    np.testing.assert_allclose(gradient, posteriors(scores).occupancy, atol=1e-5)


@pytest.mark.parametrize("count", [1, 3, 40])
def test_log_sums_and_shares_of_few_and_of_many_terms(count):
    terms = np.random.default_rng(count).normal(-5000, 3, (2, count, 4)).astype(np.float32)
    total, shares = log_sum_and_shares(terms, axis=-2)
    np.testing.assert_allclose(total, logsumexp(terms.astype(float), axis=1), rtol=1e-6)
    np.testing.assert_allclose(shares, softmax(terms.astype(float), axis=1), atol=1e-6)


def test_words_that_share_states_are_told_apart_by_their_nodes():
    states = tuple(State("", phoneme, 0) for phoneme in "abc")
    chains = {"ab": [0, 1], "ac": [0, 2], "cb": [2, 1]}
    grammar = Grammar(("word",), ("word",), (tuple(chains),), states, chains)
    half = np.full(3, 0.5, np.float32)
    scores = np.array([100 * np.eye(3)[np.repeat(chain, 2)] for chain in chains.values()])
    trellis = Trellis.of(grammar, kernels.Transitions(half, half))
    found = find_paths(scores, trellis, np.full(3, 4), np.arange(3)[:, None])
    assert found.word_index.ravel().tolist() == [0, 1, 2] and (found.probability > 0.99).all()
