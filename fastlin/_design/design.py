"""X, the targets and the weights of a fit, in any storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from .._input.table import Table
from .._input.tie_search import Constants, Resistance, find_ties, may_mislead
from .._input.ties import Ties
from .._kernels.sweep import TARGET, WEIGHT
from .._losses.loss import Loss, TargetSums
from .._runtime.lazy import Lazy
from .partitioned import PartitionedDesign, PartitionedTable
from .survey import Columns, centre_of, check_range, sorted_few, survey
from .tiles import Crew, TileDesign

_SIGNS = np.array([-1.0, 1.0])


class RowState(NamedTuple):
    """The rows as a loss's passes read them."""

    state: Any  # the targets, weights that sum to 1, and room for the loss's own fields; for partitions, their shards
    sums: TargetSums
    shift: float = 0.0  # taken off the targets, and to be added to the intercept
    class_factors: tuple[float, float] = (1.0, 1.0)  # which turn the weights into shares of the sample weight

    def sample_shares(self, n: int) -> np.ndarray:
        """The weights of rows in memory, with the class weights undone."""
        negative, positive = self.class_factors
        return self.state[WEIGHT, :n] * np.where(self.state[TARGET, :n] > 0, positive, negative)


class Design(ABC):
    table: Table
    rows: np.ndarray  # those that count; empty if all do
    intercept: bool
    n_threads: int
    few: np.ndarray  # see `sorted_few`
    shards: Any = None  # what each partition keeps beside X
    untied: "tuple[Any, Ties] | None"  # the design as it was given, if the table has ties imposed
    has_sought_ties = False

    @abstractmethod
    def row_state(self, loss: Loss) -> RowState: ...

    @abstractmethod
    def target_spread(self) -> float:
        """About how far the targets lie from their centre."""

    @abstractmethod
    def tied(self, ties: Ties, table: Table, shards: Any) -> Self:
        """The same rows, of a table on which the ties are imposed."""

    @property
    def n(self) -> int:
        return self.rows.size or self.table.n

    @property
    def d(self) -> int:
        return self.table.shape[1]

    @property
    def is_local(self) -> bool:
        """Whether all of X is in this process."""
        return self.shards is None

    def tiles(self, rows: RowState, is_centred: bool = True) -> tuple[TileDesign, Columns]:
        """For passes over X, with its columns' statistics from an uncounted read that checks it."""
        kind, table = TileDesign if self.is_local else PartitionedDesign, self.table
        centre, crew = centre_of(self.few, self.intercept and is_centred), Crew(self.d + self.intercept, self.n_threads)
        design = kind(table, centre, self.rows, rows.state, crew)
        columns = survey(design, rows.class_factors)
        check_range(table, columns.reach[: design.d])
        return design, columns

    def ties(self, resistance: Resistance, is_constant: Constants | None = None) -> Ties | None:
        """Those whose rounding a fit would take for a feature."""
        table, n, d = self.table, self.n, self.d
        if not may_mislead(self.few, table.grain, n, self.intercept, resistance):
            return None
        # Among more columns than rows, an L1 term finds real ones that are cheaper than any sum's rounding.
        seeks_sums = n > d or not resistance.has_l1
        return find_ties(self._on_tables, (n, d), table.grain, self.intercept, seeks_sums, is_constant)

    def without_rounding(self, resistance: Resistance, is_constant: Constants | None = None) -> Self:
        """With its ties imposed. They are sought once, so ask first with the weakest penalty that will be fitted."""
        if self.has_sought_ties or self.untied:
            return self
        self.has_sought_ties = True
        if (ties := self.ties(resistance, is_constant)) is None:
            return self
        if isinstance(self.table, PartitionedTable):
            return self.tied(ties, *self.table.tied(ties, self.shards))
        return self.tied(ties, ties.imposed(self.table), None)

    def _on_tables(self, work: Callable[[Table, np.ndarray], Any]) -> list[Any]:
        if isinstance(self.table, PartitionedTable):
            return self.table.on_parts(self.shards, work)
        return [work(self.table, self.rows)]


class ClassWeights(NamedTuple):
    """Pairs are (negative, positive)."""

    factors: tuple[float, float]  # times a sample weight, ℓ/S
    shares: tuple[float, float]  # of S
    total: float  # S

    def undone(self) -> tuple[float, float]:
        """The factors that turn ℓ/S back into shares of the sample weight."""
        sample_total = self.shares[0] / self.factors[0] + self.shares[1] / self.factors[1]
        return 1 / (self.factors[0] * sample_total), 1 / (self.factors[1] * sample_total)


def _class_mean(shares: tuple[float, float], function: Callable[[np.ndarray], np.ndarray]) -> float:
    negative, positive = function(_SIGNS).tolist()
    return shares[0] * negative + shares[1] * positive


@dataclass
class Classes(Design):
    """Targets of ±1. `state` was made for the loss that will be fitted."""

    table: Table
    rows: np.ndarray
    state: Any
    labels: np.ndarray
    weighing: ClassWeights
    intercept: bool
    n_threads: int
    untied: "tuple[Classes, Ties] | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.shards = self.state if isinstance(self.table, PartitionedTable) else None

    @Lazy
    def few(self) -> np.ndarray:
        return sorted_few(self.table, self.rows)

    def row_state(self, loss: Loss | None = None) -> RowState:
        below, above = shares = self.weighing.shares
        return RowState(self.state, TargetSums(above, below, partial(_class_mean, shares)), 0.0, self.weighing.undone())

    def target_spread(self) -> float:
        return 1.0

    def tied(self, ties: Ties, table: Table, shards: Any) -> Self:
        return replace(self, table=table, state=self.state if shards is None else shards, untied=(self, ties))
