"""A stripe's stars, coloured by the component that they belong to."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from .._common import Floats
from ..separation import Separation

_COLOURS = to_rgba_array(["0.62", "C3", "C0", "C2", "C1", "C4", "C9", "C6", "C5", "C8"])
_MOST_POINTS = 200_000
_MOST_PANELS = 10


def _mu_of(stripe: Separation, stars: Floats) -> Floats:
    longitude, latitude = np.radians(stars[:, :2].T)
    toward = (
        np.cos(latitude) * np.cos(longitude),
        np.cos(latitude) * np.sin(longitude),
        np.sin(latitude),
    )
    x, y, _ = stripe.parameters.frame.T @ np.array(toward)
    middle = np.mean(stripe.parameters.mu_range)
    return np.asarray((np.degrees(np.arctan2(y, x)) - middle + 180) % 360 - 180 + middle)


class _Wedge:
    """The stripe's plane, with the Sun at the origin and the middle of the stripe above it."""

    def __init__(self, mu_range: tuple[float, float], reach: float) -> None:
        self.first, self.last = mu_range[0], min(mu_range[1], mu_range[0] + 360)
        self.reach = reach

    def place(self, mu: ArrayLike, distance: ArrayLike) -> tuple[Floats, Floats]:
        angle = np.radians(np.subtract(mu, (self.first + self.last) / 2))
        return -np.sin(angle) * np.asarray(distance), np.cos(angle) * np.asarray(distance)

    def draw(self, axes: Axes) -> None:
        x, y = self.place(np.linspace(self.first, self.last, 100), self.reach)
        axes.plot([0, *x, 0], [0, *y, 0], "k", linewidth=0.8)
        axes.set_aspect("equal")
        axes.set_axis_off()

    def label(self, axes: Axes) -> None:
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values
        for mu in ticks(self.first, self.last):
            if self.first <= mu <= self.last:
                axes.plot(*self.place(mu, [self.reach, 1.015 * self.reach]), "k", linewidth=0.8)
                x, y = self.place(mu, 1.06 * self.reach)
                axes.text(float(x), float(y), f"{mu:g}°", ha="center", va="center")
        for distance in ticks(0, self.reach):
            if 0 < distance < self.reach:
                x, y = self.place(self.first, distance)
                axes.plot(x, y, "k.", markersize=3)
                axes.text(float(x), float(y), f"  {distance:g} kpc", va="top")


def stripe_figure(stripe: Separation, model: ArrayLike) -> Figure:
    """Each star goes to one component at random, by its probabilities under the model."""
    shares = np.nan_to_num(stripe.memberships(model))
    step = len(shares) // _MOST_POINTS + 1
    stars, shares = stripe.stars[::step], shares[::step]
    draws = np.random.default_rng(0).random((len(stars), 1))
    owner = (shares[:, :-1].cumsum(axis=1) < draws).sum(axis=1)
    wedge = _Wedge(stripe.parameters.mu_range, stars[:, 2].max())
    x, y = wedge.place(_mu_of(stripe, stars), stars[:, 2])
    colours = _COLOURS[np.where(owner == 0, 0, (owner - 1) % (len(_COLOURS) - 1) + 1)]
    size = float(np.clip(80_000 / len(stars), 0.7, 9))

    count = min(shares.shape[1], _MOST_PANELS)
    rows = -(-count // 2)
    figure = Figure(figsize=(13, max(5, 2 * rows)), layout="constrained")
    figure.suptitle(
        f"Stripe {stripe.parameters.stripe}: {len(stripe.stars):,} stars by μ and distance"
    )
    cells = figure.add_gridspec(rows, 3, width_ratios=(2.8, 1, 1))
    whole = figure.add_subplot(cells[:, 0])
    whole.scatter(x, y, size, colours, linewidths=0, rasterized=True)
    wedge.draw(whole)
    wedge.label(whole)
    for component in range(count):
        axes = figure.add_subplot(cells[component // 2, 1 + component % 2])
        own = owner == component
        axes.scatter(x[own], y[own], size / 2, colours[own], linewidths=0, rasterized=True)
        wedge.draw(axes)
        name = f"Stream {component}" if component else "Background"
        axes.set_title(f"{name}: {shares[:, component].mean():.1%}", fontsize="medium")
    return figure
