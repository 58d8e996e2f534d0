"""Each case times us beside a peer, on the same real speech and the same cores."""

import json
import multiprocessing
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
import scipy.signal
from measure_cases import glimpses, sentences, thresholds
from threadpoolctl import threadpool_limits
from timing import CORES, Row, Timed, load_yardstick, on_all_cores, row, shell, timed

import glimpsejax as gj
from glimpsejax import kernels
from glimpsejax.runtime.batching import compiled, row_lengths, stack_padded

PAPERS_THRESHOLDS, PAPERS_AREAS = (-7, -5, -3, 0, 3, 5, 7, 9), (1, 5, 25)


def step_error(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.abs(ours[: len(theirs)] - theirs)[theirs > theirs.max() - 80]


def likelihood_error(ours: np.ndarray, theirs: np.ndarray) -> float:
    """As a share of the tolerance, over states within 200 of each frame's best."""
    counted = theirs > theirs.max(1, keepdims=True) - 200
    return (np.abs(ours[: len(theirs)] - theirs) / (0.05 + 1e-4 * np.abs(theirs)))[counted].max()


def gammatone_step(waveform: np.ndarray, rate: int, centres: np.ndarray) -> np.ndarray:
    from gammatone.filters import erb_filterbank, make_erb_filters

    hop, decay = round(rate / 100), np.exp(-1 / (0.008 * rate))
    bands = erb_filterbank(
        np.pad(waveform, (0, -len(waveform) % hop)), make_erb_filters(rate, centres)
    )
    envelopes = np.abs(scipy.signal.hilbert(bands, scipy.fft.next_fast_len(bands.shape[1])))
    smoothed = scipy.signal.lfilter([1 - decay], [1, -decay], envelopes[:, : bands.shape[1]])
    return 20 * np.log10(smoothed.reshape(len(centres), -1, hop).mean(2).T + 1e-6)


def steps(shared: Path, _: Path) -> Iterator[Row]:
    yardstick, centres = load_yardstick(shared), kernels.centre_frequencies(64, 50, 8000)
    for rate in (16_000, 25_000, 44_100, 48_000):
        speech, work = (
            sentences(shared, 192, rate),
            f"STEPs of 192 sentences at {rate / 1000:g} kHz",
        )
        ours = timed(lambda speech=speech, rate=rate: gj.step(speech, rate).values)
        # 21 floating-point operations a sample and channel for the envelope, and 21 for the state.
        flops = 42 * 64 * sum(map(len, speech))
        for name, peer, stride in (
            ("yardstick", yardstick.step, 4),
            ("gammatone", gammatone_step, 16),
        ):
            sample = [x.astype(float) for x in speech[::stride]]
            theirs = timed(
                partial(on_all_cores, lambda x, f=peer, r=rate: f(x, r, centres), sample), 1
            )
            errors = np.concatenate(list(map(step_error, ours.result[::stride], theirs.result)))
            check = f"within {errors.max():.4f} dB"
            if name == "yardstick":
                assert errors.max() < 0.01, check
            else:
                check = f"another filter design: median {np.median(errors):.2f} dB apart"
            scale = sum(map(len, speech)) / sum(map(len, sample))
            yield row(work, name, theirs.warm * scale, ours, check, flops=flops)


class Reference:
    """The yardstick, with a stored model."""

    def __init__(self, shared: Path, model: Path) -> None:
        self.yardstick, self.model = load_yardstick(shared), gj.load_recogniser(model)
        weights, means, variances = (np.array(x, float) for x in self.model.gaussians)
        self.gaussians = np.log(weights), means, np.sqrt(variances)
        self.scores((np.zeros((1, 128)), np.zeros((1, 128), bool)))
        self.step(np.zeros(1))

    def step(self, waveform: np.ndarray) -> np.ndarray:
        return self.yardstick.step(waveform.astype(float), 25_000, self.model.front_end.centres)

    def scores(self, evidence: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        return self.yardstick.state_log_likelihoods(*evidence, 64, *self.gaussians)

    def evidence(
        self, speech, masker, mixture, threshold=3, area=5
    ) -> tuple[np.ndarray, np.ndarray]:
        mask = self.yardstick.glimpse_mask(speech, masker, threshold, area)
        levels, whole = (
            np.lib.stride_tricks.sliding_window_view(np.pad(x, ((2, 2), (0, 0)), "edge"), 5, axis=0)
            for x in (mixture, mask)
        )
        return np.hstack([mixture, levels @ np.arange(-2, 3) / 10]), np.hstack([mask, whole.all(2)])

    def words(self, scores: np.ndarray) -> list[str]:
        (network, slots), padded = (
            self.model.words,
            np.pad(scores, ((0, 256 - len(scores)), (0, 0))),
        )
        nodes = np.asarray(
            kernels.viterbi(padded, network, self.model.transitions, len(scores)).nodes
        )
        found = {
            slots[n]: self.model.grammar.states[network.states[n]].word for n in nodes[nodes >= 0]
        }
        return [word for slot, word in found.items() if slot >= 0]


def yardsticks_study(
    shared: Path, study: Path, tokens: int, settings: list[tuple[int, int]]
) -> tuple[float, float, str]:
    """Seconds for the STEPs and for one setting's likelihoods, scaled up from a sample."""
    from glimpsejax.study.stored import reopen

    plan, results = reopen(study).plan, gj.load_results(study).isel(speaker=0, masker=0, repeat=0)
    reference, job = Reference(shared, study / "models/s1-fold0.nc"), plan.jobs[0]
    items = job.items[:: len(job.items) // tokens][:tokens]
    signals = []
    for speech, segments, snrs, *_ in (plan.noise.present(plan.material, x)[0] for x in items):
        noise = segments[0][0].waveform
        signals += [noise, *(speech + noise * 10 ** (-snr / 20) for snr in snrs)]
    patterns = timed(lambda: on_all_cores(reference.step, signals), 0)
    trials, evidence = [], []
    for place, item in enumerate(items):
        noise, *mixtures = patterns.result[13 * place : 13 * (place + 1)]
        for snr, mixture in zip(item.snrs, mixtures, strict=True):
            threshold, area = settings[(len(trials) + place) % len(settings)]
            trials.append(
                {"token": item.recording, "snr": snr, "threshold": threshold, "min_area": area}
            )
            evidence.append(
                reference.evidence(
                    mixtures[0], np.maximum(noise - snr, -120), mixture, threshold, area
                )
            )
    scores = timed(lambda: on_all_cores(reference.scores, evidence), 0)
    ours = [results["response"].sel(trial).values.ravel().tolist() for trial in trials]
    same = sum(
        reference.words(theirs) == words for theirs, words in zip(scores.result, ours, strict=True)
    )
    assert same >= 0.995 * len(trials), f"only {same} of {len(trials)} sentences agree"
    scale = plan.material.frames.sum() / plan.material.frames[[x.recording for x in items]].sum()
    return (
        patterns.warm * scale,
        scores.warm * scale,
        f"same words in {same} of {len(trials)} sentences",
    )


def study(shared: Path, work: Path) -> Iterator[Row]:
    runs = [
        shell("run", shared / "data/grid", "--out", work / name, cache=work / "kernels")
        for name in ("s1", "s1-again")
    ]
    filtering, scoring, check = yardsticks_study(shared, work / "s1", 20, [(3, 5)])
    ours = Timed(None, runs[0].seconds, runs[1].seconds)
    name = "the whole s1 study from the shell"
    yield row(name, "yardstick", filtering + scoring, ours, check, peak_gb=runs[0].peak_gb)


def sweep(shared: Path, work: Path) -> Iterator[Row]:
    lists = [",".join(map(str, values)) for values in (PAPERS_THRESHOLDS, PAPERS_AREAS)]
    options = f"--threshold={lists[0]}", f"--min-area={lists[1]}"
    run = shell("run", shared / "data/grid", "--out", work / "sweep", *options)
    settings = [(threshold, area) for threshold in PAPERS_THRESHOLDS for area in PAPERS_AREAS]
    filtering, scoring, check = yardsticks_study(shared, work / "sweep", 20, settings)
    theirs, ours = filtering + len(settings) * scoring, Timed(None, run.seconds, np.nan)
    yield row("s1 at 24 settings of T and N", "yardstick", theirs, ours, check, peak_gb=run.peak_gb)


def likelihoods(shared: Path, work: Path) -> Iterator[Row]:
    if not (model := work / "s1/models/s1-fold0.nc").exists():
        shell("train", shared / "data/grid", "--out", model := work / "model.nc")
    reference, speech = Reference(shared, model), sentences(shared, 128)
    spectrum, talkers = gj.long_term_spectrum(speech, 25_000), shared / "data/babble-talkers"
    for name, masker in (("steady", "ssn"), ("modulated", "modulated:1")):
        noise = gj.make_masker(masker, 128 * 3, 25_000, spectrum=spectrum, talkers=talkers)
        heard = gj.recognise(model, speech, noise.reshape(128, -1), 25_000, snr=-4, keep="steps")
        evidence = []
        for token, frames in enumerate(heard["frames"].values):
            one = heard.isel(token=token, frame=slice(frames))
            patterns = one["speech_step"], one["masker_step"] + 4, one["mixture_step"]
            evidence.append(reference.evidence(*(x.values.astype(float) for x in patterns)))
        batches = []
        for start in range(0, len(evidence), 32):
            features, reliable = zip(*evidence[start : start + 32], strict=True)
            padded = (
                stack_padded(features, 32, 224).astype(np.float32),
                stack_padded(reliable, 32, 224),
            )
            batches.append((*padded, row_lengths(features, 32)))

        def score(batch: tuple[np.ndarray, ...]) -> np.ndarray:
            emissions = reference.model.emissions("background")
            return np.asarray(compiled(kernels.state_log_likelihoods)(emissions, *batch))

        ours = timed(partial(on_all_cores, score, batches))
        theirs = timed(partial(on_all_cores, reference.scores, evidence[::4]), 0)
        error = max(map(likelihood_error, np.concatenate(ours.result)[::4], theirs.result))
        assert error < 1
        frames = heard["frames"].values
        yield row(
            f"bounded likelihoods of 128 sentences in {name} noise",
            "yardstick",
            theirs.warm * frames.sum() / frames[::4].sum(),
            ours,
            f"within {error:.0%} of the tolerance",
            flops=float(2 * 3 * 64 * reference.model.gaussians.weights.size * frames.sum()),
        )


def hmmlearn_iteration(word: tuple[Any, ...]) -> tuple[float, np.ndarray]:
    """One word's Baum-Welch iteration from the given parameters: its time and the new means."""
    from hmmlearn.hmm import GMMHMM

    tokens, weights, means, variances, stay = word
    model = GMMHMM(6, 4, covariance_type="diag", n_iter=1, init_params="", implementation="log")
    model.startprob_, model.weights_, model.means_, model.covars_ = (
        np.eye(6)[0],
        weights,
        means,
        variances,
    )
    model.transmat_ = np.diag([*stay[:-1], 1]) + np.diag(1 - stay[:-1], 1)
    model._init = lambda *_: None  # its k-means start is no part of an iteration
    features = np.concatenate(tokens).astype(float)
    with threadpool_limits(1):
        return timed(lambda: model.fit(features, [len(x) for x in tokens]).means_, 0)[::-2]


def em(shared: Path, work: Path) -> Iterator[Row]:
    from glimpsejax.kernels.reestimation import reestimated
    from glimpsejax.recogniser.expectation import expect
    from glimpsejax.recogniser.sentence_batches import Cutting, sentence_batches

    files = [
        x for x in sorted((shared / "data/digits").glob("*.flac")) if int(x.stem.split("_")[2]) > 9
    ]
    rows = [f"{file.resolve()},{file.stem.split('_')[1]},{file.stem[0]}" for file in files]
    (work / "digits.csv").write_text("\n".join(["file,speaker,transcript", *rows]))
    model = gj.load_recogniser(gj.train(work / "digits.csv", preset="cooke2006", iterations=2))
    jax.clear_caches()
    waveforms = [gj.read_audio(file)[0] for file in files]
    patterns = model.front_end.patterns([0.05 * x / np.sqrt(np.mean(x**2)) for x in waveforms])
    lengths, words = [len(x) for x in patterns], [(file.stem[0],) for file in files]
    cutting = Cutting.of(np.array(lengths), passes=176)  # as in a study with this preset
    batches, _ = sentence_batches(patterns, words, model.grammar, model.layout, cutting)
    start = jax.device_get((model.gaussians, model.transitions))

    def iterate() -> np.ndarray:
        return reestimated(*start, expect(*start, batches), 0.0)[0].means

    ours, jobs = timed(iterate, 5), []
    for word, states in model.grammar.word_states.items():
        tokens = [x for x, (own,) in zip(patterns, words, strict=True) if own == word]
        parameters = *model.gaussians, model.transitions.stay
        weights, *rest = (np.array(x, float)[states] for x in parameters)
        jobs.append((tokens, weights / weights.sum(1, keepdims=True), *rest))
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        seconds, means = zip(*pool.map(hmmlearn_iteration, jobs), strict=True)
    apart = np.median(np.abs(np.concatenate(means) - ours.result))
    check = f"its paths may end in any state: new means a median {apart:.3f} dB apart"
    flops = 4.0 * sum(lengths) * 6 * 4 * 81
    yield row(
        "an EM iteration on 2,400 digits",
        "hmmlearn",
        sum(seconds) / CORES,
        ours,
        check,
        flops=flops,
    )


def vocabulary(shared: Path, work: Path) -> Iterator[Row]:
    """The same trials and models, with a row's 6 choices and then with every word."""
    folder = shared / "data/misheard-words"
    table, words = pd.read_csv(folder / "corpus.csv", keep_default_na=False), folder / "lexicon.csv"
    table = table[table["speaker"] == table["speaker"][0]].copy()
    table["file"] = [folder / file for file in table["file"]]
    lexicon, draws = pd.read_csv(words, keep_default_na=False)["word"], np.random.default_rng(0)
    choices = [" ".join([word, *draws.choice(lexicon, 5)]) for word in table["transcript"]]
    options = {"lexicon": words, "masker": "own", "snr": "stored", "stereo": "speech-noise"}

    def testing(corpus: pd.DataFrame, out: Path, **more: Path) -> Timed:
        def run() -> float:
            for file in out.glob("answers/*.nc"):
                file.unlink()
            return gj.run(corpus, out, keep="none", **options, **more)["correct"].mean().item()

        return timed(run, 1)

    few = testing(table.assign(choices=choices), work / "six")
    many = testing(table, work / "all", vocabulary=words)._replace(cold=np.nan)
    check = f"{many.result:.0%} correct against {few.result:.0%}"
    name = f"{len(table):,} words chosen from {len(lexicon):,}, with stored models"
    yield row(name, "ours, with 6 choices", few.warm, many, check)


def limit(*_: Path) -> Iterator[Row]:
    """The machine's arithmetic limit, as a large float32 matrix product reaches it."""
    square = jax.numpy.ones((3072, 3072))
    ours = timed(lambda: jax.numpy.dot(square, square, precision="highest").block_until_ready())
    yield {"peak_flops": 2 * 3072**3 / ours.warm, "device": jax.devices()[0].device_kind}


CASES = {
    case.__name__: case
    for case in (limit, steps, study, likelihoods, em, glimpses, thresholds, vocabulary, sweep)
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, *folders = sys.argv[1:]
    print(json.dumps(list(CASES[name](*map(Path, folders))), default=float))
