"""Running a study from start to finish, or from where it stopped."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import cache, partial
from itertools import islice
from typing import Any, Unpack

import xarray as xr
from rich.filesize import decimal

from glimpsejax.corpora import GivenCorpus
from glimpsejax.errors import notify
from glimpsejax.files.writing import output_path, protecting_inputs
from glimpsejax.options import PathName, takes_options
from glimpsejax.runtime.batching import background, batch_scale, default_device
from glimpsejax.runtime.progress import Progress
from glimpsejax.settings import RunOptions, default_preset, resolve, setting_count
from glimpsejax.study import cluster
from glimpsejax.study.claiming import claimed, store_files
from glimpsejax.study.folder import Folder
from glimpsejax.study.plan import Job, Plan, make_plan
from glimpsejax.study.results import assemble
from glimpsejax.study.stored import stored_preset
from glimpsejax.study.verdict import failure
from glimpsejax.study.worker import Worker

# For the time left: training on a recording takes about as long as decoding it this many times.
_TRAINING_COST = 4.0
_MOST_TRAINING_AT_ONCE = 4  # on an accelerator, which one would leave waiting between iterations


@takes_options
@protecting_inputs()
def run(
    corpus: GivenCorpus,
    out: PathName,
    *,
    overwrite: bool = False,
    progress: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
    **options: Unpack[RunOptions],
) -> xr.Dataset:
    """Train models on clean speech, test them in noise, and store everything under `out`.

    Running it again goes on from where it stopped. More SNRs, maskers or thresholds reuse the
    stored models.

    Args:
        corpus: a Grid folder, or a table with `file`, `speaker` and `transcript`.
        out: the study's folder.
        overwrite: whether to replace other results in `out`.
        progress: whether to show the disk needed and the time left, on stderr.
        workers: runs the jobs on a local Dask cluster of this many processes.
        scheduler: runs them on an existing cluster, given its address or a `Client`.

    Returns:
        The contents of `out/results.nc`: `correct` by speaker, masker, snr, threshold, min_area,
        variant, repeat, token and slot, and more. With `trials`, those of `out/trials.nc`.
    """
    preset = stored_preset(output_path(out)) or default_preset(corpus)
    plan = make_plan(corpus, *resolve(options, preset)).stored_in(output_path(out))
    folder = Folder(plan.folder, plan)

    @cache
    def unfinished() -> list[Job]:
        return [job for job in plan.jobs if not folder.has_finished(job)]

    with (
        cluster.connected(workers, scheduler) as client,
        claimed(folder, overwrite, lambda: disk_needed(plan, unfinished())),
    ):
        jobs = unfinished()
        untrained = {name: job for name, job in plan.models.items() if not folder.has_model(job)}

        def work(activity: str, job: Job) -> float:
            """In mixtures filtered or decoded."""
            if activity == "training":
                is_needed = plan.model_name(job) in untrained
                return is_needed * _TRAINING_COST * len(plan.training_set(job))
            return len(job.items) * _mixtures(plan, job) * (1 + math.prod(map(len, plan.sweep)))

        total = sum(work("training", job) for job in untrained.values())
        with Progress(progress, total + sum(work("testing", job) for job in jobs)) as shown:
            shown.say(_announcement(folder, jobs, client))

            def advance(activity: str, job: Job, share: float = 1.0) -> None:
                text = f"{activity} {job.speaker}, fold {job.fold}"
                shown.advance(text, share * work(activity, job))

            if client is None:
                _run_here(folder, jobs, advance)
            else:
                cluster.run_jobs(client, folder, jobs, advance)
        results = assemble(folder)
        store_files(folder.path, {folder.results_name: results})
    if verdict := failure(results):
        notify(verdict)
    results.encoding["source"] = str(folder.path / folder.results_name)
    return results


def _run_here(
    folder: Folder, jobs: Sequence[Job], advance: Callable[[str, Job, float], None]
) -> None:
    """Later models train while one is tested, so that no wait of either leaves a core idle."""
    worker, stopping = Worker(folder), threading.Event()
    firsts = {folder.plan.model_name(job): job for job in reversed(jobs)}
    waiting = [
        job
        for job in jobs
        if job is firsts[folder.plan.model_name(job)] and not folder.has_model(job)
    ]

    def train(job: Job) -> xr.Dataset:
        def advance_unless_stopped(share: float) -> None:
            if stopping.is_set():
                raise CancelledError
            advance("training", job, share)

        return worker.train(job, advance_unless_stopped)

    at_once = min(batch_scale(), _MOST_TRAINING_AT_ONCE)
    with background(at_once) as submit:
        try:
            started = (submit(train, job) for job in waiting)
            upcoming = deque(islice(started, at_once))
            for job in jobs:
                if job in waiting:
                    upcoming.extend(islice(started, 1))
                    worker.store_model(job, upcoming.popleft().result())
                worker.test(job, partial(advance, "testing", job))
        finally:
            stopping.set()


def _mixtures(plan: Plan, job: Job) -> int:
    """How many mixtures each of a job's tokens is heard in."""
    return len(job.items[0].maskers) * len(job.items[0].snrs) * int(plan.study.repeats)


def disk_needed(plan: Plan, jobs: Sequence[Job]) -> int:
    """About how many bytes some jobs will store."""
    channels, states = plan.material.front_end.channels, len(plan.grammar.states)
    settings, slots = math.prod(map(len, plan.sweep)), len(plan.grammar.slots)
    model_bytes = 8 * states * plan.capacity.components * channels * (1 + plan.model.deltas)
    total = float(model_bytes * len({plan.model_name(job) for job in jobs}))
    for job in jobs:
        mixtures, segments = _mixtures(plan, job), len(job.items[0].maskers) * plan.study.repeats
        bytes_a_frame = {
            "steps": 4 * channels * (1 + segments + mixtures),
            "masks": 0.05 * channels * mixtures * settings / len(plan.study.variant),
            "paths": 0.5 * mixtures * settings,
            "candidates": 0,
            "posteriors": 4 * channels * mixtures,
            "likelihoods": 4 * states * mixtures * settings,
        }
        # Chunks of 32 frames are half empty, on average, at a token's end.
        frames = int((plan.material.frames[[item.recording for item in job.items]] + 16).sum())
        total += frames * sum(bytes_a_frame[kind] for kind in plan.study.keep)
        bytes_a_word = (
            8
            + 16 * ("paths" in plan.study.keep)
            + 9 * plan.ranks * ("candidates" in plan.study.keep)
        )
        total += len(job.items) * mixtures * settings * slots * bytes_a_word
    return round(total)


def _announcement(folder: Folder, jobs: Sequence[Job], client: Any) -> str:
    plan = folder.plan
    device = default_device().device_kind if client is None else "a Dask cluster"
    talkers, done = len({job.speaker for job in plan.jobs}), len(plan.jobs) - len(jobs)
    return (
        f"{len(plan.design.items):,} tokens of {talkers} talker{'s' * (talkers > 1)} × "
        f"{_mixtures(plan, plan.jobs[0])} mixtures × {setting_count(*plan.sweep)} settings, "
        f"on {device}. "
        + (f"{done} of {len(plan.jobs)} jobs are already done. " if done else "")
        + f"This will use about {decimal(disk_needed(plan, jobs))} of disk in {folder.path}."
    )
