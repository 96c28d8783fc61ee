"""Ridge and the elastic net, with and without a search for the penalty."""

import sys
from functools import partial
from types import SimpleNamespace
from typing import Any

import celer
import numpy as np
from sklearn import linear_model

import fastlin

from ...r_session import r_call
from ..cells import Call, Data, Entry, Peer, noisy_targets
from ..peers import LINEAR_PREDICTORS, fitting, is_dense, where

_ALPHA = 0.02
_GLMNET_VALUES = 30_000


def _ridge_objective(data: Data, model: Any) -> float:
    """At the alpha that the model chose, so a search must choose as ours does to match it."""
    alpha = getattr(model, "alpha_", None) or model.alpha
    return np.sum((data.y - data.scores(model)) ** 2) + alpha * np.sum(model.coef_.astype(float) ** 2)


def _net_objective(data: Data, model: Any) -> float:
    if callable(model):  # glmnet's intercept and coefficients
        theta = model()
        model = SimpleNamespace(intercept_=theta[0], coef_=theta[1:])
    mix, w = getattr(model, "l1_ratio", 1.0), model.coef_.astype(float)
    return np.mean((data.y - data.scores(model)) ** 2) / 2 + _ALPHA * (mix * np.abs(w).sum() + (1 - mix) * w @ w / 2)


def _glmnet(fits: list[str], read: str) -> Peer:
    """R holds X in its own layout, which is not timed. Its calls take a millisecond, so it skips small cells."""

    def calls(data: Data) -> list[Call]:
        try:
            return [r_call("glmnet", data.values if is_dense(data) else data.X, data.y, fit, read) for fit in fits]
        except ImportError as missing:
            print(f"glmnet is missing: {missing}", file=sys.stderr)
            return []

    return where(lambda data: data.values.size >= _GLMNET_VALUES, calls)


def _entry(name: str, objective: Any, peers: dict[str, Peer], **settings: Any) -> Entry:
    return Entry(lambda _: getattr(fastlin, name)(**settings), noisy_targets, objective, peers, LINEAR_PREDICTORS)


def _net(name: str) -> Entry:
    scikit = partial(getattr(linear_model, name), alpha=_ALPHA, max_iter=100_000)
    peers = {
        "scikit-learn": fitting(scikit),
        "scikit-learn, Gram": where(is_dense, fitting(partial(scikit, precompute=True))),
        "celer": fitting(partial(getattr(celer, name), alpha=_ALPHA, **({} if name == "Lasso" else {"l1_ratio": 0.5}))),
    }
    if name == "Lasso":  # glmnet rescales y inside, which changes an elastic net's problem
        fits = [f"glmnet(X, y, lambda = {_ALPHA}, standardize = FALSE, thresh = {limit})" for limit in (1e-7, 1e-10)]
        peers["glmnet"] = _glmnet(fits, "coef(fit)")
    return _entry(name, _net_objective, peers, alpha=_ALPHA)


def _search(name: str) -> Entry:
    """The peers are at their default tolerances, far looser than ours, and their answers are not judged."""
    settings = f"alpha = {1 if name == 'LassoCV' else 0.5}, nfolds = 5, lambda.min.ratio = 1e-3, standardize = FALSE"
    peers = {
        "scikit-learn": fitting(getattr(linear_model, name), ()),
        "glmnet": _glmnet([f"cv.glmnet(X, y, {settings})"], "0"),
    }
    return _entry(name, None, peers)


_RIDGE = {
    "scikit-learn": fitting(linear_model.Ridge),
    "scikit-learn, CG": fitting(partial(linear_model.Ridge, solver="sparse_cg")),
    "scikit-learn, LSQR": fitting(partial(linear_model.Ridge, solver="lsqr")),
}
# Its priors on the variances differ from ours, so its answer is not judged.
_BAYESIAN = {"scikit-learn": lambda data: [lambda: linear_model.BayesianRidge().fit(_dense(data), data.y)]}


def _dense(data: Data) -> Any:
    return data.X if is_dense(data) else data.X.toarray()


ENTRIES = {
    "Ridge": _entry("Ridge", _ridge_objective, _RIDGE),
    "RidgeCV": _entry("RidgeCV", _ridge_objective, {"scikit-learn": fitting(linear_model.RidgeCV, ())}),
    "BayesianRidge": _entry("BayesianRidge", None, _BAYESIAN),
    **{name: _net(name) for name in ("Lasso", "ElasticNet")},
    **{name: _search(name) for name in ("LassoCV", "ElasticNetCV")},
}
