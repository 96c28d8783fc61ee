"""Time fit and predict on cells drawn by a seed, each beside its fastest peer at a matched objective."""

import argparse
import itertools
import os
import sys
from statistics import geometric_mean

import fastlin

from .. import report
from .cells import STORAGES, Cell, draw
from .families import ENTRIES
from .timing import Outcome, Race, measure

_LARGE = 10_000  # rows from which a fit must be twice as fast
_HASWELL = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe,+popcnt,+sse4.1,+sse4.2,+ssse3,+sse3",
}
_HEADER = (
    "| model | X | shape | fit | fastest peer | speed-up | predict, one row | predict, all rows |\n"
    "|---|---|---:|---:|---|---:|---:|---:|"
)


def _targets(outcome: Outcome) -> list[tuple[Race, float]]:
    return [(outcome.fit, 2 if outcome.cell.n >= _LARGE else 1), (outcome.one_row, 1), (outcome.all_rows, 1)]


def _line(outcome: Outcome) -> str:
    cell, fit = outcome.cell, outcome.fit
    notes = [outcome.status] * (outcome.status != "optimal") + [f"{outcome.excess:+.0e}"] * (outcome.excess > 1e-8)
    speedups = [
        "over " * race.is_floor + report.factor(race.speedup) + ", **missed**" * (race.speedup < target)
        for race, target in _targets(outcome)
    ]
    times = [", ".join([report.duration(fit.ours), *notes]), f"{fit.peer} {report.duration(fit.theirs)}"]
    return f"| {' | '.join([cell.model, cell.storage, f'{cell.n:,} x {cell.d}', *times, *speedups])} |"


def _summary(outcomes: list[Outcome]) -> str:
    lines = ["| call | cells | least speed-up | geometric mean | missed |", "|---|---:|---:|---:|---:|"]
    fits, one_row, all_rows = zip(*map(_targets, outcomes), strict=True)
    groups = {
        f"fit, under {_LARGE:,} rows": [pair for pair in fits if pair[1] == 1],
        f"fit, {_LARGE:,} rows or more": [pair for pair in fits if pair[1] > 1],
        "predict, one row": one_row,
        "predict, all rows": all_rows,
    }
    for name, pairs in groups.items():
        if speedups := [race.speedup for race, _ in pairs]:
            figures = map(report.factor, (min(speedups), geometric_mean(speedups)))
            missed = sum(race.speedup < target for race, target in pairs)
            lines.append(f"| {name} | {len(pairs)} | {' | '.join(figures)} | {missed} |")
    return "\n".join(lines)


def _shape(text: str) -> tuple[int, int]:
    rows, columns = text.split("x")
    return int(rows), int(columns)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.grid", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", type=int, default=60)
    parser.add_argument("--models", nargs="+", choices=ENTRIES, default=list(ENTRIES))
    parser.add_argument("--storages", nargs="+", choices=STORAGES, default=list(STORAGES))
    parser.add_argument("--shapes", nargs="+", type=_shape, metavar="NxD", help="time all of these instead of a draw")
    parser.add_argument("--haswell", action="store_true", help="compile the kernels without AVX-512")
    parser.add_argument("--write", action="store_true", help="put the tables in the docs")
    options = parser.parse_args()
    if slowing := set(report.SLOW_THE_PEERS) & set(os.environ):
        parser.error(f"unset {' and '.join(slowing)}, which would slow the peers")
    if options.haswell and not _HASWELL.items() <= os.environ.items():  # Numba has read the environment already
        os.execve(sys.executable, sys.orig_argv, os.environ | _HASWELL)
    if options.shapes:
        choices = itertools.product(options.models, options.storages, options.shapes)
        cells = [Cell(model, storage, *shape, options.seed) for model, storage, shape in choices]
    else:
        cells = draw(options.cells, options.seed, options.models, options.storages)

    fastlin.warm_up()  # once, for all the children
    print(_HEADER)
    outcomes = []
    for cell in cells:
        outcomes.append(measure(cell, ENTRIES[cell.model]))
        print(_line(outcomes[-1]), flush=True)
    print(summary := f"\n{_summary(outcomes)}\n\nThese are the {len(cells)} cells of `--seed {options.seed}`.")
    if options.write:
        section = "grid haswell" if options.haswell else "grid"
        report.write_section(section, summary.strip())
        report.write_section(f"{section} cells", "\n".join([_HEADER, *map(_line, outcomes)]))


if __name__ == "__main__":
    main()
