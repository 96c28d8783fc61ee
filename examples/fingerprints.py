"""Find the repeats among bit vectors, choose a code length, look rows up, and compare collisions with the theory."""

import argparse
import math
import zipfile

import numpy as np

import fastlin
from figures import save_figure

DRAWS = 100


def generated_fingerprints(m: int = 4000, n_bits: int = 2048) -> np.ndarray:
    """Like molecules: a few shared scaffolds, each with one of many side chains, so rows are alike and often equal."""
    rng = np.random.default_rng(0)
    scaffolds, side_chains = rng.random((30, n_bits)) < 0.04, rng.random((50, n_bits)) < 0.003
    return scaffolds[rng.integers(30, size=m)] | side_chains[rng.integers(50, size=m)]


def read_fingerprints(path: str) -> np.ndarray:
    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is not a .npz file.")
    with np.load(path) as arrays:
        if missing := {"bits", "n_bits"} - set(arrays):
            raise ValueError(f"{path} lacks the arrays {sorted(missing)}.")
        packed, n_bits = arrays["bits"], int(arrays["n_bits"].item())
    if packed.dtype != np.uint8 or packed.shape[1:] != (-(-n_bits // 8),) or not packed.size:
        raise ValueError(f"bits must be rows of {n_bits} bits from np.packbits, not {packed.dtype} {packed.shape}.")
    return np.unpackbits(packed, axis=1, count=n_bits)


def compare_with_theory(distinct: np.ndarray, n_bits: int, needed: int) -> None:
    print(f"\nOver {DRAWS} matrices:")
    print(f"{'code bits':>9} {'colliding pairs':>16} {'in theory':>10} {'no collision':>13} {'in theory':>10}")
    for p in range(max(1, needed - 6), needed + 5, 2):
        hashers = (fastlin.GF2Hash(n_bits, p, seed) for seed in range(DRAWS))
        pairs = np.array([fastlin.colliding_pairs(hasher.hash_words(distinct)) for hasher in hashers])
        expected = math.comb(len(distinct), 2) / 2**p
        bound = f">= {max(0, 1 - expected):.2f}"
        print(f"{p:9} {pairs.mean():16.3f} {expected:10.3f} {np.mean(pairs == 0):13.2f} {bound:>10}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "file", nargs="?", help=".npz with `bits` from np.packbits, and `n_bits`; default: made-up rows"
    )
    path = parser.parse_args().file
    try:
        X = generated_fingerprints() if path is None else read_fingerprints(path)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        parser.error(str(error))
    words, n_bits = fastlin.pack_bits(X), X.shape[1]

    first, position = fastlin.unique_rows(words)
    print(f"rows             {len(words):,} of {n_bits:,} bits")
    print(f"distinct rows    {len(first):,}")
    print(f"most copies      {np.bincount(position).max():,}")

    hasher = fastlin.GF2Hash.collision_free(words, n_bits, seed=0)
    safe_bits = fastlin.code_bits_needed(len(first), 1e-9)
    print(f"code bits        {hasher.code_bits} with redraws, or {safe_bits} for one draw to fail once in a billion")
    print(f"distinct codes   {len(fastlin.unique_rows(hasher.hash_words(words))[0]):,}")

    half = len(words) // 2
    found = fastlin.HashIndex(words[:half], n_bits).lookup(words[half:])
    print(
        f"seen before      {np.count_nonzero(found >= 0):,} of the last {len(found):,} rows are in the first {half:,}"
    )

    compare_with_theory(words[first], n_bits, hasher.code_bits)
    if len(first) > 1:
        save_figure("fingerprints", lambda ax: fastlin.plot.collisions(words, n_bits, ax=ax))


if __name__ == "__main__":
    main()
