"""Folders and tables in; CSV, JSON, netCDF and figures out."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.image import imread

import glimpsejax as gj
from glimpsejax.measures import listing

RATE = 16000
MEASURES = ["glimpse_proportion", "extended_gp", "hegp", "dwgp"]


@pytest.fixture
def folders(write, tmp_path, tokens, noises):
    """The noises sort in another order than their speech."""
    for name, token, noise in zip("abc", tokens, noises.values(), strict=False):
        write(f"speech/{'z/' * (name == 'a')}{name}.wav", token)
        write(f"noise/{name}.wav", noise)
    return tmp_path / "speech", tmp_path / "noise"


@pytest.fixture
def pair(write, speech, noise):
    return write("s.wav", speech), write("n.wav", noise)


def assert_rows_are_right(table):
    for row in table.itertuples():
        alone = gj.glimpse(row.speech, row.noise, None, row.snr, row.threshold, row.min_area)
        for name in [*MEASURES, "glimpse_count"]:
            assert getattr(row, name) == pytest.approx(alone[name].item(), abs=1e-6), name


def test_folders_are_matched_by_name(folders):
    table = gj.glimpse_table(*folders, threshold=[3, 0], min_area=[0, 9]).to_dataframe()
    assert len(table) == 12
    assert [path[-5:] for path in table.speech] == [path[-5:] for path in table.noise]
    assert_rows_are_right(table)


def test_one_noise_at_another_rate_serves_every_group(folders, write, noise, monkeypatch):
    monkeypatch.setattr(listing, "_PAIRS_A_GROUP", 1)
    wide = write("wide.wav", np.repeat(noise, 3), 48_000)
    assert_rows_are_right(gj.glimpse_table(folders[0], wide).to_dataframe())


def test_a_namesake_in_another_subfolder_is_not_taken(write, tmp_path, speech, noise):
    write("speech/s1/a.wav", speech), write("noise/s2/a.wav", noise)
    with pytest.raises(gj.InputError, match=r"a\.wav: has no noise of the same name"):
        gj.glimpse_table(tmp_path / "speech", tmp_path / "noise")


def test_a_table_brings_its_own_snrs_and_columns(folders, tmp_path):
    path = tmp_path / "pairs.csv"
    path.write_text(
        "Speech;Noise;SNR (dB);item\n"
        "speech/b.wav;noise/a.wav;-2,5;007\nspeech\\c.wav;noise/a.wav;clean;NA\n"
    )
    table = gj.glimpse_table(path).to_dataframe()
    assert table.snr.tolist() == [-2.5, np.inf]
    assert table["item"].tolist() == ["007", "NA"]
    assert_rows_are_right(table)
    with pytest.raises(gj.InputError, match="leave out --snr"):
        gj.glimpse_table(path, snr=0)


def test_each_file_keeps_its_own_rate(write, tmp_path, speech, noise):
    write("speech/high.wav", speech), write("speech/low.wav", speech[::2], 8000)
    rows = gj.glimpse_table(tmp_path / "speech", write("n.wav", noise), measures="hegp")
    np.testing.assert_allclose(rows.hegp, [gj.glimpse(speech, noise, RATE).hegp, np.nan], 1e-6)


def test_every_fault_in_a_table_is_found_first(pair, write, noise):
    short = write("short.wav", noise[:999])
    table = pd.DataFrame(
        {"speech": [pair[0], "gone.wav", pair[0]], "noise": [pair[1]] * 2 + [short]}
    )
    with pytest.raises(gj.InputError) as caught:
        gj.glimpse_table(table)
    first, second = caught.value.problems
    assert "row 3" in first and "gone.wav: no such file" in first
    assert "row 4" in second and "short.wav: is shorter" in second


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", pd.read_csv),
        ("out.json", pd.read_json),
        ("out.nc", lambda path: xr.load_dataset(path).to_dataframe()),
    ],
)
def test_each_format_holds_the_rows_and_is_not_overwritten(cli, folders, tmp_path, name, read):
    out = tmp_path / name
    assert cli("glimpse", *folders, "--threshold=3,0", "--out", out).exit_code == 0
    assert len(read(out)) == 6
    assert_rows_are_right(read(out))
    again = cli("glimpse", *folders, "--out", out)
    assert again.exit_code == 1 and "already exists" in again.stderr
    assert len(read(out)) == 6


def test_json_is_one_object_of_scalars(cli, pair, speech, noise):
    printed = json.loads(cli("glimpse", *pair, "--snr=-3", "--json").stdout)
    expected = gj.glimpse(speech, noise, RATE, -3)
    assert printed == {name: expected[name].item() for name in printed}
    assert printed.keys() >= {*MEASURES, "glimpse_count"}


def test_one_pair_is_written_in_the_order_of_its_conditions(cli, pair, tmp_path):
    cli("glimpse", *pair, "--threshold=3,0", "--min-area=9,0", "--out", tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    assert table[["threshold", "min_area"]].values.tolist() == [[3, 9], [3, 0], [0, 9], [0, 0]]
    assert_rows_are_right(table.assign(speech=pair[0], noise=pair[1]))


def test_figures_are_drawn(cli, pair, folders, tmp_path):
    assert cli("glimpse", *pair, "--plot", tmp_path / "one.png").exit_code == 0
    assert np.ptp(imread(tmp_path / "one.png")[..., :3], axis=-1).max() > 0.5  # has colour
    assert "already exists" in cli("glimpse", *pair, "--plot", tmp_path / "one.png").stderr
    cli("glimpse", *folders, "--plot", tmp_path / "figures")
    assert {path.name for path in tmp_path.glob("figures/**/*.png")} == {"a.png", "b.png", "c.png"}
