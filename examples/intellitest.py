"""Follow 12 real listeners who named French consonants in steady and in modulated noise.

    python examples/intellitest.py INTELLITEST_FOLDER

The folder holds the Intellitest data of fastACI (Osses and Varnet; CC BY-NC 4.0): `speech/`,
`noise.wav` and `trials.csv`. The model hears each listener's trials at their own levels. It is
trained on the 48 recordings that the listeners heard, as there are no others.
"""

import argparse
import json
import math
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
import xarray as xr
from matplotlib.figure import Figure

import glimpsejax as gj
import glimpsejax_analyses as ga

RATE = 16_000  # holds the whole filterbank, at a third of the cost of the files' own rate
THRESHOLDS = np.arange(-2, 3.1, 0.5)
MIN_AREA = 5
MODULATION_HZ = 8
BIN_DB = 4
LEAST_TRIALS = 30
PRESENTATIONS_A_BIN = 2000
PRESENTATIONS_AT_ONCE = 1024


def read(path: Path) -> np.ndarray:
    return soxr.resample(*gj.read_audio(path), RATE)


def binned_trials(folder: Path) -> pd.DataFrame:
    """The trials, each with its bin of masker and gain."""
    trials = pd.read_csv(folder / "trials.csv")
    trials["gain"] = np.round(trials["speech_gain_db"] / BIN_DB) * BIN_DB + 0.0
    trials["bin_size"] = trials.groupby(["masker", "gain"])["gain"].transform("size")
    return trials


def train(speech: dict[str, np.ndarray], words: dict[str, str]) -> xr.Dataset:
    with tempfile.TemporaryDirectory() as folder:
        rows = [(f"{n}.wav", "talker", words[file]) for n, file in enumerate(speech)]
        for (name, _, _), waveform in zip(rows, speech.values(), strict=True):
            soundfile.write(Path(folder, name), waveform, RATE, "FLOAT")
        table = Path(folder, "corpus.csv")
        pd.DataFrame(rows, columns=["file", "speaker", "transcript"]).to_csv(table, index=False)
        return gj.train(table, preset="cooke2006", components=1)


def masker(noise: np.ndarray, kind: str, samples: int, random: np.random.Generator) -> np.ndarray:
    """A segment as the listeners got it: at its stored level, with no correction if modulated."""
    start = random.integers(len(noise) - samples + 1)
    segment = noise[start : start + samples]
    if kind == "steady":
        return segment
    phase = 2 * np.pi * (MODULATION_HZ * np.arange(samples) / RATE + random.random())
    return segment * ((1 - np.cos(phase)) / 2).astype(np.float32)


def present(folder: Path, trials: pd.DataFrame, seed: int) -> xr.Dataset:
    """Each trial's answer beside the model's mean over many draws of its noise."""
    words = dict(sorted(zip(trials["file"], trials["target"], strict=True)))
    speech, noise = {file: read(folder / file) for file in words}, read(folder / "noise.wav")
    model = gj.load_recogniser(train(speech, words))
    trials = trials[trials["bin_size"] >= LEAST_TRIALS].reset_index()
    draws = trials.loc[trials.index.repeat(np.ceil(PRESENTATIONS_A_BIN / trials["bin_size"]))]
    random, parts = np.random.default_rng(seed), []
    for rows in np.array_split(range(len(draws)), math.ceil(len(draws) / PRESENTATIONS_AT_ONCE)):
        part = draws.iloc[rows]
        tokens = [speech[x.file] * 10 ** (x.speech_gain_db / 20) for x in part.itertuples()]
        noises = [
            masker(noise, k, len(x), random) for k, x in zip(part.masker, tokens, strict=True)
        ]
        heard = gj.recognise(
            model, tokens, noises, RATE, None, THRESHOLDS, MIN_AREA, "background", keep="none"
        )
        correct = heard["response"].isel(slot=0) == xr.Variable("token", part["target"].tolist())
        scores = xr.Dataset({"model_score": correct, "glimpsed": heard["glimpse_proportion"]})
        parts.append(scores.reset_coords(drop=True).assign_coords(token=part.index.to_numpy()))
    comparison = xr.concat(parts, "token").groupby("token").mean().rename(token="trial")
    comparison["listener_score"] = "trial", (trials["response"] == trials["target"]).to_numpy(float)
    labels = ("listener", "masker", "gain")
    return comparison.assign_coords({name: ("trial", trials[name].tolist()) for name in labels})


def glimpses_alone(comparison: xr.Dataset) -> dict[str, float]:
    """A straight line from the glimpse proportion at T = 3 dB, as in Cooke (2006), Fig. 4."""
    table = comparison.sel(threshold=3).to_dataframe()
    bins = table.groupby(["masker", "gain"])[["glimpsed", "listener_score"]].mean()
    line = np.polynomial.Polynomial.fit(bins["glimpsed"], bins["listener_score"], 1)
    errors = 100 * (line(bins["glimpsed"]) - bins["listener_score"])
    return {
        "glimpse_correlation": bins["glimpsed"].corr(bins["listener_score"]),
        "glimpse_rms_points": np.sqrt(np.mean(errors**2)),
    }


def plot(bins: pd.DataFrame, threshold: float, path: Path) -> None:
    figure = Figure((6.4, 4.2), layout="constrained")
    ax = figure.add_subplot()
    for (kind, own), colour in zip(bins.groupby("masker"), ("#0072B2", "#D55E00"), strict=True):
        listeners = own["listener_percent"]
        error = np.sqrt(listeners * (100 - listeners) / own["trials"])
        ax.errorbar(own["gain"], listeners, error, fmt="o", c=colour, label=f"listeners, {kind}")
        ax.plot(own["gain"], own["model_percent"], c=colour, label=f"model, {kind}")
    ax.set(xlabel="Speech gain (dB)", ylabel="Consonants correct (%)", ylim=(0, 102))
    ax.set_title(f"Intellitest: background, T = {threshold:g} dB, N = {MIN_AREA}")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--plot", type=Path, default=Path("intellitest.png"))
    arguments = parser.parse_args()
    gj.use_compilation_cache()

    comparison = present(arguments.folder, binned_trials(arguments.folder), arguments.seed)
    fitted = ga.fit_comparison(comparison, by=("masker", "gain"), seed=arguments.seed)
    threshold = fitted["best_threshold"].item()
    columns = ["masker", "gain", "trials", "listener_percent", "model_percent"]
    bins = fitted[columns[2:]].sel(threshold=threshold).to_dataframe()[columns].sort_values(columns)
    print(bins.round(1).to_string(index=False))
    plot(bins, threshold, arguments.plot)
    print(f"Wrote {arguments.plot}")
    figures = {
        "threshold": threshold,
        "correlation": fitted["best_correlation"],
        "rms_points": fitted["best_distance"],
        "held_out_listeners_rms_points": fitted["held_out_listeners"],
        "held_out_conditions_rms_points": fitted["held_out_conditions"],
    } | glimpses_alone(comparison)
    print(json.dumps({name: round(float(value), 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
