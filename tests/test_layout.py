"""The shape of the source that keeps a model, a language or a layout in one folder."""

import ast
from pathlib import Path

from engine.text.languages.registry import LANGUAGES

ROOT = Path(__file__).parents[1]
SOURCES = [path for top in ("engine", "studio", "benchmarks", "scripts") for path in (ROOT / top).rglob("*.py")]


def test_few_files_outside_the_languages_name_one_other_than_english():
    codes = set(LANGUAGES) - {"en"}
    naming = set()
    for path in SOURCES:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and node.value in codes:
                naming.add(path)
    outside = [path for path in naming if not path.is_relative_to(ROOT / "engine/text/languages")]
    assert len(outside) < len(naming) and len(outside) <= 5, outside
