"""Fit classifiers to real loans: logistic and hinge, proven optimal and checked against ECOS, and boosted stumps."""

import argparse
import timeit
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

import fastlin
from bank_model import preparation, show_bank_model, show_three_limits
from figures import save_figure
from loans import Split, bundled_loans, kaggle_splits


def prepared(split: Split) -> Split:
    steps = preparation().fit(split.X_train)
    return split._replace(X_train=steps.transform(split.X_train), X_test=steps.transform(split.X_test))


def fit_and_test(model: Any, split: Split) -> tuple[dict[str, str], float]:
    """Fit the model. Return how well it predicts, and the seconds that a fit takes."""
    X, y = split.X_train, split.y_train
    model.fit(X, y)  # the first fit ever also compiles the kernels
    seconds = float(np.median(timeit.repeat(lambda: model.fit(X, y), number=1, repeat=9)))
    train, test = fastlin.evaluate(model, X, y), fastlin.evaluate(model, split.X_test, split.y_test)
    figures = {
        "train error": f"{train['error_rate']:.3f}",
        "test error": f"{test['error_rate']:.3f}",
        "test false negative rate": f"{test['false_negative_rate']:.3f}",
        "test false positive rate": f"{test['false_positive_rate']:.3f}",
        "test AUC": f"{test['auc']:.3f}",
    }
    return figures, seconds


def describe(model: Any, split: Split) -> tuple[dict[str, str], bool]:
    """Fit a linear model. Return its figures, and whether it is proven and confirmed."""
    figures, seconds = fit_and_test(model, split)
    shares, result = fastlin.summary(model)["share"], model.result_
    report = fastlin.reference.check(model, split.X_train, split.y_train)
    figures |= {
        "largest weight share": f"{shares.max():.2f}",
        "  on feature": str(shares.idxmax())[:24],
        "objective": f"{result.objective:.9f}",
        "proven gap": f"{result.gap:.0e}",
        "status": result.status,
        "accesses": f"{result.accesses:.1f}",
        "reference solver": report.solver,
        "  its objective": f"{report.reference_objective:.9f}",
        "  it confirms ours": "yes" if report.ok else "NO",
        "  its time": f"{report.seconds * 1e3:.0f} ms",
        "fastlin's time": f"{seconds * 1e3:.2f} ms",
        "speed-up": f"{report.seconds / seconds:.0f}x",
    }
    return figures, report.ok and result.status == "optimal"


def show_boosting(split: Split) -> None:
    model = fastlin.AdaBoostClassifier(n_estimators=50, class_weight="balanced")
    figures, seconds = fit_and_test(model, split)
    figures |= {
        "balanced train error": f"{model.training_errors_[-1]:.3f}",
        "  its bound, the product of Z": f"{model.product_bounds_[-1]:.3f}",
        "fastlin's time": f"{seconds * 1e3:.2f} ms",
    }
    print(f"\nAdaBoost, {len(model.members_)} stumps, balanced class weights:\n{pd.Series(figures).to_string()}")
    card, feature = model.scorecard(), model.feature_names_in_[model.feature_importances_.argmax()]
    print(
        f"\nIts scorecard for the feature that counts most:\n{card[card['feature'] == feature].to_string(index=False)}"
    )


def draw_descents(split: Split, settings: dict[str, Any], left: Any, right: Any) -> None:
    models = {"Newton": fastlin.LogisticRegression(**settings)}
    models |= {name: fastlin.LogisticRegression(solver=name, **settings) for name in ("pgd", "fista", "frank-wolfe")}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the figure shows where each ends
        for model in models.values():
            model.fit(split.X_train, split.y_train)
    fastlin.plot.convergence(models, show="objective", ax=left).set_ylim(top=0.72)
    fastlin.plot.convergence(models, ax=right)


def draw_bank_model(model: Any, raw: Split, left: Any, right: Any) -> None:
    fastlin.plot.coefficients(model, top=15, ax=left)
    fastlin.plot.roc({"test rows": model}, raw.X_test, raw.y_test, ax=right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="Kaggle's cs-training.csv, plain or gzipped: run the credit task")
    path = parser.parse_args().path
    try:
        raw, split = (bundled_loans(), None) if path is None else kaggle_splits(path)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
    split = split or prepared(raw)
    print(
        f"{len(split.X_train):,} training and {len(split.X_test):,} test loans, {split.X_train.shape[1]} features.\n"
        "Positive class: default. Balanced class weights, no penalty, coefficients within Ball(1).\n"
        f"Calling every loan good has a test error of {split.y_test.mean():.3f}, and misses every default.\n",
        flush=True,
    )
    settings: dict[str, Any] = {"C": np.inf, "constraints": fastlin.Ball(1), "class_weight": "balanced"}
    models = {"logistic": fastlin.LogisticRegression(**settings), "hinge": fastlin.HingeClassifier(**settings)}
    outcomes = {name: describe(model, split) for name, model in models.items()}
    print(pd.DataFrame({name: figures for name, (figures, _) in outcomes.items()}).to_string())
    show_boosting(split)
    shipped = show_bank_model(raw)
    meets_limits = path is None or show_three_limits(split)
    save_figure("credit-descent", partial(draw_descents, split, settings), panels=2)
    save_figure("credit-bank-model", partial(draw_bank_model, shipped, raw), panels=2)
    if not (meets_limits and all(is_confirmed for _, is_confirmed in outcomes.values())):
        parser.exit(1, "A model was not confirmed, or missed a limit.\n")


if __name__ == "__main__":
    main()
