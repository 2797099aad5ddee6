import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import starwake
from conftest import edit, result_of
from PIL import Image
from starwake import plot
from starwake.plot.command import main


def drawn(capsys, result="r.json"):
    assert main([result, "--dpi", "30"]) == 0
    return [Path(line).name for line in capsys.readouterr().out.splitlines()]


def test_a_run_can_be_drawn_after_its_folder_has_moved(capsys):
    edit("stream.lua", "theta = 1,", "theta = 1, MultiOutput = true, OutputFreq = 15,")
    result_of("starwake-nbody -f stream.lua -h data.hist -o b.out 0.05 0.3 12 400")
    Path("moved").mkdir()
    for name in "r.json", "b.out", "14", "29", "44":
        shutil.move(name, "moved")
    assert drawn(capsys, "moved/r.json") == ["r-bins.png", "r-stream.png", "r-animation.gif"]
    assert Image.open("moved/r-animation.gif").n_frames == 3


def test_a_stripe_is_drawn_only_from_the_files_that_were_scored(capsys):
    result_of("starwake-separation -a stripe.lua -s stars.txt.gz -f")
    assert drawn(capsys) == ["r-stripe.png"]
    edit("stripe.lua", "mu_max = 419", "mu_max = 418")
    assert main(["r.json"]) == 1
    assert "have changed since" in capsys.readouterr().err


def test_a_fit_and_a_sweep_are_drawn(capsys):
    run = "nbody -f stream.lua -h data.hist --bounds 0.01,0.2:0.4,8:16,200"
    result_of(f"starwake fit {run} --max-evaluations 12")
    assert drawn(capsys) == ["r-convergence.png", "r-scatter.png", "r-bins.png"]
    result = result_of(f"starwake sweep {run} --steps 3,2")
    assert drawn(capsys) == ["r-sweep.png", "r-bins.png"]
    best = plot.sweep_figure(result).axes[0].lines[0].get_xydata()[0]
    assert list(best) == result["best"]["parameters"][1:3]


def test_residuals_add_up_to_the_likelihoods_term():
    run = starwake.Nbody("stream.lua", "data.hist").run([1, 0.3, 12, 1000], reseed=5)
    data = starwake.read_histogram("data.hist")
    figure = plot.bins_figure(run.histogram, data, {"Dist": run.terms["Dist"]})
    residuals = np.array([bar.get_height() for bar in figure.axes[1].containers[0]])
    only_in_data = (data["distance_error"] > 0) & (run.histogram["distance_error"] <= 0)
    chi_squared = np.nansum(residuals**2) + 25 * only_in_data.sum()
    assert np.isfinite(residuals).sum() > 2 and -chi_squared / 2 == pytest.approx(run.terms["Dist"])


def test_a_stripes_stars_fill_its_wedge_and_follow_their_probabilities():
    stripe = starwake.Separation("stripe.lua", "stars.txt.gz", modfit=True)
    figure = plot.stripe_figure(stripe, stripe.parameters.values)
    x, y = figure.axes[0].collections[0].get_offsets().T
    mu = 364.5 - np.degrees(np.arctan2(x, y))
    assert (mu.min(), mu.max()) == pytest.approx((310, 419), abs=0.1)
    counts = [len(axes.collections[0].get_offsets()) for axes in figure.axes[1:]]
    expected = stripe.memberships(stripe.parameters.values).sum(axis=0)
    assert np.all(abs(counts - expected) < 3 * np.sqrt(expected))


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"format_version": 2}', json.dumps({"format_version": 1, "model": 1, "app": ""})],
)
def test_another_file_is_refused(capsys, text):
    Path("r.json").write_text(text)
    assert main(["r.json"]) == 1
    assert "starwake-plot: error: r.json: " in capsys.readouterr().err
