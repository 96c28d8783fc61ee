"""Every code sample in the docs runs, and every link leads somewhere."""

import re
import shlex
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

import fastlin

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(.*?)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]


def samples(page, *languages):
    return [code for language, code in FENCE.findall(page.read_text("utf-8")) if language in languages]


def each_page(*languages):
    pages = [page for page in PAGES if not languages or samples(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_no_sample_is_in_a_language_that_goes_unchecked():
    assert {language for page in PAGES for language, _ in FENCE.findall(page.read_text("utf-8"))} == {"python", "sh"}


@each_page("python")
def test_python_samples_run_and_print(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(samples(page, "python")), {})
    assert capsys.readouterr().out


@each_page("sh")
def test_shell_samples_run_their_inline_python(page):
    """The rest install packages or run benchmarks: `.ci/run` runs the README's, and the next test checks the names."""
    words = shlex.split("\n".join(samples(page, "sh")), comments=True)
    assert any(word.endswith(("python", "pip")) or word.startswith(".ci/") for word in words)
    for code in (words[k + 1] for k, word in enumerate(words) if word == "-c"):
        exec(code, {})


@each_page()
def test_links_files_modules_and_extras_exist(page):
    text, missing = page.read_text("utf-8"), []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        path = page.parent / target if target else page
        missing += [f"{target}#{anchor}"] * (not path.exists() or bool(anchor and anchor not in anchors(path)))
    paths = re.findall(r"(?<![\w/])(?:examples|tests|bench|\.ci)/[\w/]+(?:\.py)?", text)
    missing += [path for path in paths if not (ROOT / path).exists()]
    missing += [name for name in re.findall(r"python3? -m ([\w.]+)", text) if name != "pip" and not find_spec(name)]
    missing += [name for names in re.findall(r"'\.\[(.*?)\]'", text) for name in names.split(",") if name not in EXTRAS]
    assert missing == []


def test_the_map_of_the_code_names_only_files_that_exist():
    files = [path.as_posix() for path in ROOT.glob("fastlin/**/*.py")]
    named = re.findall(r"`(?!tests/)([\w/]+\.py)`", prose(ROOT / "docs" / "code.md"))
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readme_links_every_page_and_the_pages_name_every_public_call():
    readme, manual = prose(ROOT / "README.md"), "".join(map(prose, ROOT.glob("docs/*.md")))
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
    assert [name for name in fastlin.__all__ if not re.search(rf"`(fastlin\.)?{name}\b", manual)] == []
