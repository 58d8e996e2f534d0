"""One trial in detail: what the model heard, and which cells decided it."""

import math
import re
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import xarray as xr

from glimpsejax import options
from glimpsejax.auditory.front_end import floored
from glimpsejax.corpora import GivenCorpus
from glimpsejax.errors import InputError
from glimpsejax.files.tables import clean_text
from glimpsejax.options import PathName
from glimpsejax.recogniser.decoder import Decoder, Sweep
from glimpsejax.recogniser.heard import DIMS, KEPT
from glimpsejax.recogniser.mixing import Mixture, mix
from glimpsejax.recogniser.model import load_recogniser, slot_coords
from glimpsejax.recogniser.phones.decoder import KeywordDecoder, keywords_of
from glimpsejax.recogniser.phones.rivals import keyword_contest
from glimpsejax.recogniser.rivals import Contest, contest
from glimpsejax.runtime.batching import Padding
from glimpsejax.runtime.draws import fingerprint
from glimpsejax.settings import PRESETS, implied_variant, nearest_setting
from glimpsejax.study.design import Item
from glimpsejax.study.matching import match_files, match_maskers
from glimpsejax.study.plan import Job, Plan
from glimpsejax.study.stored import reopen

INSPECTIONS_FOLDER = "inspections"
_SHOWN = (
    *KEPT["steps"],
    "mask",
    "glimpse_proportion",
    "glimpse_count",
    "word_start",
    "word_end",
    "probability",
)


def inspect(
    study: PathName,
    file: str | None = None,
    *,
    masker: str | None = None,
    snr: float | str | None = None,
    row: int | None = None,
    repeat: int = 0,
    threshold: float | None = None,
    min_area: int | None = None,
    variant: str | None = None,
    rival: str | None = None,
    corpus: GivenCorpus | None = None,
) -> xr.Dataset:
    """Present one trial of a study again, in its very noise, and find which cells mattered.

    Args:
        study: the folder that `run` wrote.
        file: a tested recording, or the end of its path. The default is the first.
        masker, snr, repeat: the default is the first masker, at the middle SNR of the study.
        row: in a study that followed a listeners' table, the row to present.
        threshold, min_area, variant: the default is the stored setting nearest the best fit.
        rival: a word to set against the target, such as the one that listeners heard. In a model
            of phones it can be any word that has a pronunciation.
        corpus: where the corpus now lies, if it has moved.

    Returns:
        The three STEPs (dB) and the `mask`, (frame, channel). Along `slot`: `target`, `response`,
        `word_start` and `word_end` (s); the `runner_up`, from the best path that has another word
        there; and the `margin` in nats between the two paths. `evidence`, (slot, frame, channel),
        is each cell's part of the margin, with its delta's; it is positive where the cell favours
        the response. `other_evidence` is the rest: transitions and mixture weights. The variant
        `inferred` adds `glimpse_probability`, (frame, channel). With a `rival`, that takes the
        place of `runner_up`, and margin and evidence are positive where they favour it over the
        target.
    """
    folder = reopen(study, corpus, survey=False)
    plan = folder.plan
    job, item = _find_trial(plan, file, masker, snr, row)
    draw = options.whole(repeat, "repeat", most=plan.study.repeats - 1)
    sweep = _setting(plan, threshold=threshold, min_area=min_area, variant=variant)
    model = load_recogniser(folder.job_file("models", job))
    noise = replace(plan.noise, study=plan.study.changed(variant=sweep.variant), _made={})
    presentation, starts = noise.present(plan.material, item)
    presentation = presentation._replace(segments=[[presentation.segments[0][draw]]])
    keywords = keywords_of(model, plan.material, [item.recording]).get(item.recording, [])
    presentation = presentation._replace(keywords=keywords)
    wanted = [*_SHOWN, *KEPT["posteriors"], "word_index", "candidate_index"]
    kind = KeywordDecoder if keywords else Decoder
    decoder = kind(model, sweep, wanted, Padding(), 1, plan.hearing)
    arrays = decoder.hear([presentation])[0].arrays()
    heard = xr.Dataset({name: (DIMS[name], values) for name, values in arrays.items()})
    heard = heard.squeeze(set(heard.dims) - {"frame", "channel", "slot", "rank"})
    heard = heard.assign_coords(slot_coords(plan.grammar)).isel(slot=slice(len(presentation.words)))
    (mixture,), _ = mix(model.front_end, [presentation])
    explain = _explain_keywords if keywords else _explain_words
    (others, margins, evidence), more = explain(decoder, mixture, heard, clean_text(rival or ""))
    if rival and np.isnan(margins).all():
        raise InputError(f"'{rival}' has more states than the word that was spoken has frames")

    recording = plan.material.corpus.recordings[item.recording]
    dataset = xr.Dataset(
        dict(heard.drop_vars(["word_index", "candidate_index"]).data_vars)
        | more
        | {
            "masker_step": (("frame", "channel"), floored(mixture.masker, mixture.masker_gain_db)),
            "target": ("slot", list(recording.keywords)),
            "response": ("slot", np.array(model.grammar.words)[heard["word_index"]]),
            "rival" if rival else "runner_up": ("slot", [x and (rival or x) for x in others]),
            "margin": ("slot", margins),
            "evidence": (("slot", "frame", "channel"), evidence),
            "other_evidence": ("slot", margins - evidence.sum((1, 2))),
        },
        {name: values[0] for name, values in sweep._asdict().items()}
        | {"file": recording.file, "speaker": recording.speaker, "repeat": draw}
        | {"masker": item.maskers[0], "snr": item.snrs[0], "cut_start": presentation.start}
        | {"masker_start": starts[0, draw]}
        | model.front_end.coords(len(mixture.mixture)),
    )
    if keywords:
        dataset["word_start"], dataset["word_end"] = (
            dataset[name] + presentation.start for name in ("word_start", "word_end")
        )
    plan.stamp(dataset, "inspection")
    return dataset.assign_attrs(synthetic=int(plan.material.corpus.synthetic))


def _explain_words(
    decoder: Decoder, mixture: Mixture, heard: xr.Dataset, rival: str
) -> tuple[Contest, dict[str, Any]]:
    if rival and rival not in decoder.model.grammar.words:
        raise InputError(f"the study has no word '{rival}', and it models its words whole")
    return contest(decoder, mixture, rival), {}


def _explain_keywords(
    decoder: Decoder, mixture: Mixture, heard: xr.Dataset, rival: str
) -> tuple[Contest, dict[str, Any]]:
    """With the variables that only a path through the whole would otherwise give."""
    grammar = decoder.model.phones
    grammar.require_words([rival] if rival else [])
    ranked = np.array([*grammar.words, ""])[heard["candidate_index"].values].tolist()
    pairs = [(words[0], "".join(words[1:2])) for words in ranked]
    if rival:
        pairs = [(rival, word) for word in mixture.words]
    found, glimpses = keyword_contest(decoder, mixture, pairs)
    frames = np.array([x.frames.indices(len(mixture.mixture))[:2] for x in mixture.keywords])
    starts, ends = frames.T * decoder.model.front_end.frame_seconds
    more: dict[str, Any] = {"word_start": ("slot", starts), "word_end": ("slot", ends)}
    if decoder.sweep.infers_glimpses:
        more["glimpse_probability"] = ("frame", "channel"), glimpses
    return found, more


def trial_name(inspection: xr.Dataset) -> str:
    """A safe file name, which only the same trial at the same setting shares."""
    labels = [
        inspection[name].item() for name in ("file", "masker", "snr", "repeat", *Sweep._fields)
    ]
    readable = (
        f"{PurePosixPath(labels[0]).stem}_{labels[1]}_{options.snr_label(round(labels[2], 1))}"
    )
    if "rival" in inspection:
        labels.append(max(inspection["rival"].values.tolist()))
    digest = fingerprint(labels, inspection["masker_start"].item())
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '-', readable)[:60]}_{digest[:6]}"


def _find_trial(
    plan: Plan, file: str | None, masker: str | None, snr: Any, row: int | None
) -> tuple[Job, Item]:
    """The first trial that fits all that was asked for, with one masker and one SNR."""
    trials = [(job, item) for job in plan.jobs for item in job.items]
    recordings, table = plan.material.corpus.recordings, plan.design.trials
    asked = xr.Dataset({"file": ("trial", [str(file)]), "masker": ("trial", [str(masker)])})
    if row is not None:
        if table is None:
            raise InputError("row needs a study that followed a table; name a file instead")
        wanted = table["row"].values == options.whole(row, "row")
        trials = [trial for trial in trials if wanted[trial[1].trial]]
    if file is not None:
        found = match_files(asked, [x.file for x in recordings], [x.speaker for x in recordings])
        if found[0] not in {item.recording for item in plan.design.items}:
            example = recordings[plan.design.items[0].recording].file
            raise InputError(f"'{file}' matches no single tested recording, such as {example}")
        trials = [trial for trial in trials if trial[1].recording == found[0]]
    if masker is not None:
        labels = list(plan.noise.digests)
        if (place := match_maskers(asked.assign(snr=("trial", [0])), labels)[0]) < 0:
            raise InputError(f"the study has no masker '{masker}': it has {', '.join(labels)}")
        masker = labels[place]
        trials = [trial for trial in trials if masker in trial[1].maskers]
    if not trials:
        raise InputError("the study presented no trial with that row, file and masker")
    job, item = min(trials, key=lambda trial: (trial[1].trial, trial[1].recording))
    noisy = sorted(filter(math.isfinite, item.snrs)) or [math.inf]
    level = noisy[(len(noisy) - 1) // 2] if snr is None else options.snr_value(snr)
    return job, item._replace(maskers=(masker or item.maskers[0],), snrs=(level,))


def _setting(plan: Plan, **given: Any) -> Sweep:
    best = PRESETS[plan.model.preset].best_fit
    given["variant"] = implied_variant(plan.model.preset, given)
    chosen = {
        name: nearest_setting(best, name, stored) if given[name] is None else given[name]
        for name, stored in plan.sweep._asdict().items()
    }
    return Sweep(
        (options.number(chosen["threshold"], "threshold"),),
        (options.whole(chosen["min_area"], "min_area"),),
        (options.choice(chosen["variant"], "variant", options.VARIANTS),),
    )
