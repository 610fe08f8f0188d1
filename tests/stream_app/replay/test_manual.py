"""The commands of the pages about files run as they are printed."""

import json
import urllib.request

import pytest


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as response:
        return response.read().decode()


@pytest.mark.server
def test_the_guide_leads_from_a_csv_to_decisions_a_split_and_the_dashboard(manual):
    *steps, serve = manual.blocks("docs/guide-csv.md")
    printed = "".join(map(manual.run, steps))
    shown = manual.blocks("docs/guide-csv.md", language="text")
    assert all(block in printed for block in shown), printed

    lines = (manual.folder / "weekly/communities.jsonl").read_text().splitlines()
    records = [record for record in map(json.loads, lines) if record["method"] == "sugeno"]
    assert {record["snapshot"] for record in records if record["event"] == "split"} == {5}
    with manual.running(serve, until=r"http://\S+") as address:
        assert "<html" in fetch(address[0])
        assert 'outcome="decided"} 1032' in fetch(f"{address[0]}/metrics")


def test_the_commands_of_the_reference_run(manual):
    for block in manual.blocks("docs/files.md"):
        assert "Results are in" in manual.run(block)
