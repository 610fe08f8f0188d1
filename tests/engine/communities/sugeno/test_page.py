import doctest
from pathlib import Path


def test_the_example_in_the_manual_runs_as_shown():
    page = Path(__file__).parents[4] / "docs" / "sugeno.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed
