"""The small-sample example, run as a user runs it."""

import re

import numpy as np

import small_sample
from bench.datasets import kaggle_path

from .test_examples import run_example


def rows(output, label):
    return [np.array(line.split(), dtype=float) for line in re.findall(rf"^{label}\s+(.*)$", output, re.MULTILINE)]


def test_each_model_wins_on_its_own_objective(tmp_path):
    output = run_example("small_sample.py", folder=tmp_path)
    counts, sizes = rows(output, "margin violations"), rows(output, "their total size")
    assert len(counts) == len(sizes) == 4
    assert all((count[::2] <= count[1::2]).all() and count[-2] < count[-1] for count in counts)
    assert all((size[::2] >= size[1::2]).all() for size in sizes)
    np.testing.assert_array_equal(rows(output, "proven optimal"), np.ones((2, 4)))
    assert [len(rows(output, f"share of {name}")) for name in ("Seniority", "Records")] == [2, 1]


def test_the_kaggle_file_gives_its_own_features():
    split, pair = small_sample.scaled_loans(kaggle_path())
    figures = small_sample.compare(split, pair, 1 / 200, seed=0)
    assert split.X_train.shape[1] == 7
    assert figures.loc["share of RevolvingUtilizationOfUnsecuredLines"].min() > 0.5
