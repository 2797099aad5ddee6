"""Matplotlib figures of results. `starwake-plot` draws all that a result file allows."""

from .bins import bins_figure
from .search import convergence_figure, scatter_figure, sweep_figure
from .stream import stream_animation, stream_figure
from .stripe import stripe_figure

__all__ = [
    "bins_figure",
    "convergence_figure",
    "scatter_figure",
    "stream_animation",
    "stream_figure",
    "stripe_figure",
    "sweep_figure",
]
