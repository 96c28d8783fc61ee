"""Imports run one way, down the table in docs/code.md. Those inside functions count too."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import fastlin

ROOT = Path(__file__).resolve().parent.parent
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted(ROOT.glob("fastlin/**/*.py"))
}


def imports_of(module):
    path, names = FILES[module], set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            source = resolve_name("." * node.level + (node.module or ""), package)
            names |= {name if (name := f"{source}.{alias.name}") in FILES else source for alias in node.names}
    return names & FILES.keys()


# The root is left out: it imports nothing until a name is asked for.
GRAPH = {module: imports_of(module) for module in FILES if module != "fastlin"}


def depths():
    table = (ROOT / "docs" / "code.md").read_text("utf-8").split("\n\n| place |")[1].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)(?:/|\.py)`", line.split("|")[1]) for line in table.splitlines()[2:]]
    return {place: depth for depth, places in enumerate(rows) for place in places}


def test_no_import_runs_up_the_table():
    depth = depths()

    def layer(module):
        return depth[module.split(".")[1]] if "." in module else 0

    assert set(depth) == {module.split(".")[1] for module in GRAPH}
    assert [(module, name) for module, names in GRAPH.items() for name in names if layer(name) < layer(module)] == []


def test_no_modules_import_each_other():
    TopologicalSorter(GRAPH).prepare()


def test_kernels_import_only_their_own_and_the_shared_ones_so_their_digest_covers_every_constant():
    kernels = {
        module: names for module, names in GRAPH.items() if module.rpartition(".")[0].endswith(("kernels", "_losses"))
    }
    assert len({module.rpartition(".")[0] for module in kernels}) == 5
    for module, names in kernels.items():
        assert {name.rpartition(".")[0] for name in names} <= {"fastlin._kernels", module.rpartition(".")[0]}, module


def test_no_folder_is_a_long_flat_list():
    assert max(Counter(path.parent for path in FILES.values() if path.stem != "__init__").values()) <= 20


def test_type_checkers_see_the_public_names():
    tree = ast.parse(FILES["fastlin"].read_text("utf-8"))
    exported = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert exported == {*fastlin.__all__, "plot", "reference"}
