"""What ten times the rows cost in time and memory, and what a second core gains: `python -m bench.grid.growth`."""

import argparse
import tracemalloc
import warnings
from functools import partial
from typing import Any

from .. import report
from .cells import Call, Cell
from .families import ENTRIES
from .timing import best_time

_ROWS, _COLUMNS = (100_000, 1_000_000), 30


def _peak_bytes(call: Call) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _line(name: str) -> str:
    entry, times, peaks = ENTRIES[name], [], []
    for n in _ROWS:
        data = Cell(name, "C", n, _COLUMNS, 0).data(entry)
        model: Any = entry.make(data).set_params(n_jobs=2)
        fit = partial(model.fit, data.X, data.y)
        times.append(best_time(fit, 0.3))
        peaks.append(_peak_bytes(fit))
    model.set_params(n_jobs=1)
    cells = [
        name,
        *map(report.duration, times),
        f"{times[1] / times[0]:.1f}x",
        f"{peaks[1] / 1e6:.0f} MB",
        f"{peaks[1] / peaks[0]:.1f}x",
        f"{best_time(fit, 0.3) / times[1]:.1f}x",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.grid.growth", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=ENTRIES, default=list(ENTRIES))
    parser.add_argument("--write", action="store_true", help="put the table in the docs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    small, large = (f"{n:,} x {_COLUMNS}" for n in _ROWS)
    lines = [
        f"| model | {small} | {large} | time ratio | peak memory | memory ratio | gain from a second core |",
        "|---|---:|---:|---:|---:|---:|---:|",
        *map(_line, options.models),
    ]
    print(text := "\n".join(lines))
    if options.write:
        report.write_section("growth", text)


if __name__ == "__main__":
    main()
