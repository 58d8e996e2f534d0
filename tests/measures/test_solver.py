"""The SNR that gives a wanted glimpse proportion."""

import json

import numpy as np
import pytest

import glimpsejax as gj

RATE = 16000


def proportion_at(speech, noise, snr, **options):
    found = gj.glimpse(speech, noise, RATE, snr, measures="glimpse_proportion", **options)
    return found.glimpse_proportion.values


@pytest.mark.parametrize("masker", ["ssn", "sinusoidal:8", "babble:3"])
@pytest.mark.parametrize("min_area", [0, 5])
def test_the_snr_gives_the_proportion(speech, noises, masker, min_area):
    wanted, noise = [0.02, 0.2, 0.6], noises[masker]
    solved = gj.snr_for_proportion(speech, noise, RATE, proportion=wanted, min_area=min_area)
    reached = proportion_at(speech, noise, solved.snr.values, min_area=min_area)
    np.testing.assert_allclose(reached, wanted, atol=0.001)
    np.testing.assert_allclose(solved.glimpse_proportion, reached)


def test_a_batch_is_solved_by_token_or_pooled(tokens, noise):
    each = gj.snr_for_proportion(tokens, noise, RATE, proportion=0.1)
    for token, snr in zip(tokens, each.snr.values, strict=True):
        assert proportion_at(token, noise, snr) == pytest.approx(0.1, abs=0.001)
    pooled = gj.snr_for_proportion(tokens, noise, RATE, proportion=0.1, pooled=True)
    assert proportion_at(tokens, noise, float(pooled.snr)).mean() == pytest.approx(0.1, abs=0.001)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"proportion": 20}, "between 0 and 1"),
        ({"proportion": 0.9, "audiogram": 50}, "speech: no SNR gives .* runs only from"),
        ({"proportion": 0.02, "min_area": 1000}, "jumps from 0.0000 to"),
    ],
)
def test_an_unreachable_target_is_an_error(speech, noise, options, message):
    with pytest.raises(gj.InputError, match=message):
        gj.snr_for_proportion(speech, noise, RATE, **options)


def test_the_command_solves_a_folder(cli, write, tmp_path, tokens, noise):
    files = [write(f"speech/{n}.wav", token) for n, token in enumerate(tokens)]
    done = cli("solve-snr", files[0].parent, write("n.wav", noise), "--proportion=0.3", "--json")
    printed = json.loads(done.stdout)
    assert printed["speech"] == [*map(str, files)]
    for token, snr in zip(tokens, printed["snr"], strict=True):
        assert proportion_at(token, noise, snr) == pytest.approx(0.3, abs=0.001)
