import io

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastlin as fl
from fastlin import plot

from .helpers import noisy_classes

NAMES = ["$a_b$ and $\\oops$", "_hidden", "année", "50% #1"]
VALUES, Y = noisy_classes(300)
X = pd.DataFrame(VALUES, columns=NAMES)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


def drawn_text(ax):
    """The figure as SVG, in which plain text stays text."""
    with mpl.rc_context({"svg.fonttype": "none"}):
        np.ravel(ax)[0].figure.savefig(buffer := io.StringIO(), format="svg")
    return buffer.getvalue()


FIGURES = {
    "boundaries": lambda **ax: plot.boundaries({NAMES[1]: fl.HingeClassifier().fit(X, Y)}, X, Y, (NAMES[0], 2), **ax),
    "coefficients": lambda **ax: plot.coefficients(make_pipeline(StandardScaler(), fl.Ridge()).fit(X, Y), **ax),
    "path": lambda **ax: plot.path(*fl.lasso_path(X, Y)[:2], NAMES, **ax),
    "roc": lambda **ax: plot.roc(dict.fromkeys(NAMES, fl.LogisticRegression().fit(X, Y)), X, Y, **ax),
    "convergence": lambda **ax: plot.convergence(dict.fromkeys(NAMES, fl.HingeClassifier().fit(X, Y)), **ax),
}


@pytest.mark.parametrize("figure", FIGURES)
def test_names_are_drawn_as_typed_on_the_given_axes(figure):
    ax = plt.subplots()[1]
    assert FIGURES[figure](ax=ax) is ax
    assert all([ax.get_xlabel(), ax.get_ylabel()])
    assert all(f">{name}" in drawn_text(ax) for name in NAMES[:3])


def test_boundaries_and_margins_lie_where_the_model_says():
    model = fl.HingeClassifier().fit(X[NAMES[:2]], Y)
    points, *lines = plot.boundaries([model], X, Y).collections
    scores = [model.decision_function(pd.DataFrame(line.get_paths()[0].vertices, columns=NAMES[:2])) for line in lines]
    np.testing.assert_allclose([(s.min(), s.max()) for s in scores], [(-1, -1), (0, 0), (1, 1)], atol=1e-9)
    is_red = np.array([to_hex(colour) == "#d62728" for colour in points.get_facecolors()])
    assert sorted(points.get_offsets()[is_red, 0]) == sorted(VALUES[Y == 1, 0])


def test_many_skewed_rows_are_sampled_and_framed():
    rng = np.random.default_rng(0)
    values = rng.lognormal(0, 2, (150_000, 2))
    values[:9] = np.nan
    ax = plot.boundaries(None, values, rng.random(150_000) < 0.05)
    assert len(ax.collections[0].get_offsets()) == 4000
    assert ax.get_xlim()[1] < np.nanpercentile(values, 99)


def test_a_grid_of_pairs():
    grid = plot.pairs([fl.LogisticRegression().fit(X, Y), fl.AdaBoostClassifier().fit(X, Y)], X, Y)
    assert [ax.get_xlabel() for ax in grid[-1]] == NAMES[:3]
    assert [ax.get_ylabel() for ax in grid[:, 0]] == NAMES[1:]
    assert "AdaBoostClassifier" in drawn_text(grid)
    with pytest.raises(ValueError, match="3 to 10"):
        plot.pairs(None, np.zeros((300, 50)), Y)


def test_curves_hold_the_models_own_figures():
    boosted, lasso, ridge = fl.AdaBoostClassifier().fit(X, Y), fl.LassoCV().fit(X, Y), fl.RidgeCV().fit(X, Y)
    expected = [boosted.exponential_bounds_, boosted.product_bounds_, boosted.training_errors_]
    np.testing.assert_array_equal([line.get_ydata() for line in plot.boosting(boosted).lines], expected)
    np.testing.assert_array_equal(plot.cv_curve(lasso).lines[0].get_ydata(), lasso.mse_path_.mean(axis=1))
    np.testing.assert_array_equal(plot.cv_curve(ridge).lines[0].get_ydata(), ridge.cv_scores_)
    ax, card = plot.scorecard(boosted, NAMES[0]), boosted.scorecard()
    np.testing.assert_array_equal(ax.patches[0].get_data().values, card[card["feature"] == NAMES[0]]["points"][:-1])
    assert f">{NAMES[0]}" in drawn_text(ax)
    with pytest.raises(TypeError, match="needs an AdaBoostClassifier"):
        plot.boosting(lasso)


def test_collisions_follow_the_theory():
    words = np.random.default_rng(0).integers(2**62, size=(500, 1), dtype=np.uint64).repeat(2, axis=0)
    theory, seen, _ = plot.collisions(words, 62, [6, 8, 10]).lines
    np.testing.assert_allclose(seen.get_ydata(), theory.get_ydata(), rtol=0.1)
