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

_CORE = __name__.rpartition(".")[0]


def _digest_modules(package: str) -> str | None:
    """Of a package's modules, as source or compiled, in a folder or an archive. None if they cannot be read."""
    with suppress(Exception):  # an importer need not offer its files
        suffixes = tuple(machinery.all_suffixes())
        modules = {file.name: file for file in resources.files(package).iterdir() if file.name.endswith(suffixes)}
        if any("__init__" + suffix in modules for suffix in suffixes):
            contents = b"".join(name.encode() + modules[name].read_bytes() for name in sorted(modules))
            return hashlib.sha256(contents).hexdigest()
    return None


_at_import = cache(_digest_modules)
_at_import(_CORE)


def _packages(module: str) -> tuple[str, ...]:
    """Those that hold every constant which its kernels use: they import only from their own and from this one."""
    own = module.rpartition(".")[0]
    return (_CORE,) if own == _CORE else (_CORE, own) if own.endswith((".kernels", "._losses")) else ()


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
        modules = [*map(_at_import, _packages(self._module))]
        key = repr((modules, compiler, codegen.magic_tuple(), self._module, str(signature)))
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
        # After an upgrade, a running process may mix two versions.
        if any(_digest_modules(package) != _at_import(package) for package in _packages(self._module)):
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
    if (packages := _packages(function.__module__)) and all(map(_at_import, packages)):
        with suppress(AttributeError):
            dispatcher._cache = KernelCache(function, dispatcher._cache)
