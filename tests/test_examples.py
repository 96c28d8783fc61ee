"""The examples, run as a user runs them."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.model_selection import train_test_split

import credit
import loans
import regression
import regression_data
from bench import datasets
from bench.datasets import kaggle_path

ROOT = Path(__file__).resolve().parent.parent
HEADER = ",".join(["", loans.KAGGLE_LABEL, *loans.TASK_FEATURES, *loans.LATE_PAYMENTS])


def run_example(name, *arguments, folder):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(example, path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", str(path)])
    with pytest.raises(SystemExit, match="2"):
        example.main()
    return capsys.readouterr().err


def figures(output, label):
    return re.search(rf"^\s*{label}\s+(.*)$", output, re.MULTILINE)[1].split()


def test_credit_example_on_the_bundled_loans(tmp_path):
    output = run_example("credit.py", folder=tmp_path)
    assert figures(output, "it confirms ours")[:2] == ["yes", "yes"]
    assert all(float(auc) > 0.8 for auc in figures(output, "test AUC"))


def test_credit_example_on_the_credit_task(tmp_path):
    output = run_example("credit.py", kaggle_path(), folder=tmp_path)
    assert figures(output, "objective")[:2] == ["0.623007804", "0.825228266"]
    assert figures(output, "test AUC")[:2] == ["0.780", "0.776"]
    assert float(figures(output, "bank model's test AUC")[0].rstrip(",")) > 0.85
    assert "Three limits at once" in output  # the example fails unless it meets them
    assert sorted(path.name for path in tmp_path.glob("figures/*")) == ["credit-bank-model.png", "credit-descent.png"]


def test_credit_example_names_a_missing_file(monkeypatch, capsys):
    assert "No such file" in refusal(credit, "nowhere.csv", monkeypatch, capsys)


@pytest.mark.parametrize(("name", "separator"), [("plain.csv", ","), ("semicolons.csv", ";"), ("tabs.csv.gz", "\t")])
def test_kaggle_reader_takes_files_as_spreadsheets_save_them(tmp_path, name, separator):
    text = f"\ufeffLoans\r\n\r\n{HEADER}\r\n1,1, 0.5,45,0.8,NA,13,6,2,2,0,0\r\n,,,,,,,,,,,\r\n".replace(
        ",", separator
    ).encode()
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    X, y = loans.read_kaggle(tmp_path / name)
    assert (list(y), list(X.fillna(-1).iloc[0])) == ([1], [0.5, 45, 0.8, -1, 13, 6, 2, 2, 0, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER.replace("age", "years"), "lacks the columns"),
        (f'{HEADER}\n1,1,0.5,45,0.8,"9,120",13,6,2,2,0,0', "record 1: MonthlyIncome must be a plain number"),
        (f"{HEADER}\n1,,0.5,45,0.8,9120,13,6,2,2,0,0", "SeriousDlqin2yrs must be a plain number"),
        (f"{HEADER}\n1,2,0.5,45,0.8,9120,13,6,2,2,0,0", "SeriousDlqin2yrs must be 0 or 1"),
        (f"{HEADER}\n1,1,0.5,45,0.8,9120,13,6,2,2,0,0", "needs 51,527 complete rows, not 1"),
        ("", "must start with Kaggle's header"),
        ("caf\xe9", "cannot be read"),
    ],
)
def test_kaggle_reader_names_what_is_wrong(tmp_path, text, message):
    (tmp_path / "loans.csv").write_text(text, "latin-1")
    with pytest.raises(ValueError, match=message):
        loans.credit_task(tmp_path / "loans.csv")


def test_regression_example_comes_within_a_tenth_of_lightgbm_on_diamonds(tmp_path):
    output = run_example("regression.py", folder=tmp_path)
    assert output.count("optimal") == 3
    assert float(re.search(r"([\d.]+) times LightGBM", output)[1]) <= 1.1


def test_the_expanded_model_comes_within_a_tenth_of_lightgbm_on_casp():
    table = regression.compare(
        train_test_split(*datasets.regression("CASP"), train_size=0.8, random_state=0), gamma=0.2
    )
    assert table.loc[regression.EXPANDED, "test MAE"] <= 1.1 * table.loc[regression.LIGHTGBM, "test MAE"]


def test_song_reader_and_split(monkeypatch, capsys):
    path = datasets.data_path("yearpredictionmsd_head/head.csv.gz")
    assert "needs all 515,345 rows, not 1,176" in refusal(regression, path, monkeypatch, capsys)
    monkeypatch.setattr(regression, "SONG_TRAIN_ROWS", 1100)
    monkeypatch.setattr(regression, "SONG_TEST_ROWS", 76)
    X_train, X_test, y_train, y_test = regression.song_split(path)
    assert (X_train.shape, X_test.shape, y_test.shape) == ((1100, 90), (76, 90), (76,))
    assert (y_train[0], X_train[0, 0]) == (2001, 49.94357)


SONG = "2001" + ",-1.5" * 90 + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SONG.replace("\n", "\r\n") * 2,
        "Songs\n\nyear" + ",timbre" * 90 + "\n" + SONG * 2,
        SONG.replace(",", "\t") * 2,
        SONG.replace(",", ";").replace(".", ",") * 2,
        SONG.replace("\n", ",,\n") * 2 + ",,,\n",
    ],
    ids=["Windows", "title and header", "tabs", "decimal commas", "empty cells around"],
)
def test_song_reader_takes_files_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "songs.txt").write_bytes(text.encode())
    X, y = regression_data.read_songs(tmp_path / "songs.txt")
    assert (X.tolist(), y.tolist()) == ([[-1.5] * 90] * 2, [2001] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("year,a\n", "must start with a year"),
        (SONG[:-6], "not 90 fields"),
        (SONG + SONG.replace("-1.5", "", 1), "record 2: feature 1 must be a plain number"),
    ],
    ids=["no records", "a column short", "an empty cell"],
)
def test_song_reader_names_what_is_wrong(tmp_path, text, message):
    (tmp_path / "songs.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        regression_data.read_songs(tmp_path / "songs.txt")
