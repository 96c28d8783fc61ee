"""Random data with every trait that makes a fit hard."""

from typing import NamedTuple

import numpy as np


class Hard(NamedTuple):
    X: np.ndarray
    targets: np.ndarray  # a linear signal of about unit size, with or without noise
    weights: np.ndarray | None
    traits: list[str]

    def labels(self, rng):
        y = self.targets > np.quantile(self.targets, rng.choice([0.5, 0.5, 0.8, 0.95]))
        y[0] ^= y.all() or not y.any()
        return y

    def scaled_targets(self, rng):
        """Some are rounded, far from 0, or in extreme units."""
        y = self.targets.round() if rng.random() < 0.2 else self.targets
        y = y + (10 ** rng.uniform(0, 4) if rng.random() < 0.25 else 0)
        return y * (10 ** rng.uniform(-6, 6) if rng.random() < 0.4 else 1)


def hard_data(rng, rows=(6, 20, 60, 200, 600), columns=(1, 2, 5, 12, 40), noises=(0, 0.1, 1, 5)):
    n, d, traits = int(rng.choice(rows)), int(rng.choice(columns)), []

    def has(trait, share=0.25):
        traits.extend([trait] * (rng.random() < share))
        return trait in traits

    X = rng.standard_normal((n, d))
    if has("correlated"):
        X += rng.standard_normal((n, 1)) * 10 ** rng.uniform(0, 2)
    if has("heavy tails"):
        X /= np.abs(rng.standard_normal((n, d))) ** 0.7
    if has("discrete"):
        X = np.where(rng.random(d) < 0.6, X.round(), X)
    if has("flags"):
        X = np.where(rng.random(d) < 0.5, X > 1.5, X)
    noise = rng.choice(noises)
    traits.append(f"noise {noise}")
    targets = X / (X.std(axis=0) + 1e-9) @ rng.standard_normal(d) / d**0.5 + noise * rng.standard_normal(n)
    if d > 2 and has("collinear"):
        X[:, 0] = X[:, 1] + rng.integers(2) * X[:, 2]
    if has("constant column", 0.15):
        X[:, -1] = rng.choice([0, 3.0])
    if has("outliers", 0.15):
        X[rng.integers(n, size=2), rng.integers(d, size=2)] *= 10 ** rng.uniform(2, 6)
    if has("repeated rows", 0.15):
        X[-(n // 2) :] = X[rng.integers(n // 2, size=n // 2)]
    if has("offsets"):
        X += 10 ** rng.uniform(0, 4, d)
    if has("scales", 0.4):
        X *= 10 ** rng.uniform(-6, 6, d)
    if has("sorted", 0.15):
        X, targets = X[np.argsort(targets)], np.sort(targets)
    weights = None
    if has("weights", 0.3):
        weights = rng.exponential(size=n)
    elif has("extreme weights", 0.2):
        weights = 10 ** rng.uniform(-6, 6, n)
    return Hard(X, targets, weights, [f"{n} x {d}", *traits])
