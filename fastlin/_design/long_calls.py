"""BLAS and LAPACK cannot be interrupted, so a long call runs on another thread while this one listens for Ctrl-C."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import numpy as np

from .threads import serial_blas

Answer = TypeVar("Answer")

LONG = 1e10  # operations: a tenth of a second or more


def interruptible(operations: float, function: Callable[..., Answer], *arguments: Any) -> Answer:
    """`function` must release the GIL, as NumPy does and most of `scipy.linalg` does not.

    After Ctrl-C it runs to its end, and its answer is dropped. The process waits for that before it exits, since
    BLAS would crash if it were unloaded first.
    """
    if operations < LONG:
        return function(*arguments)
    answer: Future[Answer] = Future()

    def run() -> None:
        try:
            with serial_blas(sys.maxsize):
                value = function(*arguments)
            answer.set_result(value)
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=run, name="fastlin-long-call").start()
    return answer.result()


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two matrices."""
    return interruptible(2.0 * left.size * right.shape[1], np.matmul, left, right)
