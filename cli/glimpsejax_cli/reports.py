"""Commands that end in figures."""

from typing import Any

from glimpsejax_cli import options as opt
from glimpsejax_cli.printing import print_scores


@opt.with_options(opt.STUDY)
def demo(
    out: opt.OutFolder,
    preset: opt.Preset = "barker2007",
    overwrite: opt.Overwrite = False,
    **options: Any,
) -> None:
    """Run a study on synthetic speech, with no download."""
    import glimpsejax as gj
    from glimpsejax_analyses import keyword_scores, plots

    results = gj.demo(out, preset=preset, overwrite=overwrite, progress=True, **options)
    print_scores(results)
    plots.save_figure(
        plots.plot_scores(keyword_scores(results, ("speaker", "masker", "snr"))), out / "scores.png"
    )
    print(f"Wrote {out / 'scores.png'}")


COMMANDS = (demo,)
