"""After `warm_up`, no public call needs a variant of a kernel that it did not make."""

import gc
import pickle
import pkgutil
import warnings
from importlib import import_module

import numpy as np
import pandas as pd
from numba.core import event
from numba.core.dispatcher import Dispatcher
from scipy import sparse

import fastlin as fl
from fastlin._kernels.cache import KernelCache

from .helpers import run_python


def kernels():
    for module in pkgutil.walk_packages(fl.__path__, "fastlin."):
        if "kernels" in module.name or "_losses" in module.name:
            import_module(module.name)
    return [
        each for each in gc.get_objects() if issubclass(type(each), Dispatcher) and type(each._cache) is KernelCache
    ]


def variants(dispatchers):
    return {(each.__name__, str(signature)) for each in dispatchers for signature in each.signatures}


def frozen(value):
    """With every array read-only, as joblib and Dask hand them out."""
    buffers = []
    stored = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(stored, buffers=[bytes(buffer.raw()) for buffer in buffers])


def models(d, is_plain):
    """`is_plain` leaves out the fits that would be slow on many rows or columns."""
    yield from (fl.AdaBoostClassifier(n_estimators=5), fl.HardMarginClassifier())
    yield from (fl.Ridge(), fl.ElasticNet(alpha=0.1, positive=True), fl.LassoCV(alphas=3, eps=0.1, cv=2))
    for ratio in (0, 1):
        yield fl.LogisticRegression(C=1, l1_ratio=ratio, class_weight={True: 2})
        yield fl.HingeClassifier(C=np.float32(0.1), l1_ratio=ratio, fit_intercept=ratio == 0)
        yield fl.QuantileRegressor(alpha=0.1, l1_ratio=ratio)
    if is_plain:
        return
    yield from (fl.Ridge(alpha=0), fl.RidgeCV(), fl.BayesianRidge(), fl.Lasso(penalty_factor=np.arange(d)))
    yield from (fl.LogisticRegression(solver=name, constraints=fl.Ball(), max_iter=3) for name in ("pgd", "fista"))
    ellipsoid = fl.Ellipsoid(np.eye(d), np.ones(d))
    yield from (fl.MinErrorClassifier(), fl.MinErrorClassifier(constraints=ellipsoid, max_violation=50, time_limit=0))
    for constraints in (ellipsoid, [fl.CoefBounds(0), fl.CoefConstraint([{0: 1, 1: 1}], 1, 1)], fl.MaxShare(0, 0.4)):
        yield from (kind(constraints=constraints) for kind in (fl.LogisticRegression, fl.HingeClassifier))
        yield from (kind(constraints=constraints) for kind in (fl.QuantileRegressor, fl.Ridge))


def inputs(rng):
    X = np.round(8 * rng.standard_normal((40, 3)))
    for stored in (
        X,
        frozen(X),
        np.asfortranarray(X, np.float32),
        pd.DataFrame(X).astype({0: int}),
        sparse.coo_array(X),
    ):
        yield stored, False
    yield rng.standard_normal((20, 300)), True
    yield frozen(rng.standard_normal((100_000, 6))), True
    wide = sparse.random_array((60, 6000), density=0.01, random_state=rng)
    yield from ((stored, True) for stored in (frozen(wide.tocsr()), wide.tocsc().astype(np.float32)))


def use_everything():
    rng = np.random.default_rng(1)
    for X, is_plain in inputs(rng):
        signal = np.asarray(X @ np.cos(np.arange(X.shape[1])))
        noisy = signal + signal.std() * rng.standard_normal(signal.size)
        for weights in (None, frozen(np.arange(signal.size) % 3.0)):
            for model in models(X.shape[1], is_plain):
                y = signal if isinstance(model, fl.HardMarginClassifier) else noisy
                y = frozen(y > 0 if hasattr(model, "decision_function") else y)
                fitted = frozen(model.fit(X, y, weights))
                getattr(fitted, "predict_proba", fitted.predict)(X)
            if not is_plain:
                model = fl.LogisticRegression(C=np.inf).fit(X, noisy > 0, weights)
                fl.inference(model, X, noisy > 0, weights, weights="sampling")
    fl.GF2Hash(1 << 17, 64).hash_words(np.ones((2, 1 << 11), np.uint64))  # too large for the portable byte tables
    for m in (1, 300_000):
        bits = frozen(rng.random((m, 70)) < 0.5)
        hasher, words = frozen(fl.GF2Hash(70, 130)), frozen(fl.pack_bits(bits))
        for n_jobs in (None, 2, np.int32(2)):
            hasher.hash_bits(bits.T.copy().T, n_jobs=n_jobs), hasher.hash_bytes(np.packbits(bits, 1), n_jobs=n_jobs)
            hasher.hash_words(words[0], n_jobs=n_jobs), hasher.hash_words(words, n_jobs=n_jobs)
            frozen(fl.HashIndex(words, 70)).lookup(words, n_jobs=n_jobs), fl.unique_rows(words, n_jobs=n_jobs)


def report():
    with event.install_recorder("numba:compile") as compiled:
        fl.warm_up()
    every = kernels()
    unreached, warm = sorted(each.__name__ for each in every if not each.signatures), variants(every)
    with warnings.catch_warnings(action="ignore"):
        use_everything()
    print(len(compiled.buffer), unreached, sorted(variants(every) - warm), sep="\n")
    assert len({each.__name__ for each in every}) == len(every) > 40  # the cache tells kernels apart by name


def test_a_second_process_reaches_every_kernel_compiles_nothing_and_needs_nothing_more():
    fl.warm_up()
    idle = "['squares.changes']"  # a quadratic's curvature never changes
    assert run_python(f"from {__name__} import report; report()").splitlines() == ["0", idle, "[]"]
