import numpy as np
import pytest

import fingerprints
from bench.datasets import data_path

from ..test_examples import figures, run_example


def test_the_example_on_its_own_rows_agrees_with_the_theory(tmp_path):
    output = run_example("fingerprints.py", folder=tmp_path)
    distinct = len({row.tobytes() for row in fingerprints.generated_fingerprints()})
    assert figures(output, "distinct rows") == figures(output, "distinct codes") == [f"{distinct:,}"]
    table = np.loadtxt(output.replace(">=", "").split("\nSaved")[0].splitlines()[-6:])
    assert (tmp_path / "figures" / "fingerprints.png").exists()
    assert table[0, 1] == pytest.approx(table[0, 2], rel=0.3)
    assert (table[:, 3] >= table[:, 4] - 0.05).all()


def test_the_real_fingerprints_have_1013_distinct_rows(tmp_path):
    output = run_example("fingerprints.py", data_path("caco_fingerprints/caco_fp.npz"), folder=tmp_path)
    assert figures(output, "distinct rows") == figures(output, "distinct codes") == ["1,013"]


def test_the_reader_names_what_is_wrong(tmp_path):
    (tmp_path / "text.npz").write_text("0101")
    np.savez(tmp_path / "unnamed.npz", np.ones((2, 9), np.uint8))
    np.savez(tmp_path / "unpacked.npz", bits=np.ones((2, 9), np.uint8), n_bits=9)
    for name, message in {"text": "not a .npz", "unnamed": "lacks the arrays", "unpacked": "np.packbits"}.items():
        with pytest.raises(ValueError, match=message):
            fingerprints.read_fingerprints(tmp_path / f"{name}.npz")
