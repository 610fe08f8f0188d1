import ast
from pathlib import Path

import engine

FORBIDDEN = {"stream_app", "asyncio", "kafka", "aiokafka", "faust"}


def test_the_engine_imports_nothing_of_the_service():
    imported = set()
    for source in Path(engine.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module)
    assert "numpy" in imported
    assert not {name.split(".")[0] for name in imported} & FORBIDDEN
