"""Collisions of the GF(2) hash, beside their theory."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._hashing.collisions import colliding_pairs
from .._hashing.index import as_keys, unique_rows
from .._hashing.linear_hash import GF2Hash, code_bits_needed
from ._axes import Axes, axes, label, legend


def collisions(
    words: Any, n_bits: int, code_bits: Sequence[int] | None = None, *, draws: int = 20, ax: Axes | None = None
) -> Axes:
    """The mean number of colliding pairs among the distinct rows, over `draws` matrices, against the code length."""
    keys = as_keys(words, n_bits)
    distinct = keys[unique_rows(keys)[0]]
    m = len(distinct)
    if m < 2 or draws < 1:
        raise ValueError(f"Collisions need two distinct rows and one draw, but there are {m} and {draws}.")
    needed = code_bits_needed(m)
    lengths = np.array(range(max(1, needed - 12), needed + 3) if code_bits is None else code_bits)
    hashers = ((GF2Hash(n_bits, p, seed) for seed in range(draws)) for p in lengths.tolist())
    seen = np.array([np.mean([colliding_pairs(h.hash_words(distinct)) for h in drawn]) for drawn in hashers])
    ax = axes(ax)
    entries = [
        (*ax.plot(lengths, math.comb(m, 2) * 0.5**lengths, color="grey"), "theory: m(m − 1)/2 · 2⁻ᵖ"),
        (*ax.plot(lengths[seen > 0], seen[seen > 0], "o"), f"mean of {draws} matrices, where any collided"),
        (ax.axvline(needed, color="black", linestyle="--"), "no collision at least half of the time"),
    ]
    ax.set_yscale("log")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    legend(ax, entries)
    return label(ax, "code bits p", "colliding pairs", f"m = {m:,} distinct rows")
