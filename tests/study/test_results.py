"""What a finished study holds."""

import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr

import glimpsejax as gj
import glimpsejax_analyses as ga
import references
from glimpsejax.corpora.grid import sentence_words
from glimpsejax.settings import resolve
from glimpsejax.study.plan import make_plan
from glimpsejax.study.stored import reopen

DIMS = ("speaker", "masker", "snr", "threshold", "min_area", "variant", "repeat", "token", "slot")


@pytest.fixture(scope="module")
def results(sentence_study):
    return xr.load_dataset(sentence_study / "results.nc")


def test_results_have_the_promised_names(results):
    assert results["correct"].dims == results["response"].dims == DIMS
    assert results["snr"].values.tolist() == [np.inf, 0, -8, -14]
    assert results["slot"][results["keyword"]].values.tolist() == ["colour", "letter", "digit"]
    assert (results["correct"] == (results["response"] == results["target"])).all()
    for file, target in zip(results["file"].values[0], results["target"].values[0], strict=True):
        assert tuple(target) == sentence_words(file[len("john/") : -len(".opus")])


def test_scores_and_glimpses_fall_with_the_snr(results):
    scores = ga.select_setting(ga.keyword_scores(results)).squeeze()
    assert scores["score"][0] > 90 and scores["score"][-1] < 35
    assert (np.diff(scores["score"]) < 0).all() and (np.diff(scores["glimpsed"]) < 0).all()


def test_every_stored_file_carries_units_settings_and_versions(sentence_study):
    files = list(sentence_study.rglob("*.nc"))
    assert len(files) == 3 + 6 * 3
    for file in files:
        with xr.open_dataset(file) as dataset:
            assert dataset.attrs["format_version"] == 2 and json.loads(dataset.attrs["settings"])
            assert dataset.attrs["package_version"] == gj.__version__
            assert all("units" in variable.attrs for variable in dataset.variables.values())


def test_no_sentence_trains_the_model_that_scores_it(results, sentence_study):
    files, folds = results["file"].values[0], results["fold"].values[0]
    assert np.bincount(folds).tolist() == [50, 50, 50]
    for fold in range(3):
        with gj.open_intermediate(sentence_study, "model", "john", fold) as model:
            assert set(model["training_file"].values) == set(files[folds != fold])


def test_intermediates_lead_from_the_audio_to_the_results(results, sentence_study):
    steps, masks, paths = (
        gj.open_intermediate(sentence_study, kind, "john", 1).isel(token=7).squeeze().load()
        for kind in ("steps", "masks", "paths")
    )
    frames, stored = int(steps["frames"]), results.sel(token=int(steps["token"])).squeeze()
    assert stored["file"] == steps["file"] and steps["speech_step"][frames:].isnull().all()
    waveform, rate = gj.read_audio(gj.demo_corpus() / stored["file"].item())
    start, end = (round(stored[name].item() * rate) for name in ("cut_start", "cut_end"))
    span = references.span(waveform, rate)
    cut = (waveform - waveform.mean())[start:end]
    expected = gj.step(cut * 0.05 / waveform[span].std(), rate).values
    references.assert_steps_agree(steps["speech_step"].values[:frames], expected)

    above = steps["speech_step"] - (steps["masker_step"] + 8) > 3
    mask, count = references.glimpses(above.values, 5)
    chosen = {"snr": -8, "threshold": 3}
    np.testing.assert_array_equal(masks["mask"].sel(chosen), mask)
    assert stored["glimpse_count"].sel(chosen) == count
    in_span = mask[:frames][(span.start - start) // 160 : (span.stop - start) // 160]
    assert stored["glimpse_proportion"].sel(chosen) == pytest.approx(in_span.mean())

    path = paths.sel(chosen)
    middles = ((path["word_start"] + path["word_end"]) / 2 - path["cut_start"]).values * 100
    on_path = path["state_word"].values[path["path"].values[middles.astype(int)]]
    assert on_path.tolist() == stored["response"].sel(chosen).values.tolist()


def test_cookes_design_tests_a_fifth_of_each_talkers_tokens_of_each_word(vcv_study):
    results = gj.load_results(vcv_study)
    tested = results["target"].isel(slot=0).to_dataframe().groupby(["speaker", "target"]).size()
    assert (tested == 3).all() and len(tested) == 18
    assert results["sex"].to_series().to_dict() == {
        "cori": "female",
        "john": "male",
        "ljspeech": "female",
    }
    assert [file.name for file in (vcv_study / "models").iterdir()] == ["all-talkers-fold0.nc"]
    assert (results["masker_start"].sel(repeat=0) != results["masker_start"].sel(repeat=1)).all()


def test_babble_leaves_out_the_targets_own_voice(tmp_path):
    pitches, rows = {"low": 400, "middle": 1200, "high": 3000}, []
    for (speaker, hertz), take in zip([*pitches.items()] * 2, [0, 0, 0, 1, 1, 1], strict=True):
        file = tmp_path / "audio" / f"{speaker}{take}.wav"
        file.parent.mkdir(exist_ok=True)
        soundfile.write(file, np.sin(2 * np.pi * hertz * np.arange(4000) / 8000) / 2, 8000)
        rows.append((file, speaker, "tone"))
    pd.DataFrame(rows, columns=["file", "speaker", "transcript"]).to_csv(tmp_path / "c.csv")
    for talkers in (None, tmp_path / "audio"):
        given = {"masker": "babble:2", "split": "none", "talkers": talkers}
        plan = make_plan(tmp_path / "c.csv", *resolve({"preset": "cooke2006"} | given))
        for speaker, hertz in pitches.items():
            babble = plan.noise.for_speaker(speaker)["babble:2"].signal.waveform[:80_000]
            power = np.abs(np.fft.rfft(babble)) ** 2
            assert power[hertz * 10 - 100 : hertz * 10 + 100].sum() < 1e-4 * power.sum()
    with pytest.raises(gj.InputError, match="pass a folder of it with --talkers"):
        gj.run(
            tmp_path / "c.csv", tmp_path / "out", preset="cooke2006", speakers="low", split="none"
        )


def test_stimuli_are_the_mixtures_that_the_model_heard(cli, vcv_study, tmp_path):
    assert cli("stimuli", vcv_study, "--out", tmp_path).exit_code == 0
    table = pd.read_csv(tmp_path / "stimuli.csv")
    assert len(table) == 54 * 2 * 3 * 2
    assert max(np.abs(soundfile.read(tmp_path / name)[0]).max() for name in table["stimulus"]) < 1
    cut_starts = gj.load(vcv_study / "study.nc").to_dataframe().set_index("file")["cut_start"]
    for row in table.sample(6, random_state=0).itertuples():
        mixture = soundfile.read(tmp_path / row.stimulus)[0] * 10 ** (-row.gain_db / 20)
        speech = gj.read_audio(row.file)[0]
        span, start = references.span(speech, 16_000), round(cut_starts[row.file] * 16_000)
        speech = (speech - speech.mean()) * 0.05 / speech[span].std()
        noise = (mixture - speech[start:][: len(mixture)])[span.start - start : span.stop - start]
        assert 20 * np.log10(0.05 / noise.std()) == pytest.approx(row.snr, abs=0.01)
        with gj.open_intermediate(vcv_study, "steps", row.speaker) as steps:
            heard = steps["mixture_step"].swap_dims(token="file")
            heard = heard.sel(file=row.file, masker=row.masker, snr=row.snr, repeat=row.repeat)
            ours = gj.step(mixture, 16_000, 40, high_hz=7500).values
            references.assert_steps_agree(ours, heard.dropna("frame").values)
    assert "already exists" in cli("stimuli", vcv_study, "--out", tmp_path).stderr


def test_a_stored_spectrum_gives_a_subset_the_whole_studys_noise(vcv_study, vcv_table, vcv_options):
    given = vcv_options | {"speakers": "john", "masker": "ssn"}
    whole = reopen(vcv_study).plan.noise.for_speaker("john")["ssn"].signal.waveform
    for spectrum, is_same in ((vcv_study, True), (None, False)):
        plan = make_plan(vcv_table, *resolve(given | {"noise_spectrum": spectrum}))
        assert (
            np.array_equal(plan.noise.for_speaker("john")["ssn"].signal.waveform, whole) == is_same
        )


@pytest.mark.parametrize("takes", [1, 2, 4])
def test_few_tokens_a_talker_still_train_and_test_every_word(takes, vcv_table, tmp_path):
    table = pd.read_csv(vcv_table)
    table["speaker"] += (table.groupby(["speaker", "transcript"]).cumcount() // takes).astype(str)
    table.to_csv(tmp_path / "c.csv")
    plan = make_plan(tmp_path / "c.csv", *resolve({"preset": "cooke2006", "masker": "ssn"}))
    tested = Counter(plan.material.corpus.recordings[x.recording].words for x in plan.design.items)
    assert len(tested) == 6 and 7 <= min(tested.values()) <= max(tested.values()) <= 11


def test_a_copy_of_a_recording_never_trains_the_model_that_tests_it(sentences, tmp_path):
    rows = [(file, "john", "word") for file in sentences[:10]]
    rows += [(shutil.copy(file, tmp_path / f"copy{file.name}"), *rest) for file, *rest in rows]
    pd.DataFrame(rows, columns=["file", "speaker", "transcript"]).to_csv(tmp_path / "c.csv")
    folds = make_plan(tmp_path / "c.csv", *resolve({"preset": "barker2007"})).split.fold
    assert folds[:10].tolist() == folds[10:].tolist()


def test_a_split_column_cannot_put_a_tested_recording_into_training(sentences, tmp_path):
    rows = [(file, "john", "word", "train") for file in sentences[:4]]
    rows.append((shutil.copy(sentences[0], tmp_path / "copy.opus"), "john", "word", "test"))
    pd.DataFrame(rows, columns=["file", "speaker", "transcript", "split"]).to_csv(
        tmp_path / "c.csv"
    )
    with pytest.warns(gj.Notice, match="copies of tested ones, such as .*bbae8p.opus of .*copy"):
        plan = make_plan(tmp_path / "c.csv", *resolve({}))
    trained_on = [plan.material.corpus.recordings[n].path for n in plan.training_set(plan.jobs[0])]
    assert trained_on == sentences[1:4]


@pytest.mark.parametrize("source", ["file", "talkers", "spectrum"])
def test_a_narrow_masker_lowers_the_default_band_and_refuses_a_chosen_one(
    source, vcv_table, tmp_path
):
    narrow = np.random.default_rng(0).normal(0, 0.1, 16_000)
    (tmp_path / "talkers").mkdir()
    soundfile.write(file := tmp_path / "talkers/narrow.wav", narrow, 8000)
    gj.save(gj.long_term_spectrum(file), tmp_path / "spectrum.nc")
    given = {"speakers": "john"} | {
        "file": {"masker": ["ssn", file]},
        "talkers": {"masker": "babble:1", "talkers": file.parent},
        "spectrum": {"noise_spectrum": tmp_path / "spectrum.nc"},
    }[source]
    with pytest.warns(gj.Notice, match="top channel drops from 8000 Hz to .*, 4000 Hz"):
        assert make_plan(vcv_table, *resolve(given)).material.front_end.high_hz == 4000
    assert "above the Nyquist frequency of" in gj.check(vcv_table, high_hz=6000, **given)[0]


def test_known_glimpses_in_babble_are_called_an_upper_bound(vcv_table):
    with pytest.warns(gj.Notice, match="in babble:2 are an upper bound"):
        assert not gj.check(vcv_table, masker="ssn,babble:2", threshold=3)


def test_more_folds_than_recordings_leave_one_out(vcv_table):
    assert not gj.check(vcv_table, speakers="john", folds=300)


@pytest.mark.slow
def test_models_that_train_side_by_side_are_those_trained_in_turn(
    sentence_study, sentence_options, tmp_path, monkeypatch
):
    monkeypatch.setattr("glimpsejax.study.runner.batch_scale", lambda: 16)  # as on an accelerator
    results = gj.run(gj.demo_corpus(), tmp_path, **sentence_options)
    assert results["response"].equals(gj.load_results(sentence_study)["response"])
    for fold in range(3):
        name = f"models/john-fold{fold}.nc"
        assert gj.load(tmp_path / name).equals(gj.load(sentence_study / name))
