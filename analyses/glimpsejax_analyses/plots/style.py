"""The one style of all figures. It changes none of matplotlib's global settings."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from glimpsejax.audio import PathName
from glimpsejax.store import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart; markers differ as well.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>PXh*"


def series(index: int) -> dict[str, str]:
    """The colour and marker of a figure's nth line."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.0)) -> Axes:
    """The given axes or new ones, styled."""
    ax = ax or Figure(size, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(text: object) -> str:
    """A user's label, which matplotlib must not take for mathematics."""
    return str(text).replace("$", r"\$")


def save_figure(ax: Axes, path: PathName) -> None:
    """Write the figure that holds `ax`, in the format of the path's ending."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    with replacing(path) as partial:
        figure.savefig(partial, format=Path(path).suffix[1:].lower() or "png", dpi=150)
