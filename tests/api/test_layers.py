import ast
from pathlib import Path

import earmark.api

LOWER_LAYERS = {"store", "_store", "database", "objects", "storage", "recordings", "wakeups"}


def test_no_api_module_reaches_the_store_through_a_use_case():
    """The import contract cannot see attributes, such as `service.profiles.store`."""
    modules = list(Path(earmark.api.__file__).parent.rglob("*.py"))

    found = [
        f"{path.name}:{node.lineno} .{node.attr}"
        for path in modules
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and node.attr in LOWER_LAYERS
    ]

    assert modules
    assert found == []
