"""A model's histogram against the data's, for each term of the likelihood."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure

from .._common import Floats
from ..nbody import SOLAR_MASSES_PER_UNIT, Histogram

Columns = Mapping[str, Any]

_PANELS = {
    "EMD": ("fraction", "share of the stars"),
    "Mass": ("fraction", "stellar mass ($M_\\odot$)"),
    "Beta": ("beta_dispersion", "β dispersion (°)"),
    "Vel": ("velocity_dispersion", "velocity dispersion (kpc/Gyr)"),
    "BetaAvg": ("beta", "mean β (°)"),
    "VelAvg": ("velocity", "mean velocity (kpc/Gyr)"),
    "Dist": ("distance", "mean distance (kpc)"),
    "PM_dec": ("pm_dec", "proper motion in Dec (mas/yr)"),
    "PM_ra": ("pm_ra", "proper motion in RA (mas/yr)"),
}
_MODEL_COLOUR = "#d1495b"


class _Series(NamedTuple):
    """NaN where nothing is measured."""

    value: Floats
    error: Floats


def _columns(histogram: Histogram | Columns) -> Columns:
    if not isinstance(histogram, Histogram):
        return histogram
    return {**vars(histogram), **histogram.columns}


def _series(columns: Columns, term: str, used: Any) -> _Series:
    name = _PANELS[term][0]
    value, error = np.array(columns[name], float), np.array(columns[name + "_error"], float)
    scale = 1.0
    if term == "EMD":
        scale = 1 / (value[used].sum() or 1)
    elif term == "Mass":
        scale = columns["n"] * columns["mass_per_particle"] * SOLAR_MASSES_PER_UNIT
    else:
        value[~(error > 0)] = np.nan
    return _Series(scale * value, np.where(error > 0, scale * error, np.nan))


def _residuals(model: _Series, data: _Series, used: Any) -> Floats:
    error = np.hypot(np.nan_to_num(model.error), data.error)
    return np.where(used, (model.value - data.value) / error, np.nan)


def _draw_line(
    cell: SubFigure, along: Floats, used: Any, label: str, model: _Series, data: _Series | None
) -> None:
    ratios = (3, 1) if data else (1,)
    axes, *below = cell.subplots(len(ratios), sharex=True, squeeze=False, height_ratios=ratios).flat
    width = along[1] - along[0] if len(along) > 1 else 1
    axes.bar(
        along, 2 * model.error, width, model.value - model.error, color=_MODEL_COLOUR, alpha=0.22
    )
    axes.hlines(model.value, along - width / 2, along + width / 2, _MODEL_COLOUR, label="model")
    axes.use_sticky_edges = False
    axes.set(ylabel=label, xlim=(along[0] - width, along[-1] + width))
    (axes, *below)[-1].set_xlabel("Λ (°)")
    if not data:
        return
    axes.errorbar(
        along[used], data.value[used], data.error[used], fmt="k.", linewidth=1, label="data"
    )
    for masked in along[~used]:
        axes.axvspan(masked - width / 2, masked + width / 2, color="0.92", linewidth=0, zorder=0)
    axes.legend(frameon=False, fontsize="small")
    residuals = _residuals(model, data, used)
    reach = 1.15 * max(3, np.abs(np.nan_to_num(residuals)).max())
    below[0].axhspan(-1, 1, color="0.88")
    below[0].bar(along, residuals, 0.6 * width, color=_MODEL_COLOUR)
    below[0].set(ylabel="residual (σ)", ylim=(-reach, reach))


def _draw_maps(
    cell: SubFigure,
    along: Floats,
    across: Floats,
    used: Any,
    label: str,
    model: _Series,
    data: _Series | None,
) -> None:
    maps = {"model": model.value}
    if data:
        maps |= {
            "data": np.where(used, data.value, np.nan),
            "residual": _residuals(model, data, used),
        }
    known = np.ma.masked_invalid(np.concatenate([model.value, maps.get("data", [])])).compressed()
    low, high = (known.min(), known.max()) if known.size else (0, 1)
    panels = np.ravel(cell.subplots(len(maps), sharex=True))
    for axes, (name, values) in zip(panels, maps.items(), strict=True):
        colours: dict[str, Any] = (
            dict(cmap="coolwarm", vmin=-4, vmax=4)
            if name == "residual"
            else dict(vmin=low, vmax=high)
        )
        mesh = axes.pcolormesh(along, across, values.reshape(len(along), len(across)).T, **colours)
        axes.set_ylabel(f"{name}: β (°)")
        if name == "model":
            cell.colorbar(mesh, ax=panels[:2], label=label)
        elif name == "residual":
            cell.colorbar(mesh, ax=axes, label="σ", aspect=10)
    panels[-1].set_xlabel("Λ (°)")


def bins_figure(
    model: Histogram | Columns,
    data: Histogram | Columns | None = None,
    terms: Mapping[str, float | None] | None = None,
) -> Figure:
    """A panel for each of `terms`; without them, for all that the model measures.

    A histogram may also be the `model` or `data` of a result file. A residual is the model less
    the data, over their joint error.
    """
    ours, theirs = _columns(model), _columns(data) if data else None
    used = np.array((theirs or ours)["used"], bool)
    along, across = np.unique(ours["lambda_centre"]), np.unique(ours["beta_centre"])
    shown = [
        term
        for term, (name, _) in _PANELS.items()
        if (term in terms if terms else term == "Mass" or np.max(ours.get(name + "_error", 0)) > 0)
    ]
    columns = 2 if len(shown) in (2, 4) else min(len(shown), 3)
    rows = -(-len(shown) // columns)
    figure = Figure(
        figsize=(4.6 * columns, (3.7 if len(across) == 1 else 4.6) * rows), layout="constrained"
    )
    for term, cell in zip(
        shown, figure.subfigures(rows, columns, squeeze=False).flat, strict=False
    ):
        score = (terms or {}).get(term)
        cell.suptitle(term if score is None else f"{term}: {score:.4g}".replace("-", "−"))
        pair = _series(ours, term, used), _series(theirs, term, used) if theirs else None
        if len(across) == 1:
            _draw_line(cell, along, used, _PANELS[term][1], *pair)
        else:
            _draw_maps(cell, along, across, used, _PANELS[term][1], *pair)
    return figure
