"""Commands that measure the glimpses of any speech and noise."""

from pathlib import Path
from typing import Annotated, Any

import typer

from glimpsejax_cli import options as opt
from glimpsejax_cli.printing import by_condition, print_json, print_table
from glimpsejax_cli.saving import stored


@opt.with_options(opt.GLIMPSES | opt.FRONT_END)
def glimpse(
    speech: opt.Speech,
    noise: Annotated[Path, typer.Argument(metavar="NOISE", help="At least as long as the speech.")],
    out: opt.MaybeOutFile = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
    **options: Any,
) -> None:
    """Find where speech stands above a noise.

    By default at an SNR of -6 dB, with T = 3 dB and N = 0. --snr=none keeps both files' levels.
    """
    import glimpsejax as gj

    if options.get("snr", "").lower() == "none":
        options["snr"] = None
    glimpses = stored(lambda: gj.glimpse(speech, noise, **options), out, overwrite)
    if as_json:
        print_json(glimpses)
    else:
        print_table(by_condition(glimpses.drop_dims(["frame", "channel"])), decimals=4)


COMMANDS = (glimpse,)
