import json
import re
import tomllib

from tests.support.manual import ROOT

PAGE = "docs/guide-topic.md"


def test_the_guides_settings_are_those_of_its_example_file():
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / PAGE).read_text(), re.DOTALL)
    assert tomllib.loads("".join(blocks)) == tomllib.loads(
        (ROOT / "examples/forum.toml").read_text()
    )


def test_the_guides_commands_give_its_table_through_replay_and_kafka(manual, kafka):
    replay, send, run, tail = manual.blocks(PAGE, {"localhost:9092": kafka.address})
    manual.run(replay)
    manual.run(send)
    with manual.running(run, until=r"http://127\.0\.0\.1:\d+"):
        lines = manual.run(tail).splitlines()
    assert sorted(lines) == sorted(
        (manual.folder / "trial/decisions.jsonl").read_text().splitlines()
    )

    table = re.findall(r"^\| (p\d) \| \S+ \| `(\S+)` \| `(\S+)`", (ROOT / PAGE).read_text(), re.M)
    decided = {(d["id"], d["content"], d["decision"]): d for d in map(json.loads, lines)}
    assert decided.keys() == {tuple(cell.replace("\\", "") for cell in row) for row in table}
    assert decided["p4", "Spam", "Genuine"]["conflict"] == round(0.95 * 0.95 * 0.9 * 0.9, 6)
