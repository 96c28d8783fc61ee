"""Ridge and the elastic net, with and without a search for the penalty."""

from functools import partial
from typing import Any

import celer
import numpy as np
from sklearn import linear_model

import fastlin

from ..cells import Data, Entry, Peer, noisy_targets
from ..peers import LINEAR_PREDICTORS, fitting, is_dense, where

_ALPHA = 0.02


def _ridge_objective(data: Data, model: Any) -> float:
    """At the alpha that the model chose. scikit-learn's Bayesian model gives it as a ratio of precisions."""
    alpha = model.lambda_ / model.alpha_ if hasattr(model, "lambda_") else getattr(model, "alpha_", None) or model.alpha
    return np.sum((data.y - data.scores(model)) ** 2) + alpha * np.sum(model.coef_.astype(float) ** 2)


def _net_objective(data: Data, model: Any) -> float:
    alpha, mix, w = getattr(model, "alpha_", _ALPHA), getattr(model, "l1_ratio", 1.0), model.coef_.astype(float)
    return np.mean((data.y - data.scores(model)) ** 2) / 2 + alpha * (mix * np.abs(w).sum() + (1 - mix) * w @ w / 2)


def _entry(name: str, objective: Any, peers: dict[str, Peer], **settings: Any) -> Entry:
    return Entry(lambda _: getattr(fastlin, name)(**settings), noisy_targets, objective, peers, LINEAR_PREDICTORS)


def _net(name: str) -> Entry:
    scikit = partial(getattr(linear_model, name), alpha=_ALPHA, max_iter=100_000)
    peers = {
        "scikit-learn": fitting(scikit),
        "scikit-learn, Gram": where(is_dense, fitting(partial(scikit, precompute=True))),
        "celer": fitting(partial(getattr(celer, name), alpha=_ALPHA, **({} if name == "Lasso" else {"l1_ratio": 0.5}))),
    }
    return _entry(name, _net_objective, peers, alpha=_ALPHA)


def _search(name: str) -> Entry:
    """The peer is at its defaults, and its choice of penalty is not judged."""
    peer = fitting(getattr(linear_model, name), ())
    return _entry(name, None, {"scikit-learn": peer})


_RIDGE = {
    "scikit-learn": fitting(linear_model.Ridge),
    "scikit-learn, CG": fitting(partial(linear_model.Ridge, solver="sparse_cg")),
}
_BAYESIAN = {"scikit-learn": lambda data: [lambda: linear_model.BayesianRidge().fit(_dense(data), data.y)]}


def _dense(data: Data) -> Any:
    return data.X if is_dense(data) else data.X.toarray()


ENTRIES = {
    "Ridge": _entry("Ridge", _ridge_objective, _RIDGE),
    "RidgeCV": _search("RidgeCV"),
    "BayesianRidge": _entry("BayesianRidge", None, _BAYESIAN),
    **{name: _net(name) for name in ("Lasso", "ElasticNet")},
    **{name: _search(name) for name in ("LassoCV", "ElasticNetCV")},
}
