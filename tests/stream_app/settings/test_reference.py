from stream_app.settings.reference import table
from tests.support.manual import ROOT

PAGE = ROOT / "docs/settings.md"


def test_the_manual_lists_the_settings_as_they_are():
    assert PAGE.read_text().endswith(table()), "run `make docs`"


def test_every_setting_is_explained():
    assert [row for row in table().splitlines() if row.endswith("|  |")] == []
