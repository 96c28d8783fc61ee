"""Run many hard problems for each solver, and fail on any fault, or if over 0.5% are unproven or 10% unchecked."""

import argparse
import sys
from collections import Counter

from fastlin._solvers.result import ProofError

from .families import TRIALS, run_trial
from .verdict import FALSE_BOUND, FAULTS, SOLVED, UNCHECKED, UNPROVEN, Verdict

_MOST = {UNPROVEN: 0.005, UNCHECKED: 0.1} | dict.fromkeys(FAULTS, 0)  # shares of the problems


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.stress", description=__doc__)
    parser.add_argument("solvers", nargs="*", metavar="solver", help=f"any of {list(TRIALS)}; by default all")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    has_failed = False
    for name in options.solvers or TRIALS:
        counts = Counter()
        for seed in range(options.first, options.first + options.count):
            try:
                verdict = run_trial(name, seed)
            except ProofError as error:
                verdict = Verdict(FALSE_BOUND, str(error))
            except Exception as error:
                error.add_note(f"in {name}, seed {seed}")
                raise
            counts[verdict.kind] += 1
            if verdict.kind not in (SOLVED, UNCHECKED):
                print(f"{name} {seed}: {verdict.kind}: {verdict.details}", flush=True)
        print(f"{name}: {dict(counts)}", flush=True)
        has_failed |= any(counts[kind] > share * options.count for kind, share in _MOST.items())
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
