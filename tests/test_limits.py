"""What the calls around the models say when a package or the memory is lacking."""

from types import SimpleNamespace

import psutil
import pytest

import fastlin
from fastlin._runtime import memory

from .helpers import noisy_targets, run_python

WITHOUT_EXTRAS = """
import inspect, sys
sys.modules.update(dict.fromkeys(["matplotlib", "cvxpy", "dask"]))
import fastlin
inspect.getmembers(fastlin)  # as help() does
for name in ("plot", "reference"):
    try:
        getattr(fastlin, name)
    except ImportError as error:
        print(error)
"""


def test_only_the_extras_need_their_packages_and_they_name_the_command():
    plot, reference = run_python(WITHOUT_EXTRAS).splitlines()
    assert "`pip install matplotlib`" in plot
    assert "`pip install '.[reference]'`" in reference


def test_requests_that_memory_cannot_hold_are_refused(monkeypatch, tmp_path):
    X, y = noisy_targets(120, 100)
    model, path = fastlin.Ridge(alpha=0).fit(X, y), tmp_path / "hash.fastlin"
    fastlin.save(fastlin.GF2Hash(1000, 1000), path)
    monkeypatch.setattr(memory, "_ALWAYS_FITS", 0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=700_000))
    calls = {
        "For X of shape .* inference": lambda: fastlin.inference(model, X, y),
        "reference.check": lambda: fastlin.reference.check(model, X, y),
        "Loading": lambda: fastlin.load(path),
    }
    for what, call in calls.items():
        with pytest.raises(MemoryError, match=f"^{what}"):
            call()
