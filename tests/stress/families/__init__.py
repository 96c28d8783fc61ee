"""Each module here has TRIALS: for each solver's name, a function from a random generator to a Verdict."""

import pkgutil
import zlib
from importlib import import_module

import numpy as np

TRIALS = {
    name: trial
    for module in pkgutil.iter_modules(__path__)
    for name, trial in import_module(f"{__name__}.{module.name}").TRIALS.items()
}


def run_trial(name, seed):
    return TRIALS[name](np.random.default_rng([zlib.crc32(name.encode()), seed]))
