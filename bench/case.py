"""What a benchmark case is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

OURS = "fastlin"

# Given the problem, an adapter does its untimed set-up and returns the call to time.
Adapter = Callable[[Any], Callable[[], Any]]


@dataclass(frozen=True)
class Case:
    name: str
    problem: Callable[[], Any]
    ours: Adapter
    peers: Mapping[str, Adapter]
    objective: Callable[[Any, Any], float] | None  # of (problem, what a timed call returned): lower is better
    target: float = 2.0  # the least speed-up that counts as met
