"""Confusions, transmitted information and response sets."""

from math import log

import numpy as np
import pandas as pd
import pytest

import glimpsejax as gj
import glimpsejax_analyses as ga

MILLER_AND_NICELY = {
    "voicing": ["p t k f θ s ʃ", "b d g v ð z ʒ m n"],
    "place": ["p f b v m", "t θ s d ð z n", "k ʃ g ʒ"],
}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("minus12", [51.9, 3.8]), ("plus6", [96.4, 55.7]), ("plus12", [96.5, 70.6])],
)
def test_miller_and_nicelys_matrices(data, name, expected):
    counts = pd.read_csv(data / "miller-nicely" / f"snr_{name}.csv", index_col=0)
    found = ga.transmitted_information(counts, MILLER_AND_NICELY)["percent"]
    np.testing.assert_allclose(found.sel(feature=["voicing", "place"]), expected, atol=0.2)
    by_default = ga.transmitted_information(counts)["percent"].sel(feature="voicing")
    assert by_default == pytest.approx(expected[0], abs=0.2)


def test_information_of_a_worked_example(tmp_path):
    # Voicing is always heard, and within it the answer is a coin's toss: 1 bit of 2.
    # Place has 1.5 bits, and the answers leave 1.25 of them unknown.
    words = ["apa", "asha", "aba", "aza"]
    counts = pd.DataFrame(np.kron(np.eye(2), np.ones((2, 2))), words, words)
    found = ga.transmitted_information(counts)["percent"].to_series().to_dict()
    assert found == pytest.approx({"voicing": 100, "manner": 0, "place": 100 / 6, "word": 50})
    (tmp_path / "features.csv").write_text("word,lips\napa,y\naba,Y\nasha,n\naza,n\n")
    own = ga.transmitted_information(counts, tmp_path / "features.csv")
    assert own["bits"].to_series().to_dict() == pytest.approx({"lips": 0, "word": 1})
    with pytest.raises(gj.InputError, match="'asha' in exactly one class of lips"):
        ga.transmitted_information(counts, {"lips": ["apa aba", "aza"]})


def test_confusions_of_real_listeners(data):
    table = pd.read_csv(data / "intellitest" / "trials.csv").rename(
        columns={"speech_gain_db": "snr"}
    )
    found = ga.confusions(ga.answers(listeners=table))["count"].squeeze("source")
    np.testing.assert_array_equal(found, pd.crosstab(table["target"], table["response"]))
    assert found.sum() == 1200


def test_the_models_confusions_count_every_repeat(vcv_results):
    found = ga.confusions(vcv_results, by="masker")["count"].sel(masker="ssn").squeeze()
    own = ga.select_setting(vcv_results).sel(masker="ssn")[["target", "response"]].to_dataframe()
    np.testing.assert_array_equal(found, pd.crosstab(own["target"], own["response"]))


def test_answers_outside_the_words_are_kept_apart():
    table = pd.DataFrame({"snr": 0, "target": list("aabb"), "response": list("axbb")})
    percent = ga.confusions(ga.answers(listeners=table))["percent"].sel(spoken="a").squeeze()
    assert percent.to_series().to_dict() == {"a": 50, "b": 0, "(other)": 50}


def test_response_set_probability_of_a_worked_example(simulation):
    results = simulation.results.isel(speaker=[0], snr=[4], token=[0, 1, 2], slot=[1]).copy(
        deep=True
    )
    results["target"][:] = [[["red"], ["blue"], ["green"]]]
    results["response"][:] = np.array([["green"], ["blue"], ["green"]], object)
    heard = {"t1/0.wav": "red red red red blue", "t1/1.wav": "blue " * 5, "t1/2.wav": "green " * 4}
    table = pd.DataFrame(
        {"file": file, "listener": "ABCDE"[n], "snr": 0, "response": word}
        for file, words in heard.items()
        for n, word in enumerate(words.split())
    )
    table = pd.concat([table, table.iloc[[-1]]])  # hearing a token twice makes no fifth listener
    with pytest.warns(gj.Notice, match="1 of 3 tokens are left out"):
        found = ga.response_set_probability(ga.answers(results, table)).squeeze()
    assert (found["tokens"], found["tokens_left_out"]) == (2, 1)
    unanimous = log(1 / 1.2)  # of 1, 0.1 and 0.1
    usual = log(0.75 / 1.1) + unanimous  # the other four give 0.75, 0.25 and the floor
    odd = log(0.1 / 1.2) + unanimous
    np.testing.assert_allclose(found["listener_log_probability"], [usual] * 4 + [odd])
    assert found["model_log_probability"] == pytest.approx(log(0.1 / 1.1) + unanimous)
    assert found["listener_sd"] == pytest.approx(np.std([usual] * 4 + [odd], ddof=1) / 2)
    # A study that followed the table has the listeners' names on the model's trials too.
    followed = ga.as_trials(results).assign_coords(listener=("trial", list("EEE")))
    assert ga.response_set_probability(ga.answers(followed, table)).squeeze().equals(found)
    with pytest.raises(gj.InputError, match="3 of 3 tokens had fewer"):
        ga.response_set_probability(ga.answers(results, table), min_listeners=6)
