"""`functools.cached_property` without its lock, which in Python 3.11 makes the fits of all threads wait for one."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    def __init__(self, find: Callable[[Any], Value]) -> None:
        self._find = find

    def __get__(self, instance: Any, owner: Any = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._find.__name__] = self._find(instance)
        return value
