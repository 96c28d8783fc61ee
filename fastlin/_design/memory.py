"""Refuse a request that memory cannot hold, before the system kills the process over it."""

import psutil

_ALWAYS_FITS = 1 << 26  # bytes: asking the system would cost a small fit more than its work


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := psutil.virtual_memory().available):
        raise MemoryError(f"{what} needs {n_bytes / 1e9:,.2f} GB of memory, but {free / 1e9:,.2f} GB is free. {remedy}")
