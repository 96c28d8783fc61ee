"""Fit classifiers to real loans: logistic and hinge, proven optimal and checked against ECOS, and boosted stumps."""

import argparse
import timeit
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fastlin
from loans import Split, bundled_loans, credit_task


def prepared_loans() -> Split:
    """The bundled loans, with numbers imputed and standardised, and categories as dummies."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    dummies = OneHotEncoder(handle_unknown="infrequent_if_exist", min_frequency=20, sparse_output=False)
    preparation = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (dummies, make_column_selector(dtype_exclude="number")),
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    split = bundled_loans()
    train = preparation.fit_transform(split.X_train)
    return split._replace(X_train=train, X_test=preparation.transform(split.X_test))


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="Kaggle's cs-training.csv, plain or gzipped: run the credit task")
    path = parser.parse_args().path
    try:
        split = prepared_loans() if path is None else credit_task(path)
    except (OSError, ValueError) as error:
        parser.exit(2, f"{error}\n")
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
    if not all(is_confirmed for _, is_confirmed in outcomes.values()):
        parser.exit(1, "A model was not confirmed.\n")


if __name__ == "__main__":
    main()
