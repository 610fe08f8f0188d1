import time

import pytest

from stream_app.settings import Settings
from stream_app.settings.web import WebSettings
from stream_app.web.live import LiveView
from stream_app.web.live.mix import BARS
from stream_app.web.live.recent import BLOCK_ROWS
from tests.support.dashboard import NOON, clique, letter, team

YEAR = 365 * 86_400


def bars(mix):
    return {bar["time"] - NOON: bar["messages"] for bar in mix["bars"]}


def test_old_decisions_are_forgotten_but_stay_counted(serve):
    site = serve(web={"recent": 100})
    for batch, rows in enumerate([3000, 3000, 3000, 3 * BLOCK_ROWS, 1, 5000]):
        site.feed(*(letter("ann", f"{batch}-{row}") for row in range(rows)))
        status = site.get("status")
        assert 100 <= status["recent"] <= 100 + BLOCK_ROWS
        assert site.get("decisions", limit=1)["items"][0]["receiver"] == f"{batch}-{rows - 1}"
    assert status["totals"]["messages"] == 14_001 + 3 * BLOCK_ROWS
    assert site.get("decisions", receiver="0-0")["total"] == 0


def test_the_mix_counts_by_event_time_in_any_order_and_fills_gaps(serve):
    site = serve()
    site.feed(*(letter("ann", "bo", time=NOON + second) for second in (6, 0.5, 3)))
    site.get("status")
    site.feed(letter("ann", "bo", time=NOON + 0.9))
    assert bars(site.get("mix")) == {0: 2, 1: 0, 2: 0, 3: 1, 4: 0, 5: 0, 6: 1}
    assert bars(site.get("mix", step=5)) == {0: 3, 5: 1}


def test_the_mix_widens_its_bars_to_show_all_and_keeps_few(serve):
    site = serve()
    for day in range(3):
        times = range(NOON + day * 86_400, NOON + (day + 1) * 86_400, 60)
        site.feed(*(letter("ann", "bo", time=second) for second in times))
        site.get("status")
    mix = site.get("mix")
    assert (mix["step"], list(bars(mix).values())) == (3600, [60] * 72)
    assert list(bars(site.get("mix", step=180)).values()) == [3] * BARS
    assert max(len(level.starts) for level in site.view.traffic()[1].levels) <= 2 * BARS


def test_the_mix_of_a_live_stream_shows_its_last_day_rather_than_all(serve):
    site, now = serve(), int(time.time())
    site.feed(*(letter("ann", "bo", time=second) for second in range(now - 9 * 86_400, now, 600)))
    assert site.get("mix")["step"] == 900


@pytest.mark.parametrize("wrong", [NOON + 20 * YEAR, NOON - 40 * YEAR])
def test_one_wrong_date_does_not_move_the_mix(serve, wrong):
    site = serve()
    site.feed(*(letter("ann", "bo", time=NOON + second) for second in range(100)))
    before = site.get("mix")
    site.feed(letter("ann", "bo", time=wrong))
    assert site.get("mix") == before
    assert site.get("status")["time"] == NOON + 99


def test_a_restart_keeps_counts_timeline_map_and_links_to_messages(serve):
    site = serve()
    for name in "cba":
        site.feed(*clique(*team(name, 110 - ord(name))), letter(f"{name}0", f"{name}1", "IC"))
        site.snapshot()
    endpoints = "mix", "timeline", "map", "decisions", "flooded"
    before, status = [site.get(endpoint) for endpoint in endpoints], site.get("status")
    site.restart()
    assert [site.get(endpoint) for endpoint in endpoints] == before
    assert site.get("status")["totals"] == status["totals"]
    assert site.get("status")["run"] != status["run"]


def test_a_staged_snapshot_is_in_the_dump_before_anyone_sees_it(serve):
    site = serve()
    site.feed(*clique(*team("a")))
    site.snapshot()
    before = site.get("timeline"), site.get("map")
    site.feed(*clique(*team("b")))
    scene = site.view.stage(site.pipeline.snapshot().snapshot)
    stored = LiveView(site.view.settings)
    for piece in site.view.dump(scene=scene):
        stored.load(piece)
    assert (site.get("timeline"), site.get("map")) == before
    site.view.show(scene)
    assert site.get("timeline") != before[0]
    assert stored.timeline.events == list(site.view.timeline.events)


def test_a_view_that_becomes_an_empty_one_counts_what_is_read_again_once(serve):
    site = serve()
    settled = site.feed(letter("ann", "bo"))
    site.get("status")
    pending = site.feed(letter("ann", "cy"))
    site.view.become(LiveView(site.view.settings))
    site.view.observe(settled)
    site.view.observe(pending)
    assert site.get("status")["totals"]["messages"] == 2


def test_a_dump_as_of_an_earlier_point_leaves_out_what_will_be_read_again(serve):
    site = serve()
    site.feed(letter("ann", "bo"))
    earlier = site.view.traffic()
    again = site.feed(letter("ann", "cy"))
    for piece in list(site.view.dump(earlier)):
        site.view.load(piece)
    site.view.observe(again)
    assert [item["receiver"] for item in site.get("decisions")["items"]] == ["cy", "bo"]
    assert site.get("status")["totals"]["messages"] == 2


def test_a_dump_of_the_longest_ids_fits_kafka(serve):
    site = serve()
    names = [f"{number:0512}" for number in range(3000)]
    site.feed(*(letter(name, name, id=name, subject=name) for name in names))
    assert max(map(len, site.view.dump())) < 950_000
    site.restart()
    page = site.get("decisions", limit=500, before=1500)
    assert [item["id"] for item in page["items"]] == names[1499:999:-1]


def test_history_stored_under_other_frames_is_left_out(serve, caplog):
    site = serve()
    site.feed(letter("ann", "bo", "PC"))
    frames = {"messages": ["INC", "IC", "PNC", "PC"]}
    view = LiveView(Settings.model_validate({"belief": {"frames": frames}}))
    for piece in site.view.dump():
        view.load(piece)
    recent, mix = view.traffic()
    assert (len(recent), mix.totals.sum()) == (0, 0)
    assert "other frames" in caplog.text


def test_decisions_made_under_another_gamma_stay_counted_but_are_not_explained(serve):
    site, other = serve(), serve(belief={"gamma": {}})
    site.feed(letter("ann", "bo", "PC"))
    for piece in site.view.dump():
        other.view.load(piece)
    status = other.get("status")
    assert (status["totals"]["messages"], status["recent"]) == (1, 0)


def test_advertising_is_the_named_classes_or_else_the_usual_ones():
    assert WebSettings().advertising_mask(["PC", "PNC", "IC", "INC"]) == 0b0101
    assert WebSettings().advertising_mask(["Ham", "Spam"]) == 0b10
    assert WebSettings().advertising_mask(["work", "home"]) == 0
    assert WebSettings(advertising=["ic"]).advertising_mask(["PC", "PNC", "IC"]) == 0b100
    with pytest.raises(ValueError, match=r"web\.advertising: 'ads'"):
        WebSettings(advertising=["ads"]).advertising_mask(["Ham", "Spam"])
