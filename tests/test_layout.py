"""The shape of the source: no import circles, and a language in one folder."""

import ast
import graphlib
from pathlib import Path

import grimp
import pytest

from engine.text.languages.registry import LANGUAGES

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("engine", "studio", "benchmarks", "scripts") for path in (ROOT / top).rglob("*.py")]


def test_no_modules_import_each_other_in_a_circle():
    """Imports inside functions, and those under TYPE_CHECKING, count too."""
    graph = grimp.build_graph("engine", "studio", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "engine.codecs.tokenizing" in imports["engine.jobs.corpus_jobs"]  # It is imported inside a function.
    try:
        graphlib.TopologicalSorter(imports).prepare()
    except graphlib.CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_few_files_outside_the_languages_name_one_other_than_english():
    codes = set(LANGUAGES) - {"en"}
    naming = set()
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and node.value in codes:
                naming.add(path)
    outside = [path for path in naming if not path.is_relative_to(ROOT / "engine/text/languages")]
    assert len(outside) < len(naming) and len(outside) <= 6, outside  # Three are models' own lists.
