"""Share caps Σcⱼ|wⱼ| ≥ 0, by branch and bound over the signs of w.

A node fixes some signs and ignores the caps, which gives a lower bound. Once every sign is fixed the caps are linear
rows. Each node is one certified convex fit, ended as soon as its bound passes the best model so far.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._design.tiles import TileDesign
from .._input.table import name_columns
from .._kernels.linear import moment_sums
from .._penalties.constraints import InfeasibleError
from .._penalties.features import Features
from .._penalties.linear_constraints import MaxShare
from .._penalties.polyhedron import Polyhedron
from .._runtime.long_calls import interruptible
from .problem import Problem
from .result import Progress

MOST_FREE_SIGNS = 12  # up to this many the search is complete
_FITS_PAST_THAT = 500
_COLLINEAR = 1e-11  # an eigenvalue of the correlation matrix

Outcome = tuple[Problem, Progress]


def refuse_idle_columns(design: TileDesign, features: Features) -> None:
    """A constant or collinear column could take any weight for free, and so void a cap."""
    gram = design.gram(design.sweep(moment_sums, design.p, 1.0), 1.0)
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    values, vectors = interruptible(10.0 * design.p**3, np.linalg.eigh, gram / scale / scale[:, None])
    idle = vectors[: design.d, values <= _COLLINEAR]
    if (culprits := np.flatnonzero((np.abs(idle) > 1e-5).any(axis=1))).size:
        raise ValueError(
            f"MaxShare cannot be used with constant or collinear {name_columns(culprits, features.names)}: weight put "
            "there changes no score, and would void the cap. Drop one column of each such set."
        )


def search_signs(
    caps: Sequence[MaxShare],
    features: Features,
    polyhedron: Polyhedron | None,
    fit: Callable[[Polyhedron, float], Outcome],
) -> Outcome:
    """`fit(polyhedron, cutoff)` solves a node, or stops once its bound reaches the cutoff."""
    d = features.d
    given = polyhedron or Polyhedron.everything(d)
    positions, terms = zip(*(cap.terms(features) for cap in caps), strict=True)
    terms_by_cap = np.array(terms)
    # A cap is convex in its own feature, whose sign therefore matters only to the other caps.
    matters = (terms_by_cap > 0).any(axis=0)
    first_signs = np.where(given.lower >= 0, 1.0, np.where(given.upper <= 0, -1.0, 0.0))
    budget = math.inf if np.count_nonzero(matters & (first_signs == 0)) <= MOST_FREE_SIGNS else _FITS_PAST_THAT

    def node_set(signs: np.ndarray, is_leaf: bool) -> Polyhedron:
        orthant = Polyhedron.box(np.where(signs > 0, 0.0, -np.inf), np.where(signs < 0, 0.0, np.inf))
        if not is_leaf:
            return given.meet(orthant)
        rows = np.array(
            [
                c * np.where(np.arange(d) == j, side, signs)
                for j, c in zip(positions, terms, strict=True)
                for side in ([signs[j]] if signs[j] else [1, -1])
            ]
        )
        return given.meet(orthant, Polyhedron.of_rows(rows, np.zeros(len(rows)), np.full(len(rows), np.inf)))

    best: Outcome | None = None
    closed_bound, fits, iterations_ran_out = math.inf, 0, False
    trail: list[tuple[float, float, float]] = []
    # A node is its signs, a bound, and a relaxed solution that already has those signs, if one is known.
    nodes: list[tuple[np.ndarray, float, np.ndarray | None]] = [(first_signs, 0.0, None)]
    while nodes and (fits < budget or best is None):
        signs, bound, w = nodes.pop()
        cutoff = math.inf if best is None else best[1].objective - best[1].allowed_gap / 2
        free = np.flatnonzero(matters & (signs == 0))
        if bound < cutoff and (w is None or not free.size):
            fits += 1
            try:
                problem, progress = fit(node_set(signs, not free.size), cutoff)
            except InfeasibleError:
                if fits > 100 * _FITS_PAST_THAT and best is None:
                    raise ValueError(
                        "No signs were found that meet the caps. Fix more of them with CoefBounds."
                    ) from None
                continue
            bound, w = max(bound, progress.bound), progress.theta[:d]
            meets_caps = not free.size or (terms_by_cap @ np.abs(w) >= 0).all()
            if meets_caps and (best is None or progress.objective < best[1].objective):
                best = problem, progress
            if best is not None:
                open_bound = min([closed_bound, bound, *(node[1] for node in nodes)])
                trail.append((problem.design.accesses, best[1].objective, best[1].gap_at(open_bound)))
            if meets_caps:
                iterations_ran_out |= not progress.iterations_left
                free = free[:0]
        if bound >= cutoff or not free.size:
            closed_bound = min(closed_bound, bound)
            continue
        assert w is not None
        j = free[(np.abs(w) * features.std)[free].argmax()]  # the sign that costs most to turn
        for sign, inherited in ((-1.0, None), (1.0, w)):
            child = signs.copy()
            child[j] = sign * (np.sign(w[j]) or 1.0)
            nodes.append((child, bound, inherited))

    if best is None:
        raise InfeasibleError("No coefficients satisfy the share caps together with the other constraints.")
    best[1].conclude(min([closed_bound, *(node[1] for node in nodes)]), trail, bool(nodes) or iterations_ran_out)
    return best
