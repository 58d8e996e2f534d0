"""Commands that run a whole study, or work from a stored one."""

from pathlib import Path
from typing import Annotated, Any

import typer

from glimpsejax_cli import options as opt
from glimpsejax_cli.printing import print_fit, print_json, print_scores
from glimpsejax_cli.saving import stored


@opt.with_options(opt.STUDY | opt.MODEL)
def run(
    corpus: opt.Corpus,
    out: opt.OutFolder,
    preset: opt.Preset = "barker2007",
    overwrite: opt.Overwrite = False,
    **options: Any,
) -> None:
    """Train on clean speech, test in noise, and store everything.

    Options that are not given come from the preset. Running the same command again goes on from
    where it stopped.
    """
    import glimpsejax as gj

    print_scores(gj.run(corpus, out, preset=preset, overwrite=overwrite, progress=True, **options))


def stimuli(
    study: opt.Study,
    out: opt.OutFolder,
    corpus: Annotated[
        Path | None, opt.text("PATH", "Where the corpus now lies, if it has moved.")
    ] = None,
    overwrite: opt.Overwrite = False,
) -> None:
    """Write the mixtures that the model heard, for a listening test."""
    import glimpsejax as gj

    table = gj.stimuli(study, out, corpus=corpus, overwrite=overwrite)
    print(f"Wrote {len(table):,} WAV files and stimuli.csv in {out}")


@opt.with_options(
    {
        "metric": opt.value("NAME", "rms or mae. Default: that of the study's preset."),
        "snr_bin": opt.value("DB", "Round SNRs to this step, as an adaptive test needs."),
        "min_trials": opt.value("N", "Leave out conditions with fewer trials."),
        "seed": opt.value("N", "Decides the bootstrap."),
    }
)
def fit(
    study: opt.Study,
    listeners: Annotated[Path, typer.Option(metavar="TABLE", help="Trials, or mean scores.")],
    out: opt.MaybeOutFile = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
    **options: Any,
) -> None:
    """Find the T, N and variant that best match listeners."""
    import glimpsejax as gj
    import glimpsejax_analyses as ga

    fitted = stored(lambda: ga.fit(gj.load_results(study), listeners, **options), out, overwrite)
    if as_json:
        print_json(fitted, without=("threshold", "min_area", "variant", "condition"))
    else:
        print_fit(fitted)


COMMANDS = (run, stimuli, fit)
