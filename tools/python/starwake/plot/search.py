"""The evaluations of a fit or a sweep. Each function takes the contents of its result file."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .._common import Error, Floats

Result = Mapping[str, Any]

_FAILED = (-999, -9999999.9)
_SHORTFALL = "best − likelihood"


def _likelihoods(result: Result) -> Floats:
    """NaN for a failed evaluation."""
    values = np.array(result["evaluations"]["likelihood"], float)
    values[np.isin(values, _FAILED)] = np.nan
    if np.isnan(values).all():
        raise Error("no evaluation has succeeded")
    return values


def _kinds(result: Result) -> dict[str, NDArray[np.bool_]]:
    """Which evaluations belong to each stage; coarse ones are on a scale of their own."""
    columns = result["evaluations"]
    kinds = [
        f"{stage}, coarse" if coarse else stage
        for stage, coarse in zip(columns["stage"], columns["coarse"], strict=True)
    ]
    return {kind: np.array(kinds) == kind for kind in dict.fromkeys(kinds)}


def _shortfalls(result: Result) -> tuple[Floats, str]:
    """Positive, for a logarithmic axis, and that axis's label."""
    values = _likelihoods(result)
    if result["app"].endswith("nbody"):
        return -values, "− likelihood"
    shortfalls = np.nanmax(values) - values
    least = shortfalls[shortfalls > 0].min(initial=1)
    return np.maximum(shortfalls, least), _SHORTFALL


def _free(result: Result) -> list[int]:
    limits = result["parameters"]
    return [int(i) for i in np.flatnonzero(np.less(limits["lower"], limits["upper"]))]


def convergence_figure(result: Result) -> Figure:
    """Each evaluation in order with the best so far, and the correlations if there are any."""
    shortfalls, label = _shortfalls(result)
    free = _free(result)
    has_covariance = bool(result["best"].get("covariance")) and len(free) > 1
    figure = Figure(figsize=(12.5 if has_covariance else 8, 5), layout="constrained")
    ratios = (3, 2) if has_covariance else (1,)
    axes, *others = figure.subplots(1, len(ratios), squeeze=False, width_ratios=ratios).flat
    numbers = np.arange(1, len(shortfalls) + 1)
    for colour, (kind, own) in enumerate(_kinds(result).items()):
        axes.scatter(
            numbers[own], shortfalls[own], 7, f"C{colour}", alpha=0.6, linewidths=0, label=kind
        )
        if not kind.startswith(("errors", "refit")):
            axes.step(numbers[own], np.fmin.accumulate(shortfalls[own]), f"C{colour}", where="post")
    axes.set(
        yscale="log",
        xlabel="evaluation",
        ylabel=label,
        title=f"Best likelihood: {result['best']['likelihood']:.8g}",
    )
    axes.legend(frameon=False, markerscale=2)
    if has_covariance:
        covariance = np.array(result["best"]["covariance"], float)[np.ix_(free, free)]
        errors = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.nan))
        image = others[0].imshow(
            covariance / np.outer(errors, errors), "RdBu_r", vmin=-1, vmax=1, aspect="auto"
        )
        names = [result["parameters"]["names"][i] for i in free]
        others[0].set_xticks(
            range(len(free)), names, rotation=90, fontsize="small", parse_math=False
        )
        others[0].set_yticks(range(len(free)), names, fontsize="small", parse_math=False)
        others[0].set_title("Correlation")
        figure.colorbar(image)
    return figure


def scatter_figure(result: Result) -> Figure:
    """Every evaluation against each free parameter, with the best value and its error."""
    shortfalls, label = _shortfalls(result)
    tried = np.array(result["evaluations"]["parameters"], float)
    best, limits, free, kinds = result["best"], result["parameters"], _free(result), _kinds(result)
    columns = len(free) if len(free) <= 5 else int(np.ceil(np.sqrt(len(free) * 1.2)))
    rows = -(-len(free) // columns)
    figure = Figure(figsize=(2.7 * columns + 1, 2.3 * rows + 0.8), layout="constrained")
    panels = np.ravel(figure.subplots(rows, columns, sharey=True))
    for axes, i in zip(panels, free, strict=False):
        for colour, (kind, own) in enumerate(kinds.items()):
            axes.scatter(
                tried[own, i],
                shortfalls[own],
                5,
                f"C{colour}",
                alpha=0.5,
                linewidths=0,
                label=kind,
                rasterized=True,
            )
        name, value = limits["names"][i], best["parameters"][i]
        title = f"{name} = {value:.5g}"
        axes.axvline(value, color="black", linewidth=0.8)
        if error := best.get("errors") and best["errors"][i]:
            axes.axvspan(value - error, value + error, color="0.9", zorder=0)
            title += f" ± {error:.2g}"
        title += " (bound)" if name in best.get("at_bound", ()) else ""
        axes.set_title(title, fontsize="medium", parse_math=False)
        left, right = axes.get_xlim()
        axes.set(yscale="log", xlim=(max(left, limits["lower"][i]), min(right, limits["upper"][i])))
    for unused in panels[len(free) :]:
        unused.remove()
    figure.supylabel(label)
    figure.legend(
        *panels[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=6,
        frameon=False,
        markerscale=3,
    )
    return figure


def sweep_figure(result: Result) -> Figure:
    """The likelihood along one parameter, or as a map over two."""
    first, *second = result["axes"]
    shape = [len(axis["values"]) for axis in result["axes"]]
    values = np.full(shape, np.nan)
    done = _likelihoods(result)
    values.flat[: len(done)] = done
    figure = Figure(figsize=(7.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.set_xlabel(first["name"], parse_math=False)
    if not second:
        axes.plot(first["values"], values, ".-")
        axes.set_ylabel("likelihood")
        return figure
    shortfalls = np.nanmax(values) - values
    least = np.nanmin(shortfalls[shortfalls > 0], initial=1)
    mesh = axes.pcolormesh(
        first["values"],
        second[0]["values"],
        np.maximum(shortfalls, least).T,
        norm="log",
        cmap="viridis_r",
    )
    i, j = np.unravel_index(np.nanargmax(values), shape)
    axes.plot(first["values"][i], second[0]["values"][j], "k+", markersize=12)
    axes.set_ylabel(second[0]["name"], parse_math=False)
    figure.colorbar(mesh, label=_SHORTFALL)
    return figure
