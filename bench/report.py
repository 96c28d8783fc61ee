"""Turn pytest-benchmark's results into the tables and charts of docs/benchmarks.md."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from .case import OURS

SUITES = sorted(path.stem for path in Path(__file__).parent.glob("suites/[!_]*.py"))
PAGE = Path(__file__).resolve().parent.parent / "docs" / "benchmarks.md"

SLOW_THE_PEERS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

_CLOSE = 1e-4  # a peer further than this above our objective has not solved the problem
_AS_LOW = 1e-8  # our default tolerance

Run = dict[str, Any]


class Row(NamedTuple):
    ours: Run
    fastest: Run | None
    peers: list[Run]

    @property
    def speedup(self) -> float:
        return self.fastest["seconds"] / self.ours["seconds"] if self.fastest else math.nan

    @property
    def is_met(self) -> bool:
        return self.speedup >= self.ours["target"] and all(peer["excess"] >= -_AS_LOW for peer in self.peers)


def rows_by_suite(results: dict[str, Any]) -> dict[str, list[Row]]:
    cases: dict[tuple[str, str], dict[str, Run]] = defaultdict(dict)
    for entry in results["benchmarks"]:
        run = {"seconds": entry["stats"]["median"]} | entry["extra_info"]
        cases[run["suite"], run["case"]][run["contender"]] = run
    suites = defaultdict(list)
    for (suite, _), runs in cases.items():
        ours = runs.pop(OURS)
        for run in runs.values():
            run["excess"] = (
                (run["objective"] - ours["objective"]) / (ours["objective"] or 1) if "objective" in run else 0
            )
        present = [run for run in runs.values() if "outcome" not in run]
        solved = [run for run in present if run["excess"] <= _CLOSE]
        fastest = min(solved or present, key=lambda run: run["seconds"], default=None)
        suites[suite].append(Row(ours, fastest, list(runs.values())))
    return suites


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def factor(value: float) -> str:
    return f"{value:,.0f}x" if value >= 20 else f"{value:.1f}x" if value >= 2 else f"{value:.2f}x"


def _peer(run: Run) -> str:
    if "outcome" in run:
        return f"{run['contender']} {run['outcome']}"
    excess = f" ({run['excess']:+.0e})" if abs(run["excess"]) > _AS_LOW else ""
    return f"{run['contender']} {duration(run['seconds'])}{excess}"


def table(rows: list[Row]) -> str:
    lines = [
        "| problem | fastlin | fastest peer | speed-up | target | other peers | objective | accesses | peak memory |",
        "|---|---:|---|---:|---|---|---:|---:|---:|",
    ]
    for row in rows:
        ours = row.ours
        cells = [
            ours["case"],
            duration(ours["seconds"]),
            _peer(row.fastest) if row.fastest else "",
            f"**{factor(row.speedup)}**" if row.fastest else "",
            f"{ours['target']:.3g}x" + ("" if row.is_met else ", **missed**"),
            "; ".join(_peer(run) for run in row.peers if run is not row.fastest),
            f"{ours['objective']:.9g}" if "objective" in ours else "",
            f"{ours['accesses']:.1f}" if ours["accesses"] else "",
            f"{ours['peak_bytes'] / 1e6:.1f} MB",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def chart(rows: list[Row], path: Path) -> None:
    rows = [row for row in reversed(rows) if row.fastest]
    figure = Figure(figsize=(9, 1 + 0.28 * len(rows)), layout="constrained")
    ax = figure.subplots()
    names = [row.ours["case"] for row in rows]
    colours = ["#2b6cb0" if row.is_met else "#dd8452" for row in rows]
    bars = ax.barh(names, [row.speedup - 1 for row in rows], left=1, color=colours)
    ax.bar_label(bars, [factor(row.speedup) for row in rows], padding=3)
    ax.set(xscale="log", xlabel="speed-up over the fastest peer (orange: below its target)")
    ax.set_xlim(min(1, *(row.speedup / 3 for row in rows)), 3 * max(row.speedup for row in rows))
    ax.set_ylim(-0.7, len(rows) - 0.3)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)


def write_section(name: str, text: str) -> None:
    """Replace what stands between the section's two markers."""
    section = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page, found = section.subn(lambda match: f"{match[1]}{text}\n{match[2]}", PAGE.read_text("utf-8"))
    if not found:
        raise LookupError(f"{PAGE} has no section marked <!-- {name} -->.")
    PAGE.write_text(page, "utf-8")


def write_suite(suite: str, rows: list[Row], machine: dict[str, Any]) -> None:
    picture = Path("images") / f"speed-{suite}.png"
    chart(rows, PAGE.parent / picture)
    hardware = f"Measured on {machine['cpu']['count']} cores of an {machine['cpu']['brand_raw']} processor."
    write_section(suite, f"![Speed-ups]({picture.as_posix()})\n\n{table(rows)}\n\n{hardware}")
