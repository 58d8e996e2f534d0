"""The one error for bad input, and the one warning for notices."""

import warnings
from collections.abc import Callable, Iterable

# Takes problems. `refuse` stops at them; `check` collects them and goes on without their sources.
Report = Callable[[Iterable[str]], None]


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause.

    `problems` holds every problem that was found, where there were several.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        others = len(self.problems) - 1
        return self.problems[0] + (f" (and {others} more)" if others else "")


class Notice(UserWarning):
    """The work goes on, in a way that the user should know about."""


def notify(message: str) -> None:
    """Issue a `Notice`."""
    warnings.warn(message, Notice, stacklevel=2)


def refuse(problems: Iterable[str]) -> None:
    """Raise an `InputError` if there are any problems."""
    if found := list(problems):
        raise InputError(*found)
