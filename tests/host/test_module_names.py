"""import-linter sees only import statements, so a module that is named in a string would be a hidden dependency."""

import ast
import re

from tests.support.tools import ROOT


def strings_in_code(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return [node.value for node in constants if isinstance(node.value, str)]


def test_no_string_in_the_source_names_a_module_of_ours():
    sources = list((ROOT / "tray_app").rglob("*.py"))
    found = [
        f"{path.relative_to(ROOT)}: {text}"
        for path in sources
        for text in strings_in_code(path)
        if re.search(r"\btray_app\b", text)
    ]
    assert sources
    assert found == []
