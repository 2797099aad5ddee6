"""A stream on the sky and in the Galaxy."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import style
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle

from .._common import Floats
from ..nbody import Bodies, View

Interval = Sequence[float]

_MOST_POINTS = 50_000
_DISC_SIZE = (30, 30, 1.5)  # kpc along x, y and z; only a guide for the eye


def _thinned(bodies: Bodies) -> Bodies:
    keep = slice(None, None, len(bodies) // _MOST_POINTS + 1)
    return Bodies(
        bodies.position[keep],
        bodies.velocity[keep],
        bodies.mass[keep],
        bodies.id[keep],
        bodies.dark[keep],
    )


def _draw(
    axes: Axes, x: Floats, y: Floats, bodies: Bodies, shade: Floats | None
) -> tuple[PathCollection, PathCollection]:
    """Draws the dark bodies, then the stars, which `shade` colours."""
    dark = bodies.dark
    size = float(np.clip(12_000 / len(bodies), 0.6, 12))
    return (
        axes.scatter(x[dark], y[dark], size, "#5878b8", alpha=0.45, linewidths=0, rasterized=True),
        axes.scatter(
            x[~dark],
            y[~dark],
            size,
            "#ffd68a" if shade is None else shade[~dark],
            cmap=None if shade is None else "autumn_r",
            linewidths=0,
            rasterized=True,
        ),
    )


def _draw_galaxy(axes: Axes, up: int, view: View, places: Floats) -> None:
    """The frame holds the disc and all but the farthest of `places`."""
    axes.add_patch(Ellipse((0, 0), _DISC_SIZE[0], _DISC_SIZE[up], color="0.22", zorder=0))
    axes.plot(0, 0, "+", color="white")
    axes.plot(-view.sun_distance, 0, marker=r"$\odot$", color="white", markeredgewidth=0.3)
    low, high = np.percentile(places[:, [0, up]], [1, 99], axis=0)
    low, high = np.minimum(low, -_DISC_SIZE[0] / 2), np.maximum(high, _DISC_SIZE[0] / 2)
    (x, y), reach = (low + high) / 2, 0.58 * max(high - low)
    axes.set(
        xlim=(x - reach, x + reach),
        ylim=(y - reach, y + reach),
        aspect="equal",
        xlabel="x (kpc)",
        ylabel=f"{'xyz'[up]} (kpc)",
    )


def _centre_for(angles: Floats) -> int:
    """The multiple of 30 degrees to centre a map on, so that its edge cuts the fewest points."""
    centres = np.array(sorted(range(-150, 181, 30), key=abs))
    crowding = np.maximum(-np.cos(np.radians(angles[:, np.newaxis] - centres)), 0) ** 8
    return int(centres[crowding.sum(axis=0).round().argmin()])


def stream_figure(
    bodies: Bodies, view: View | None = None, grid: tuple[Interval, Interval] | None = None
) -> Figure:
    """Stars by distance, over dark matter in blue. `grid` has the limits of Lambda and beta."""
    view = view or View()
    bodies = _thinned(bodies)
    seen = bodies.observe(view)
    centre, middle = _centre_for(seen.l), _centre_for(seen.lambda_)
    if grid:
        middle += 360 * round((np.mean(grid[0]) - middle) / 360)
    along = (seen.lambda_ - middle + 180) % 360 - 180 + middle
    with style.context("dark_background"):
        figure = Figure(figsize=(13, 7), layout="constrained")
        top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=(2, 1))[:, 0]
        sky = top.add_subplot(1, 5, (1, 3), projection="mollweide")
        longitude = -np.radians((seen.l - centre + 180) % 360 - 180)
        layers = [_draw(sky, longitude, np.radians(seen.b), bodies, seen.distance)]
        ticks = np.arange(-120, 121, 60)
        sky.set_xticks(
            np.radians(ticks), [f"{(centre - tick) % 360}°" for tick in ticks], color="0.7"
        )
        sky.set_yticks(np.radians([-60, -30, 0, 30, 60]))
        sky.grid(color="0.25", linewidth=0.5)
        sky.set(title="On the sky (Galactic l, b)", axisbelow=True)

        galaxy = top.add_subplot(1, 5, (4, 5))
        _draw_galaxy(galaxy, 2, view, bodies.position)
        galaxy.set_title("In the Galaxy")
        above, strip = bottom.subplots(1, 2, width_ratios=(1, 4))
        _draw_galaxy(above, 1, view, bodies.position)
        for axes, up in ((galaxy, 2), (above, 1)):
            layers.append(
                _draw(axes, bodies.position[:, 0], bodies.position[:, up], bodies, seen.distance)
            )

        layers.append(_draw(strip, along, seen.beta, bodies, seen.distance))
        angles = ", ".join(f"{angle:g}°" for angle in view.frame)
        strip.set(xlabel=f"Λ (°), for φ, θ, ψ = {angles}", ylabel="β (°)")
        if grid:
            (left, right), (south, north) = grid
            strip.add_patch(
                Rectangle(
                    (left, south),
                    right - left,
                    north - south,
                    fill=False,
                    color="0.6",
                    linestyle="--",
                )
            )
        low, high = np.percentile([along, seen.beta], [0.5, 99.5], axis=1)
        if grid:
            low, high = np.minimum(low, np.min(grid, 1)), np.maximum(high, np.max(grid, 1))
        margin = 0.05 * (high - low) + 1
        along_limits, across_limits = zip(low - margin, high + margin, strict=True)
        strip.set(xlim=along_limits, ylim=across_limits)
        if not bodies.dark.all():
            near, far = np.percentile(seen.distance[~bodies.dark], [1, 99])
            for _, stars in layers:
                stars.set_clim(near, far)
            bottom.colorbar(layers[0][1], ax=strip, pad=0.01, label="stars' distance (kpc)")
    return figure


def stream_animation(
    times: Sequence[float], bodies_at: Callable[[int], Bodies], view: View | None = None
) -> FuncAnimation:
    """A frame for each time, in Gyr. `bodies_at` gets a frame's number."""
    frames = [_thinned(bodies_at(frame)) for frame in range(len(times))]
    places = np.concatenate([bodies.position[:: len(bodies) // 1000 + 1] for bodies in frames])
    with style.context("dark_background"):
        figure = Figure(figsize=(9, 4.6), dpi=80)
        figure.subplots_adjust(0.08, 0.11, 0.98, 0.92, wspace=0.22)
        title = figure.suptitle("")
        panels = []
        for axes, up in zip(figure.subplots(1, 2), (1, 2), strict=True):
            _draw_galaxy(axes, up, view or View(), places)
            x = frames[0].position[:, 0]
            panels.append((up, *_draw(axes, x, x, frames[0], None)))

    def show(frame: int) -> list[Artist]:
        bodies = frames[frame]
        title.set_text(f"{times[frame]:.2f} Gyr")
        for up, dark, stars in panels:
            dark.set_offsets(bodies.position[bodies.dark][:, [0, up]])
            stars.set_offsets(bodies.position[~bodies.dark][:, [0, up]])
        return []

    return FuncAnimation(figure, show, frames=len(frames), interval=80)
