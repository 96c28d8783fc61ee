"""The cluster example, run as a user would."""

import re

import pytest

from cluster import TRUE_COEFFICIENTS

from ..test_examples import run_example


def test_the_cluster_example_recovers_the_coefficients_behind_its_files(tmp_path):
    output = run_example("cluster.py", folder=tmp_path)
    assert "optimal" in output
    for name, value in TRUE_COEFFICIENTS.items():
        assert float(re.search(rf"^{name} +(\S+)", output, re.MULTILINE)[1]) == pytest.approx(value, rel=0.1)
    assert re.search(r"mean probability (\S+), rate \1", output)
