"""Compiled kernels on disk: one file for each variant, named by a digest of all that its code depends on.

Numba's own cache misses an edit to a callee in another file, ignores a folder that it cannot write, trusts file times
in older versions, and keeps an index that two processes can overwrite.
"""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

_HOME = Path(__file__).parent

# Kernels import nothing from the rest of fastlin, so this folder holds every constant that they use.
_SOURCES = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(_HOME.glob("*.py")))).hexdigest()
_COMPILER = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, bool(numba.config.BOUNDSCHECK)

# Both are read. The second is written only where the first cannot be.
_FOLDERS = (
    Path(numba.config.CACHE_DIR, "fastlin").absolute() if numba.config.CACHE_DIR else _HOME / "__pycache__",
    Path(user_cache_dir("fastlin", appauthor=False)),
)


class KernelCache(NullCache):
    """What Numba asks before it compiles a function, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        key = repr((_SOURCES, _COMPILER, codegen.magic_tuple(), self._module, str(signature)))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"
        return [folder / name for folder in _FOLDERS]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent, or cut short by a crash
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = path.with_suffix(f".{secrets.token_hex(8)}")
                draft.write_bytes(dumps(compiled._reduce()))
                os.replace(draft, path)
                return
