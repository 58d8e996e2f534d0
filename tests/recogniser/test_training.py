import numpy as np
import pandas as pd
import pytest
import soundfile

import glimpsejax as gj
import references
from glimpsejax.corpora.grid import sentence_words
from glimpsejax.recogniser.expectation import expect
from glimpsejax.recogniser.first_guess import first_guess
from glimpsejax.recogniser.grammar import Grammar, State
from glimpsejax.recogniser.pipeline import FeatureLayout
from glimpsejax.recogniser.sentence_batches import Cutting, sentence_batches
from glimpsejax.runtime.batching import Padding, row_lengths, stack_padded

SMALL = {"preset": "cooke2006", "components": 2}


@pytest.fixture(scope="module")
def vcv_model(vcv_table):
    return gj.train(vcv_table, **SMALL)


def test_the_likelihood_never_falls_between_splits(sentence_study, vcv_model):
    for model in (vcv_model, *map(gj.load, (sentence_study / "models").iterdir())):
        gains = np.diff(model["em_log_likelihood"])
        assert (gains[np.diff(model["em_components"]) == 0] > -1e-4).all()
        assert gains.sum() > 1 and model["em_components"][-1] == model.sizes["component"]
    assert vcv_model.sizes["component"] == 2


@pytest.mark.slow
def test_neither_batch_size_nor_row_order_changes_a_model(
    vcv_table, vcv_model, tmp_path, monkeypatch
):
    pd.read_csv(vcv_table).sample(frac=1, random_state=0).to_csv(
        tmp_path / "shuffled.csv", index=False
    )
    assert gj.train(tmp_path / "shuffled.csv", **SMALL).identical(vcv_model)
    monkeypatch.setattr("glimpsejax.recogniser.sentence_batches._ROWS", 7)
    np.testing.assert_allclose(gj.train(vcv_table, **SMALL)["mean"], vcv_model["mean"], atol=0.01)


@pytest.mark.slow
def test_a_small_corpus_gets_fewer_components_and_says_so(vcv_table, tmp_path):
    table = pd.read_csv(vcv_table)
    table.groupby("transcript").head(3).to_csv(tmp_path / "small.csv", index=False)
    with pytest.warns(gj.Notice, match="3 training tokens, so states get 1 Gaussian component"):
        model = gj.train(tmp_path / "small.csv", preset="cooke2006")
    assert dict(model["mean"].sizes) == {"state": 36, "component": 1, "feature": 40}
    unseen = table.query("speaker == @table.speaker.iloc[0]").groupby("transcript").tail(5)
    heard = gj.recognise(model, unseen["file"].tolist())["response"].values[:, 0]
    assert (heard == unseen["transcript"]).mean() > 0.8


def test_grid_words_get_two_states_a_phoneme_and_silence_models(sentence_study):
    sizes = pd.Series(gj.load(sentence_study / "models/john-fold0.nc")["state_word"]).value_counts()
    assert sizes[["e", "seven", "<end silence>", "<short pause>"]].tolist() == [2, 10, 3, 1]


def test_alignment_gives_times_from_the_start_of_the_file(sentence_study, sentences, cli, tmp_path):
    model, words = (
        sentence_study / "models/john-fold0.nc",
        " ".join(sentence_words(sentences[3].stem)),
    )
    speech, rate = gj.read_audio(sentences[3])
    before = gj.align(model, speech, words, rate)
    assert before["phoneme"].sel(slot="verb").values.tolist()[:4] == ["b", "ih", "n", ""]
    assert (before["word_start"].values[1:] >= before["word_end"].values[:-1]).all()
    soundfile.write(tmp_path / "late.wav", np.pad(speech, (rate // 2, rate)), rate, "FLOAT")
    assert (
        cli("align", model, tmp_path / "late.wav", words, "--out", tmp_path / "t.nc").exit_code == 0
    )
    later = gj.load(tmp_path / "t.nc")["phoneme_end"]
    np.testing.assert_allclose(later, before["phoneme_end"] + 0.5, atol=0.011)
    with pytest.raises(gj.InputError, match="no word 'purple' in the slot colour"):
        gj.align(model, speech, "bin purple at b two now", rate)


def test_long_silences_that_are_not_trimmed_go_to_the_silence_model(sentences, tmp_path):
    random, onsets = np.random.default_rng(0), []
    for file in sentences[::3]:
        speech, rate = gj.read_audio(file)
        room = random.normal(0, speech.std() / 20, 4 * rate)
        start = random.integers(len(room) - len(speech))
        room[start : start + len(speech)] += speech
        soundfile.write(tmp_path / f"john_{file.stem}.wav", room, rate, "FLOAT")
        onsets.append(start / rate)
    files = sorted(tmp_path.iterdir())
    words = [" ".join(sentence_words(file.stem[5:])) for file in files]
    starts = gj.align(gj.train(tmp_path, components=1), files, words)["word_start"].values[:, 0]
    assert np.quantile(np.abs(starts - onsets), 0.9) < 0.15


@pytest.mark.parametrize("piece", [None, 16, 48])
def test_cutting_sentences_into_pieces_changes_no_statistic(piece):
    random, words = np.random.default_rng(0), [("a",), ("b",)] * 3
    states = tuple(State(word, "", 0) for word in "aabb")
    grammar = Grammar.of_whole_words(("1",), ("1",), (("a", "b"),), states)
    patterns = [random.normal(-50, 9, (n, 3)).astype(np.float32) for n in (9, 48, 49, 5, 130, 70)]
    cutting, layout = Cutting(Padding(), piece), FeatureLayout(3, True)
    batches, features = sentence_batches(patterns, words, grammar, layout, cutting)
    for own, pattern in zip(features, patterns, strict=True):
        np.testing.assert_allclose(own, np.c_[pattern, references.deltas(pattern)], atol=1e-4)
    model = first_guess(features, words, grammar, 3)[:2]
    whole = (
        stack_padded(features),
        grammar.sentence_networks(words).network,
        row_lengths(features, 6),
    )
    expected = gj.kernels.expected_statistics(*model, *whole)
    for ours, theirs in zip(expect(*model, batches), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=0.05)
