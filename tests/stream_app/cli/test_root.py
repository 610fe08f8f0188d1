"""The command line: help, exit statuses and what reaches the terminal."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from stream_app import terminal
from stream_app.cli import COMMANDS, main

_HELP_EVERYWHERE = """
import sys
from stream_app.cli import COMMANDS, main
for call in [[], *([name] for name in COMMANDS)]:
    main([*call, "--help"], standalone_mode=False)
sys.exit(" ".join({"numpy", "numba", "pydantic", "rich", "kafka"} & set(sys.modules)) or 0)
"""


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-c", _HELP_EVERYWHERE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Usage:") == len(COMMANDS) + 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["missing.csv"], "missing.csv"),
        (["--set", "fusion.windw=1h"], "fusion.windw"),
        (["--set", "fusion.window=soon"], "fusion.window"),
        (["--every", "often"], "--every"),
        (["--every", "0"], "--every"),
        (["--since", "yesterday"], "--since"),
        (["--since", "2024-02-01", "--until", "2024-01-01"], "--since"),
        (["--kind", "letters"], "--kind"),
        (["--map", "sender"], "--map"),
        (["--columns", "sender,,time"], "--columns"),
        (["--encoding", "rot13"], "--encoding"),
        (["--delimiter", "::"], "--delimiter"),
        (["--export", "graph.png"], "--export"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_what_is_wrong(replay, saved, arguments, named):
    results = replay(saved("m.csv", "from,to\na,b\n"), *arguments, status=2)
    assert named in results.output
    assert not results.folder.exists()


def test_results_never_overwrite_the_input(saved, tmp_path):
    path = saved("dead-letters.jsonl", [{"node": "ann"}])
    result = CliRunner().invoke(main, ["replay", str(path), "--out", str(tmp_path)])
    assert (result.exit_code, path.read_text()) == (2, '{"node": "ann"}\n')


def test_a_failure_of_the_system_is_one_line_and_exits_with_1(replay, saved):
    path = saved("m.csv", "from,to\na,b\n")
    output = replay(path, "--export", path / "graph.gexf", status=1).output
    assert output.startswith("Error: ")
    assert output.count("\n") == 1


def test_off_a_terminal_only_long_work_reports_progress(capsys, monkeypatch):
    with terminal.progress() as report:
        report("Quick", 1, 2)
        monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0)
        report("Reading \x1b[2J", 1500, 3000)
    assert capsys.readouterr() == ("", "Reading \\x1b[2J 1,500 of 3,000\n")
