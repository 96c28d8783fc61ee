"""Compiled kernels on disk: one file for each variant, named by a digest of all that its code depends on.

Numba's own cache misses an edit to a callee in another file, ignores a folder that it cannot write, trusts file times
in older versions, and keeps an index that two processes can overwrite.

Its hooks are private and may change. So they are touched only where any failure just means compiling again.
"""

import hashlib
import os
import pickle
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import machinery, resources
from pathlib import Path
from typing import Any

import llvmlite
import numba


def _digest_modules() -> str | None:
    """Of this package's modules, as source or compiled, in a folder or an archive. None if they cannot be read.

    Kernels import nothing from the rest of fastlin, so these hold every constant that they use.
    """
    package, _, own_name = __name__.rpartition(".")
    with suppress(Exception):  # an importer need not offer its files
        suffixes = tuple(machinery.all_suffixes())
        modules = {file.name: file for file in resources.files(package).iterdir() if file.name.endswith(suffixes)}
        if any(own_name + suffix in modules for suffix in suffixes):
            contents = b"".join(name.encode() + modules[name].read_bytes() for name in sorted(modules))
            return hashlib.sha256(contents).hexdigest()
    return None


_MODULES = _digest_modules()


@cache
def _folders() -> tuple[Path, Path]:
    """Both are read. The second is written only where the first cannot be."""
    from numba.misc.appdirs import user_cache_dir

    chosen = numba.config.CACHE_DIR
    first = Path(chosen, "fastlin").absolute() if chosen else Path(__file__).parent / "__pycache__"
    return first, Path(user_cache_dir("fastlin", appauthor=False))


class KernelCache:
    """What Numba asks before it compiles a function, and tells afterwards."""

    def __init__(self, function: Callable[..., Any], no_cache: Any) -> None:
        """`no_cache` is Numba's own stand-in for a cache, which answers whatever else it asks."""
        self._module, self._name, self._no_cache = function.__module__, function.__qualname__, no_cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._no_cache, name)

    def load_overload(self, *arguments: Any, **options: Any) -> Any:
        with suppress(Exception):
            return self._load(*arguments, **options)
        return None

    def save_overload(self, *arguments: Any, **options: Any) -> None:
        with suppress(Exception):
            self._save(*arguments, **options)

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        compiler = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, bool(numba.config.BOUNDSCHECK)
        key = repr((_MODULES, compiler, codegen.magic_tuple(), self._module, str(signature)))
        name = f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.nbc"
        return [folder / name for folder in _folders()]

    def _load(self, signature: Any, context: Any) -> Any:
        from numba.core.compiler import CompileResult

        context.refresh()
        for path in self._paths(signature, context.codegen()):
            with suppress(OSError, EOFError, pickle.UnpicklingError):  # absent, or cut short by a crash
                return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))
        return None

    def _save(self, signature: Any, compiled: Any) -> None:
        from numba.core.serialize import dumps

        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        if _digest_modules() != _MODULES:  # after an upgrade, a running process may mix two versions
            return
        for path in self._paths(signature, compiled.codegen):
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                draft = path.with_suffix(f".{secrets.token_hex(8)}")
                draft.write_bytes(dumps(compiled._reduce()))
                os.replace(draft, path)
                return


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Unless nothing could tell this version's code from another's, or Numba has no place for a cache."""
    if _MODULES:
        with suppress(AttributeError):
            dispatcher._cache = KernelCache(function, dispatcher._cache)
