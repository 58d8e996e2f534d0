"""Running jobs: train a model if it is not stored, then test it and store what it heard."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from glimpsejax.auditory.front_end import Pattern
from glimpsejax.files import store
from glimpsejax.recogniser.decoder import Decoder
from glimpsejax.recogniser.heard import ANSWERS, DIMS, KEPT
from glimpsejax.recogniser.masker_model import masker_models
from glimpsejax.recogniser.model import Recogniser, load_recogniser, state_coords
from glimpsejax.recogniser.phones.decoder import KeywordDecoder, keywords_of
from glimpsejax.recogniser.phones.grammar import PhoneGrammar
from glimpsejax.recogniser.training import train_model
from glimpsejax.runtime.batching import Padding, longest_first, ordered_map
from glimpsejax.study.folder import Folder
from glimpsejax.study.plan import Job
from glimpsejax.study.streaming import streamed

Advance = Callable[[float], None]
Arrays = dict[str, NDArray[Any]]
_JOB_DIMS = DIMS | {"masker_start": ("masker", "repeat")}
# The dimension that each variable of indices points along.
_INDEXED = {"word_index": "word", "candidate_index": "word", "path": "state"}
_ANSWER_NAMES = (*ANSWERS, "masker_start")


class Worker:
    """Runs jobs one after another, and holds on to what the next is likely to need."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.plan = folder, folder.plan
        # A trial has one masker and one SNR.
        self._along_token = ("masker", "snr") if self.plan.study.is_by_trial else ()
        self._patterns: dict[int, Pattern] = {}
        self._filtering = threading.Lock()
        self._recognisers: dict[str, Recogniser] = {}

    def train(self, job: Job, advance: Advance = lambda share: None) -> xr.Dataset:
        """The model that a job tests. It touches no netCDF, so it can run on any thread."""
        plan, pool = self.plan, self.plan.training_pool(job)
        indices = plan.training_set(job)
        with self._filtering:
            if pool[0] not in self._patterns:
                self._patterns.clear()
                self._patterns.update(zip(pool, plan.material.patterns(pool), strict=True))
            patterns = [self._patterns[index] for index in indices]
        model = train_model(
            plan.material, indices, patterns, plan.grammar, plan.capacity, plan.model, advance
        )
        return model.assign_attrs(fingerprint=plan.model_fingerprint(job))

    def store_model(self, job: Job, model: xr.Dataset) -> None:
        """Store a model from `train`."""
        store.save(model, self.folder.job_file("models", job), overwrite=True)

    def test(self, job: Job, advance: Advance = lambda share: None) -> None:
        """Present a job's items to its stored model, and store the answers and intermediates."""
        plan, material = self.plan, self.plan.material
        frames = material.frames[[item.recording for item in job.items]]
        mixtures = len(job.items[0].maskers) * len(job.items[0].snrs) * plan.study.repeats
        files = {kind: KEPT[kind] for kind in plan.study.keep}
        wanted = {*ANSWERS, *(name for names in files.values() for name in names)}
        model = self._recogniser(job)
        keywords = keywords_of(model, material, {item.recording for item in job.items})
        decoder = (KeywordDecoder if keywords else Decoder)(
            model,
            plan.sweep,
            wanted,
            Padding(material.frames, mixtures * math.prod(map(len, plan.sweep))),
            mixtures * len(plan.design.items),
            plan.hearing,
        )
        # Made now, and not by several threads at once.
        maskers = plan.noise.for_speaker(job.speaker)

        def hear(tokens: list[int]) -> list[Arrays]:
            presented = [plan.noise.present(material, job.items[token]) for token in tokens]
            heard = decoder.hear(
                [
                    one._replace(keywords=keywords.get(job.items[token].recording, ()))
                    for token, (one, _) in zip(tokens, presented, strict=True)
                ]
            )
            return [
                self._as_stored(one.arrays() | {"masker_start": starts})
                for one, (_, starts) in zip(heard, presented, strict=True)
            ]

        groups = longest_first(frames, decoder.group_size(mixtures, int(frames.max())))
        answers: dict[int, Arrays] = {}
        with ExitStack() as stack:
            writers = [
                stack.enter_context(
                    streamed(
                        self._labels(job, kind, names),
                        {name: self._dims(name) for name in names},
                        self.folder.job_file(kind, job),
                    )
                )
                for kind, names in files.items()
            ]
            for tokens, heard in zip(groups, ordered_map(hear, groups), strict=True):
                for token, arrays in zip(tokens, heard, strict=True):
                    answers[token] = {name: arrays[name] for name in _ANSWER_NAMES}
                    for write in writers:
                        write(token, arrays)
                advance(len(tokens) / len(job.items))
        if "maskers" in plan.job_files:
            stored = masker_models(
                {label: x.model for label, x in maskers.items() if x.model}, material.front_end
            )
            store.save(
                plan.stamp(stored, "maskers"), self.folder.job_file("maskers", job), overwrite=True
            )
        dataset = self._labels(job, "answers", _ANSWER_NAMES)
        for name in _ANSWER_NAMES:
            values = np.stack([answers[token][name] for token in range(len(job.items))])
            dataset[name] = ("token", *self._dims(name)), values
        store.save(
            plan.stamp(dataset, "answers"), self.folder.job_file("answers", job), overwrite=True
        )

    def _recogniser(self, job: Job) -> Recogniser:
        name = self.plan.model_name(job)
        if name not in self._recognisers:
            self._recognisers = {name: load_recogniser(self.folder.job_file("models", job))}
        return self._recognisers[name]

    def _dims(self, name: str) -> tuple[str, ...]:
        return tuple(dim for dim in _JOB_DIMS[name] if dim not in self._along_token)

    def _as_stored(self, arrays: Arrays) -> Arrays:
        return {
            name: values[
                tuple(0 if x in self._along_token else slice(None) for x in _JOB_DIMS[name])
            ]
            for name, values in arrays.items()
        }

    def _labels(self, job: Job, kind: str, names: tuple[str, ...]) -> xr.Dataset:
        """The coordinates of one of a job's files."""
        plan, material, items = self.plan, self.plan.material, job.items
        indices = [item.recording for item in items]
        frames = material.frames[indices]
        coords: dict[str, Any] = {
            "speaker": job.speaker,
            "fold": job.fold,
            "token": plan.token_numbers(job),
            "file": ("token", [material.corpus.recordings[index].file for index in indices]),
            "frames": ("token", frames),
            "cut_start": ("token", material.cuts[indices, 0] / material.front_end.sample_rate),
            "masker": list(items[0].maskers),
            "snr": list(items[0].snrs),
            "repeat": np.arange(plan.study.repeats),
            "word": plan.grammar.words,
            "rank": np.arange(plan.ranks),
        }
        if plan.study.is_by_trial:
            coords["masker"] = "token", [item.maskers[0] for item in items]
            coords["snr"] = "token", [item.snrs[0] for item in items]
        coords |= (
            plan.sweep.coords() | {"slot": list(plan.grammar.slots)} | state_coords(plan.grammar)
        )
        if isinstance(plan.grammar, PhoneGrammar):
            coords["zipf"] = plan.grammar.variables()["zipf"]
        labels = xr.Dataset(coords=coords | material.front_end.coords(int(frames.max())))
        used = {"token", *(dim for name in names for dim in self._dims(name))}
        used |= {_INDEXED[name] for name in names if name in _INDEXED}
        return plan.stamp(labels.drop_dims(set(labels.dims) - used), kind)
