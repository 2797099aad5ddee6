"""Draws every picture that a result file allows, and prints their paths."""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure

from .._common import Error
from ..nbody import View, read_bodies
from ..separation import Separation
from .bins import bins_figure
from .search import convergence_figure, scatter_figure, sweep_figure
from .stream import stream_animation, stream_figure
from .stripe import stripe_figure

Picture = Figure | FuncAnimation

_MOST_FRAMES = 150


class _ResultFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.result: dict[str, Any] = json.loads(path.read_bytes())
        if self.result["format_version"] != 1:
            raise Error("a later version of Starwake wrote it")

    def pictures(self) -> Iterator[tuple[str, Callable[[], Picture]]]:
        result, files = self.result, self.result.get("files", {})
        if "axes" in result:
            yield "sweep", lambda: sweep_figure(result)
        elif "evaluations" in result:
            yield "convergence", lambda: convergence_figure(result)
            yield "scatter", lambda: scatter_figure(result)
        if "model" in result:
            yield (
                "bins",
                lambda: bins_figure(result["model"], result.get("data"), result.get("terms")),
            )
        if "stars" in files:
            yield "stripe", self._stripe
        if "bodies" in files:
            yield "stream", self._stream
        elif result["app"] == "nbody":
            _say("for a picture of the stream, give starwake-nbody -o FILE")
        if "snapshot_folder" in files:
            yield "animation", self._animation

    def _file(self, name: str) -> Path:
        return self.path.parent / str(self.result["files"][name])

    def _view(self) -> View:
        view = self.result["view"]
        return View(sun_distance=view["sun_distance"], frame=view["frame"])

    def _stripe(self) -> Figure:
        result = self.result
        best = result.get("best") or max(result["work_units"], key=lambda unit: unit["likelihood"])
        stripe = Separation(
            self._file("parameters"),
            self._file("stars"),
            arguments=best["parameters"],
            modfit=result["modfit"],
            power_law=result["power_law"],
            backend="cpu",
        )
        # The direct method agrees to twelve digits.
        if abs(stripe.likelihood(best["parameters"]) - best["likelihood"]) > 1e-9:
            raise Error("its parameter file or its stars have changed since it was written")
        return stripe_figure(stripe, best["parameters"])

    def _stream(self) -> Figure:
        view = self.result["view"]
        grid = (view["lambda"], view["beta"]) if "lambda" in view else None
        return stream_figure(read_bodies(self._file("bodies")), self._view(), grid)

    def _animation(self) -> FuncAnimation:
        period = self.result["snapshot_period"]
        steps = range(period - 1, self.result["steps"], period)
        if not steps:
            raise Error("the run ended before its first snapshot; lower OutputFreq")
        steps = steps[:: (len(steps) - 1) // _MOST_FRAMES + 1]
        return stream_animation(
            [step * self.result["timestep"] for step in steps],
            lambda frame: read_bodies(self._file("snapshot_folder") / str(steps[frame])),
            self._view(),
        )


def _say(message: str) -> None:
    print(f"starwake-plot: {message}", file=sys.stderr)


def _save(picture: Picture, path: Path, dpi: int) -> None:
    part = path.with_suffix(".part" + path.suffix)
    try:
        if isinstance(picture, Figure):
            picture.savefig(part, dpi=dpi)
        else:
            picture.save(part, writer="pillow")
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def _draw(options: argparse.Namespace) -> bool:
    """True if all went well. One picture's missing input does not keep the others back."""
    pictures = [
        (name, make)
        for name, make in _ResultFile(options.result).pictures()
        if not options.only or name in options.only
    ]
    if not pictures:
        raise Error("it has nothing to draw" + (" by that name" if options.only else ""))
    folder = options.output or options.result.parent
    folder.mkdir(parents=True, exist_ok=True)
    is_whole = True
    for name, make in pictures:
        path = (
            folder
            / f"{options.result.stem}-{name}.{'gif' if name == 'animation' else options.format}"
        )
        try:
            _save(make(), path, options.dpi)
            print(path)
        except Error as error:
            _say(f"error: {options.result}: no {name} picture: {error}")
            is_whole = False
    return is_whole


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "starwake-plot", description=__doc__, epilog="Example: starwake-plot result.json"
    )
    parser.add_argument("result", type=Path, help="the --result file of an app, a fit or a sweep")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="default the result's")
    parser.add_argument("--format", choices=("png", "pdf", "svg"), default="png")
    parser.add_argument("--dpi", type=int, default=110, help="dots an inch; default 110")
    parser.add_argument(
        "--only",
        action="append",
        choices=("stream", "bins", "animation", "stripe", "convergence", "scatter", "sweep"),
        help="may be repeated",
    )
    options = parser.parse_args(words)
    if not 10 <= options.dpi <= 1200:
        parser.error("--dpi must be from 10 to 1200")
    try:
        return 0 if _draw(options) else 1
    except (Error, OSError) as error:
        _say(f"error: {options.result}: {error}")
    except (LookupError, TypeError, ValueError) as error:
        _say(f"error: {options.result}: it is not a whole result file ({error!r})")
    return 1
