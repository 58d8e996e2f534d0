"""All of a corpus's problems at once."""

from typing import Any

from glimpsejax.audio import PathName
from glimpsejax.errors import InputError
from glimpsejax.settings import resolve
from glimpsejax.study.plan import make_plan


def check(corpus: PathName, *, preset: str = "barker2007", **options: Any) -> list[str]:
    """List every reason why `run` would refuse a corpus with these options; empty if none.

    Rows and files with a problem are set aside, so that the rest can still be checked.
    """
    settings, problems = resolve(preset, options), list[str]()
    try:
        make_plan(corpus, *settings, report=problems.extend)
    except InputError as error:
        problems.extend(error.problems)
    return list(dict.fromkeys(problems))
