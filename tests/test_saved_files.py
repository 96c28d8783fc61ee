"""`python -m tests.test_saved_files` adds a file of each kind to tests/saved/, for a format version that has none."""

import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import fastlin as fl
from fastlin._saving import _WHOLES, VERSION

from .helpers import run_python

SAVED = Path(__file__).parent / "saved"

STEPS = np.arange(24.0)
X = pd.DataFrame({"débit $": STEPS % 5, "b": STEPS * 7 % 11, "c": STEPS**2 % 13})
TARGETS = X @ [1, -0.5, 0.2] + STEPS % 3
LABELS, CLEAN = pd.Series(np.where(TARGETS > 1.5, "bad", "good")).mask(STEPS == 4, "good"), X["b"] > 4
WORDS = np.arange(1, 49, dtype=np.uint64).reshape(24, 2) ** np.uint64(9)
LIMITS = [
    fl.Ball(9),
    fl.Ellipsoid(np.eye(3) / 99),
    fl.Ellipsoid(X.cov() / 9999, X.mean() / 999),
    fl.CoefBounds({"b": -5}),
    fl.CoefConstraint([{0: 1, "c": 1}], upper=9),
    fl.MaxShare("b", 0.6),
]

KINDS = {
    "LogisticRegression": lambda: fl.LogisticRegression(C=np.inf, constraints=LIMITS, class_weight={"bad": 2}).fit(
        X, LABELS
    ),
    "HingeClassifier": lambda: fl.HingeClassifier(constraints=fl.Ball(0.5)).fit(X, LABELS),
    "HardMarginClassifier": lambda: fl.HardMarginClassifier().fit(X, CLEAN),
    "MinErrorClassifier": lambda: fl.MinErrorClassifier(constraints=fl.Ball(2), max_violation=1.5).fit(X, LABELS),
    "AdaBoostClassifier": lambda: fl.AdaBoostClassifier(n_estimators=9).fit(X.mask(X == 3), LABELS),
    "QuantileRegressor": lambda: fl.QuantileRegressor(quantile=np.float32(0.7)).fit(X, TARGETS),
    "Ridge": lambda: fl.Ridge().fit(X, TARGETS),
    "RidgeCV": lambda: fl.RidgeCV(cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)).fit(X, TARGETS),
    "BayesianRidge": lambda: fl.BayesianRidge().fit(X, TARGETS),
    "ElasticNet": lambda: fl.ElasticNet(alpha=0.1, penalty_factor=X.std()).fit(X, TARGETS),
    "Lasso": lambda: fl.Lasso(alpha=0.1).fit(X, TARGETS),
    "ElasticNetCV": lambda: fl.ElasticNetCV(l1_ratio=[0.5, 1], alphas=3, cv=KFold(2)).fit(X, TARGETS),
    "LassoCV": lambda: fl.LassoCV(alphas=3).fit(X, TARGETS),
    "GF2Hash": lambda: fl.GF2Hash(100, 70, seed=1),
    "HashIndex": lambda: fl.HashIndex(WORDS[::2], 128),
}


def answers(model):
    if hasattr(model, "hash_words"):
        return model.hash_words(WORDS).view(np.uint8)
    if hasattr(model, "lookup"):
        return model.lookup(WORDS)
    if hasattr(model, "sigma_"):
        return np.array(model.predict(X, return_std=True))
    return getattr(model, "decision_function", model.predict)(X)


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, data)


@pytest.fixture
def path(tmp_path):
    fl.save(KINDS["Lasso"](), tmp_path / "model")
    return tmp_path / "model"


def test_every_public_model_has_a_kind():
    classes = {
        name for name in fl.__all__ if any(hasattr(getattr(fl, name), m) for m in ("fit", "lookup", "hash_words"))
    }
    assert classes == set(KINDS) == set(_WHOLES)


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_gives_the_same_bits_and_saves_the_same_file(kind, tmp_path):
    model = KINDS[kind]()
    fl.save(model, tmp_path / "first")
    loaded = fl.load(tmp_path / "first")
    fl.save(loaded, tmp_path / "second")
    assert answers(loaded).tobytes() == answers(model).tobytes()
    assert vars(loaded).keys() == vars(model).keys()
    assert getattr(loaded, "constraints", None) == getattr(model, "constraints", None)
    assert getattr(loaded, "binding_constraints_", None) == getattr(model, "binding_constraints_", None)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("kind", KINDS)
def test_files_of_every_format_version_open(kind, version):
    expected = json.loads((SAVED / f"v{version}" / "answers.json").read_text())[kind]
    np.testing.assert_allclose(
        answers(fl.load(SAVED / f"v{version}" / f"{kind}.fastlin")), expected, rtol=1e-13, atol=1e-13
    )


def test_a_pickle_from_before_the_modules_moved_opens_and_fits_again():
    script = """
import json, pickle, sys
models = pickle.loads(open(sys.argv[1], "rb").read())
from tests.test_saved_files import LABELS, X, answers
print(json.dumps({kind: answers(model).tolist() for kind, model in models.items()}))
assert models["HingeClassifier"].get_params() and models["HingeClassifier"].fit(X, LABELS) and repr(models["Ridge"])
"""
    got, expected = run_python(script, SAVED / "v1" / "all.pickle"), (SAVED / "v1" / "answers.json").read_text()
    assert json.loads(got).keys() == KINDS.keys()
    for kind, values in json.loads(got).items():
        np.testing.assert_allclose(values, json.loads(expected)[kind], rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("pair", [(0, 1e-9), (1, np.nextafter(1, 2)), (1e308, 1.7e308)])
def test_a_stump_between_close_or_huge_values_survives(pair, tmp_path):
    rows = np.array(pair, dtype=float)[:, None]
    fl.save(fl.AdaBoostClassifier().fit(rows, [0, 1]), tmp_path / "stump")
    assert list(fl.load(tmp_path / "stump").predict(rows)) == [0, 1]


def test_a_pool_of_fastlin_models_is_saved_with_them(tmp_path):
    model = fl.AdaBoostClassifier(n_estimators=2, pool=[KINDS["HingeClassifier"](), KINDS["LogisticRegression"]()]).fit(
        X, LABELS
    )
    fl.save(model, tmp_path / "pool")
    np.testing.assert_array_equal(answers(fl.load(tmp_path / "pool")), answers(model))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: fl.AdaBoostClassifier(pool=[lambda X: np.sign(X["b"] - 4.5)]).fit(X, CLEAN),
            "pool holds a function.*no code",
        ),
        (lambda: fl.AdaBoostClassifier(pool=[DecisionTreeClassifier().fit(X, CLEAN)]).fit(X, CLEAN), "another library"),
        (lambda: make_pipeline(fl.Ridge()).fit(X, TARGETS), "last step"),
        (lambda: type("Ridge", (fl.Ridge,), {})().fit(X, TARGETS), "one of fastlin's"),
        (fl.Ridge, "not fitted"),
    ],
)
def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(make, message, path):
    before = path.read_bytes()
    with pytest.raises((TypeError, ValueError), match=message):
        fl.save(make(), path)
    assert path.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_whole(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        fl.save(KINDS["Ridge"](), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_saving_over_a_link_keeps_it_and_the_files_permissions(path):
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    fl.save(KINDS["Ridge"](), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, type(fl.load(path))) == (True, 0o600, fl.Ridge)


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root can give a file away")
def test_saving_over_another_users_file_keeps_its_owner(path):
    os.chown(path, 1234, 5678)
    fl.save(KINDS["Ridge"](), path)
    assert (path.stat().st_uid, path.stat().st_gid, type(fl.load(path))) == (1234, 5678, fl.Ridge)


@pytest.mark.parametrize("make", [os.mkdir, getattr(os, "mkfifo", os.mkdir)])
def test_only_a_regular_file_is_replaced(make, tmp_path):
    make(target := tmp_path / "target")
    before = target.stat()
    with pytest.raises(ValueError, match="regular file"):
        fl.save(KINDS["Ridge"](), target)
    assert (target.stat().st_ino, target.stat().st_mode, [*tmp_path.iterdir()]) == (
        before.st_ino,
        before.st_mode,
        [target],
    )


def test_cut_foreign_and_damaged_files_never_give_another_model(path):
    whole, expected = path.read_bytes(), answers(fl.load(path))
    np.savez(path.with_name("arrays.npz"), x=[1])
    for data in [
        b"",
        whole[:100],
        whole[:-1],
        pickle.dumps(KINDS["Ridge"]()),
        path.with_name("arrays.npz").read_bytes(),
    ]:
        path.write_bytes(data)
        with pytest.raises(ValueError, match="not a fastlin file, or is damaged"):
            fl.load(path)
    refused = 0
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            np.testing.assert_array_equal(answers(fl.load(path)), expected)
        except ValueError:
            refused += 1
    assert refused > len(whole) / 14


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest, _: manifest.update(version=VERSION + 1), "Upgrade"),
        (lambda manifest, _: manifest["content"].update({"class": "save"}), "unknown"),
        (lambda manifest, _: manifest["content"]["attributes"].update(predict=1), "do not fit together"),
        (lambda manifest, _: manifest["content"]["attributes"].update(n_features_in_=9), "do not fit together"),
        (lambda _, members: members.update({"1.npy": pickle.dumps(np.zeros(3))}), "damaged"),
    ],
)
def test_newer_and_altered_files_are_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        fl.load(path)


if __name__ == "__main__":
    (folder := SAVED / f"v{VERSION}").mkdir()
    models = {kind: make() for kind, make in KINDS.items()}
    for kind, model in models.items():
        fl.save(model, folder / f"{kind}.fastlin")
    (folder / "answers.json").write_text(json.dumps({kind: answers(model).tolist() for kind, model in models.items()}))
