"""Plain answers, which share no code with the package."""

import numpy as np

SIZES = [1, 7, 56, 63, 64, 65, 129]


def random_bits(m, n, seed=0):
    return np.random.default_rng(seed).integers(0, 2, (m, n), dtype=np.uint8)


def plain_pack(bits, padding=0):
    padded = np.pad(bits.astype(np.uint64), ((0, 0), (0, -bits.shape[1] % 64)), constant_values=padding)
    return (padded.reshape(len(bits), padded.shape[1] // 64, 64) << np.arange(64, dtype=np.uint64)).sum(axis=2)


def plain_codes(A, X):
    return plain_pack(X @ A.T % 2)  # uint8 sums wrap at 256, which keeps their parity


def first_equal_rows(keys, queries):
    first = {row.tobytes(): i for i, row in reversed(list(enumerate(keys)))}
    return [first.get(row.tobytes(), -1) for row in queries]


def _unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[:] = array
    return moved


# Each gives the same values, stored another way.
LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "every other row": lambda a: a.repeat(2, axis=0)[::2],
    "every other column": lambda a: a.repeat(2, axis=1)[:, ::2],
    "inside a wider array": lambda a: np.pad(a, 3, constant_values=7)[3:-3, 3:-3],
    "inside a Fortran array": lambda a: np.asfortranarray(np.pad(a, 3, constant_values=7))[3:-3, 3:-3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": _unaligned,
    "other byte order": lambda a: a.astype(a.dtype.newbyteorder()),
}
