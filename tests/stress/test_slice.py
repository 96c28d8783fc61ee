from collections import Counter

import pytest

from .families import TRIALS, run_trial
from .verdict import FAULTS, UNCHECKED, UNPROVEN


@pytest.mark.parametrize("name", TRIALS)
def test_hard_problems_are_solved_and_no_claim_is_false(name):
    verdicts = {seed: run_trial(name, seed) for seed in range(60)}
    assert not {seed: verdict for seed, verdict in verdicts.items() if verdict.kind in FAULTS}
    counts = Counter(verdict.kind for verdict in verdicts.values())
    assert counts[UNPROVEN] <= 1
    assert counts[UNCHECKED] <= 6
