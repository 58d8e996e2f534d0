"""A study, checked and laid out as jobs, before any long work starts."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from glimpsejax.auditory.audibility import Hearing, parse_audiogram
from glimpsejax.corpora import Corpus, GivenCorpus, read_corpus
from glimpsejax.corpora.material import Material, survey
from glimpsejax.errors import InputError, Report, refuse
from glimpsejax.files import store
from glimpsejax.maskers.names import masker_names
from glimpsejax.options import LIMITS, Part
from glimpsejax.recogniser.choosing import allows_phones, suited_grammar
from glimpsejax.recogniser.decoder import Sweep
from glimpsejax.recogniser.expectation import Capacity
from glimpsejax.recogniser.grammar import Grammar
from glimpsejax.recogniser.phones.decoder import KINDS_WITHOUT_PHONES
from glimpsejax.recogniser.phones.grammar import PhoneGrammar
from glimpsejax.recogniser.pipeline import MOST_CANDIDATES
from glimpsejax.recogniser.training import capacity
from glimpsejax.runtime.draws import fingerprint
from glimpsejax.settings import INTERMEDIATES, PRESETS, ModelSettings, StudySettings, as_dict
from glimpsejax.study.description import Described
from glimpsejax.study.design import Design, Item, design_of
from glimpsejax.study.identity import ANSWERS_VERSION, Identity
from glimpsejax.study.noise import StudyNoise, masker_rates, prepare_noise
from glimpsejax.study.paths import relative_to_study
from glimpsejax.study.splits import Split, split_corpus, suited_split

POOLED = "all-talkers"


class Job(NamedTuple):
    """The unit of work, of resuming and of clusters: one talker's tokens in one fold."""

    speaker: str
    fold: int
    items: list[Item]

    @property
    def name(self) -> str:
        """The stem of the files that it writes."""
        return file_stem(self.speaker, self.fold)


def file_stem(speaker: str | None, fold: int) -> str:
    """A name that is safe and distinct on any file system. None is the pooled talkers."""
    if speaker is not None and not re.fullmatch(r"[a-z0-9_]{1,40}", speaker):
        speaker = f"{re.sub(r'[^A-Za-z0-9]+', '_', speaker)[:40]}-{fingerprint(speaker)[:8]}"
    return f"{speaker or POOLED}-fold{fold}"


@dataclass(frozen=True)
class Plan:
    """All that a job needs to know. It holds no corpus audio, so it can be sent to workers."""

    model: ModelSettings
    study: StudySettings
    material: Material
    grammar: Grammar
    split: Split
    noise: StudyNoise
    design: Design
    jobs: list[Job]
    capacity: Capacity
    folder: Path = Path()  # the study's, to which stored paths are relative

    @cached_property
    def models(self) -> dict[str, Job]:
        """Each model's name, and a job that uses it."""
        return {self.model_name(job): job for job in self.jobs}

    @property
    def sweep(self) -> Sweep:
        """The settings at which each mixture is decoded."""
        return Sweep.of(self.study)

    @property
    def ranks(self) -> int:
        """How many candidates are kept for each slot."""
        return min(MOST_CANDIDATES, self.grammar.most_candidates)

    @property
    def job_files(self) -> tuple[str, ...]:
        """The kinds of file that each job writes."""
        maskers = ("maskers",) if self.sweep.infers_glimpses and self.noise.maskers else ()
        return "answers", *maskers, *self.study.keep

    @property
    def hearing(self) -> Hearing | None:
        """What limits audibility, if anything does."""
        return Hearing.given(self.study.audiogram, self.study.level)

    def token_numbers(self, job: Job) -> list[int]:
        """The place of each of a job's items among its talker's tokens, or among the trials."""
        if self.design.trials is not None:
            return [item.trial for item in job.items]
        own = [
            x.recording for other in self.jobs if other.speaker == job.speaker for x in other.items
        ]
        places = {recording: place for place, recording in enumerate(sorted(own))}
        return [places[item.recording] for item in job.items]

    def stored_in(self, folder: Path) -> "Plan":
        """The same plan, for a study in this folder."""
        return replace(self, folder=folder.absolute())

    def model_name(self, job: Job) -> str:
        """The stem of the file of a job's model."""
        return file_stem(None if self.study.pooled else job.speaker, job.fold)

    def training_pool(self, job: Job) -> list[int]:
        """The recordings from which the models of all the job's folds are trained."""
        return self._pools[None if self.study.pooled else job.speaker]

    @cached_property
    def _pools(self) -> dict[str | None, list[int]]:
        pools = defaultdict(list)
        for index, one in enumerate(self.material.corpus.recordings):
            pools[None if self.study.pooled else one.speaker].append(index)
        return pools

    def training_set(self, job: Job) -> list[int]:
        """The recordings that train a job's model."""
        allowed = self.split.trains(job.fold)
        return [index for index in self.training_pool(job) if allowed[index]]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What every stored file carries."""
        path = self.material.corpus.path
        settings = as_dict(self.model, self.study) | {"corpus": str(path) if path else None}
        return relative_to_study(settings, self.folder.absolute())

    def stamp(self, dataset: xr.Dataset, kind: str) -> xr.Dataset:
        """Mark a Dataset as this study's."""
        front_end = asdict(self.material.front_end)
        origin = {"fingerprint": self.fingerprint, "identity": json.dumps(self.identity)}
        if kind in ("study", "results", "trials"):
            origin["folder"] = str(self.folder)  # finds the inputs if the study moves without them
        return store.stamp(dataset, kind, self.settings, **origin, **front_end)

    def model_fingerprint(self, job: Job) -> str:
        """Changes with anything that would change the job's model."""
        return fingerprint(
            ANSWERS_VERSION,
            self._model_basis,
            self.capacity,
            self._recordings_digest(self.training_set(job)),
        )

    @cached_property
    def _model_basis(self) -> dict[str, Any]:
        words = fingerprint(*self.grammar.identity)
        return self.model.having(Part.MODEL) | asdict(self.material.front_end) | {"lexicon": words}

    def _recordings_digest(self, indices: Sequence[int]) -> str:
        recordings, digests = self.material.corpus.recordings, self.material.digests
        chosen = [(recordings[index], digests[index]) for index in indices]
        return fingerprint([(x.speaker, x.file, x.words, x.split, digest) for x, digest in chosen])

    @cached_property
    def identity(self) -> Identity:
        """What a later run must keep `fixed`, and what it may extend, to lose no stored result."""
        settings, everything = self.settings, range(len(self.material.digests))
        fixed = {"recordings": self._recordings_digest(everything)} | self._model_basis
        fixed |= self.study.having(Part.MODEL) | self.study.having(Part.TEST)
        fixed["tokens in each fold"] = fingerprint(self.split.fold.tolist())
        fixed |= {"trials": self.design.digest, "answers version": ANSWERS_VERSION}
        if any(gains := [one.gain for one in self.material.corpus.recordings]):
            fixed["gains"] = fingerprint(gains)
        if isinstance(self.grammar, PhoneGrammar):
            asked = [(one.scored, one.choices) for one in self.material.corpus.recordings]
            fixed["keywords"] = fingerprint(asked)
        lists = {name: settings[name] for name in self.study.having(Part.CONDITIONS)}
        lists |= {
            "masker": list(self.noise.digests.items()),
            "repeats": [*range(self.study.repeats)],
        }
        return {"fixed": fixed, "extendable": lists}

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything that would change a job's files."""
        return fingerprint(self.identity)


def make_plan(
    corpus: GivenCorpus,
    model: ModelSettings,
    study: StudySettings,
    report: Report = refuse,
    described: Described | None = None,
) -> Plan:
    """Check everything that can be checked, the quickest first.

    The corpus's audio is not read if it has been `described`.
    """
    study = _completed(model, study)
    listing = read_corpus(
        corpus, model.speakers, one_length=not allows_phones(model), report=report
    )
    conditions = study.masker, study.snr, study.threshold, study.min_area, study.variant
    answers = math.prod(map(len, conditions[2 * study.is_by_trial :])) * study.repeats
    tested = len(listing.recordings) // (study.folds if study.split == "holdout" else 1)
    _require_answers(answers * tested * len(listing.slots))
    if described and described.lists(listing):
        material, own_maskers = described.material(listing, model.stereo), described.own_maskers()
    else:
        material, own_maskers = survey(listing, model, report, masker_rates(study, listing)), None
    material, grammar = suited_grammar(material, model, study.pooled, report)
    listing = material.corpus
    study = study.changed(split=study.split or suited_split(listing, study.pooled))
    if isinstance(grammar, PhoneGrammar):
        study = study.changed(keep=tuple(x for x in study.keep if x not in KINDS_WITHOUT_PHONES))
    split = split_corpus(material, grammar, study)
    design = design_of(listing, split, study)
    _require_answers(answers * len(design.items) * len(grammar.slots))
    jobs = _jobs(listing, split, design, study.pooled)
    size = _capacity(material, grammar, split, jobs, model, study.pooled, report)
    noise = prepare_noise(material, design, model, study, report, own_maskers)
    design = replace(design, items=noise.with_stored_snrs(material, design.items))
    jobs = _jobs(listing, split, design, study.pooled)  # again, now that every item has its SNR
    return Plan(model, study, material, grammar, split, noise, design, jobs, size)


def _completed(model: ModelSettings, study: StudySettings) -> StudySettings:
    """With the options that name files read, and the intermediates that the study can have."""
    if (study.rename or study.where) and not study.trials:
        raise InputError("rename and where serve only a table of trials; give it with --trials")
    keep = set(study.keep)
    if PRESETS[model.preset].reads_probabilities:
        keep.add("candidates")
    if not Sweep.of(study).infers_glimpses:
        keep.discard("posteriors")
        if study.masker_components:
            raise InputError("masker_components serves only the variant inferred")
    return study.changed(
        masker=masker_names(study.masker),
        audiogram=None if study.audiogram is None else parse_audiogram(study.audiogram),
        keep=tuple(kind for kind in INTERMEDIATES if kind in keep),
    )


def _jobs(corpus: Corpus, split: Split, design: Design, pooled: bool) -> list[Job]:
    """In an order that lets neighbours share their training speech or their model."""
    grouped = defaultdict(list)
    for item in design.items:
        grouped[corpus.recordings[item.recording].speaker, int(split.fold[item.recording])].append(
            item
        )
    speakers = {name: place for place, name in enumerate(corpus.speakers)}
    order = sorted(grouped, key=lambda key: (key[1] * pooled, speakers[key[0]], key[1]))
    return [Job(*key, grouped[key]) for key in order]


def _capacity(
    material: Material,
    grammar: Grammar,
    split: Split,
    jobs: list[Job],
    model: ModelSettings,
    pooled: bool,
    report: Report,
) -> Capacity:
    """One size for all the models, so that talkers are compared fairly."""
    corpus, sets = material.corpus, []
    for speaker, fold in dict.fromkeys((None if pooled else job.speaker, job.fold) for job in jobs):
        allowed = compress(enumerate(corpus.recordings), split.trains(fold))
        recordings = [n for n, one in allowed if speaker in (None, one.speaker)]
        name = corpus.name + ("" if pooled else f", talker {speaker}")
        if not recordings and not pooled:
            raise InputError(f"{name}: has nothing to train on; --pooled trains on the others")
        sets.append((name, recordings))
    return capacity(material, grammar, sets, model, report)


def _require_answers(answers: int) -> None:
    if answers > LIMITS.answers:
        raise InputError(
            f"the study would store {answers:,} words heard, and the limit is {LIMITS.answers:,}; "
            "divide it by talker or by setting"
        )
