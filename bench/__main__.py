"""Run the benchmarks and rewrite their sections of docs/benchmarks.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from . import report, startup


def main() -> None:
    sections = [*report.SUITES, "startup"]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=f"any of {sections}; by default all")
    parser.add_argument("--only", default="", metavar="TEXT", help="print the cases with TEXT in their name instead")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the raw results there, and the page alone")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(sections):
        parser.error(f"no such section: {', '.join(unknown)}")
    rewrites = not options.only and not options.keep and bool(os.environ.get("FASTLIN_DATA"))
    environment = {name: value for name, value in os.environ.items() if name not in report.SLOW_THE_PEERS}

    for section in options.sections or sections:
        if section == "startup":
            if options.only:  # its table has no cases to choose from
                continue
            print(text := startup.table())
            if rewrites:
                report.write_section(section, text)
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = (options.keep or Path(folder)) / f"{section}.json"
            command = [sys.executable, "-m", "pytest", "-q", Path(__file__).parent, "--benchmark-quiet"]
            command += ["-W", "ignore:Not saving anything"]  # --only may leave a section with no case
            selection = {"BENCH_SUITE": section, "BENCH_ONLY": options.only}
            path.write_text("")  # and then with no results
            subprocess.run([*command, f"--benchmark-json={path}"], env=environment | selection, check=True)
            results = json.loads(path.read_text() or '{"benchmarks": []}')
        rows = report.rows_by_suite(results)[section]
        if options.only and not rows:
            print(f"No case in {section} has {options.only!r} in its name.")
            continue
        print(report.table(rows))
        if rewrites:
            report.write_suite(section, rows, results["machine_info"])


if __name__ == "__main__":
    main()
