"""Print the test AUC of boosted stumps on the credit sets: python -m bench.boosting_auc"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from . import datasets
from .suites import boosting

SETS: dict[str, Callable[[], datasets.Data]] = {
    "Give Me Some Credit": boosting.all_of_give_me_some_credit,
    **{name: partial(datasets.classification, name) for name in ("Taiwan credit", "German credit", "bundled loans")},
}
MODELS: dict[str, Callable[[], Any]] = {
    "fastlin": boosting.ours,
    "scikit-learn's AdaBoost": lambda: make_pipeline(SimpleImputer(strategy="median"), boosting.scikit_learn()),
    "LightGBM's stumps": boosting.lightgbm,
    "the same at rate 0.5": partial(boosting.lightgbm, learning_rate=0.5),
}


def main() -> None:
    print(f"| test AUC, {boosting.ROUNDS} rounds | rows | {' | '.join(MODELS)} |\n|---|---:|{'---:|' * len(MODELS)}")
    for name, load in SETS.items():
        X, y = load()
        train, test = train_test_split(np.arange(len(y)), test_size=0.3, stratify=y, random_state=0)
        scores = (make().fit(X[train], y[train]).predict_proba(X[test])[:, 1] for make in MODELS.values())
        print(f"| {name} | {len(y):,} | {' | '.join(f'{roc_auc_score(y[test], s):.4f}' for s in scores)} |")


if __name__ == "__main__":
    main()
