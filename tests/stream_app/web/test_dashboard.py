"""The dashboard in Chromium, over the real pipeline."""

import re
from itertools import islice
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from benchmarks.local_kafka import free_ports
from stream_app.demo.simulation import HIJACK, Simulation
from tests.support.dashboard import HOSTILE_IDS, NOON, Site, clique, letter, team

expect.set_options(timeout=20_000)

PAGES = ["", "decisions", "communities", "timeline", "advertising", "search"]
PICTURE = "document.querySelector('canvas').toDataURL()"


@pytest.fixture(scope="module")
def demo():
    """The demo's plot, up to where an account has been hijacked."""
    site = Site(communities={"window": 10}, fusion={"window": 10}).start()
    site.news = []
    for number, tick in enumerate(islice(Simulation(NOON * 10**6), HIJACK.start + 15), 1):
        site.play(tick.records)
        site.news += tick.news
        if number % 10 == 0:
            site.snapshot()
    yield site
    site.stop()


@pytest.fixture
def teams(serve):
    site = serve()
    site.feed(*clique(*team("a", 16)), *clique(*team("b")), letter("a0", "a1", "PNC"))
    site.snapshot()
    return site


def visit(page, site, path="", **query):
    page.goto(f"{site.url}/#/{path}?{urlencode(query)}")
    expect(page.locator("#pulse")).to_have_text(re.compile("Connected|Live"))


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def column(region, number):
    return region.locator(f"tbody td:nth-child({number})")


def picture(page):
    """The map, once what was asked of it has been painted."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(PICTURE)


def test_the_overview_says_what_flows_what_changed_and_who_is_flooded(page, demo):
    visit(page, demo)
    latest, flooded = demo.get("decisions")["items"][0], demo.get("flooded")["items"][0]
    expect(page.locator(".tile b").first).to_have_text(f"{demo.pipeline.tally.decisions:,}")
    expect(column(card(page, "Live decisions"), 2).first).to_have_text(latest["sender"])
    expect(column(card(page, "Flooded with advertising"), 1).first).to_have_text(flooded["node"])
    for change in ("absorbed", "broke off from", "was born"):
        expect(card(page, "What just changed")).to_contain_text(change)
    expect(page.locator(".bars > div")).to_have_count(len(demo.get("mix")["bars"]))


def test_why_a_message_was_overruled_is_two_clicks_from_the_overview(page, demo):
    visit(page, demo)
    page.get_by_role("link", name="sender and link outweighed").click()
    expect(page.get_by_label("Show")).to_have_value("overruled")
    expect(page.locator("tbody .flag")).to_have_count(50)
    page.get_by_role("link", name="Why?").first.click()
    expect(card(page, "Decision")).to_contain_text("Sender and link overruled the content")
    item = demo.get("decisions", only="overruled")["items"][0]
    expect(card(page, "1. The content alone").locator(".chip")).to_have_text(item["content"])
    expect(card(page, "3. With their link").locator(".chip")).to_have_text(item["decision"])


def test_the_hijacked_account_tops_the_suspects(page, demo):
    visit(page, demo, "advertising")
    (hijacked,) = (line.split()[0] for line in demo.news if "is hijacked" in line)
    expect(column(card(page, "Possibly hijacked"), 1).first).to_have_text(hijacked)


def test_filters_make_a_link_that_shows_another_tab_the_same(page, demo):
    node = demo.get("flooded")["items"][0]["node"]
    visit(page, demo, "decisions")
    page.locator("select[name=class]").select_option("IC")
    page.get_by_label("Node, at either end").fill(node)
    page.get_by_role("slider").fill("0.05")
    found = demo.get("decisions", **{"class": "IC", "node": node, "conflict": 0.05})
    assert found["total"]
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (page, other):
        expect(column(tab, 2)).to_have_text([item["sender"] for item in found["items"]])
        expect(tab.get_by_label("Node, at either end")).to_have_value(node)


def test_a_community_shows_its_members_overlaps_and_profile_by_either_method(page, demo):
    visit(page, demo, "communities")
    page.get_by_role("link", name="Preference").click()
    largest = demo.get("communities", method="preference")["items"][0]
    page.get_by_role("link", name=largest["community"], exact=True).click()
    detail = card(page, "Communities")
    expect(detail.locator(".node").first).to_have_text(largest["top_members"][0])
    overlap = demo.get("community", id=largest["community"])["overlaps"]["sugeno"][0]
    expect(detail).to_contain_text(f"{overlap['community']} {overlap['shared']}")
    assert largest["attributes"]
    for name in largest["attributes"]:
        expect(detail.get_by_role("cell", name=name, exact=True)).to_be_visible()
    detail.get_by_role("link", name="Next").click()
    expect(detail).to_contain_text(f"26 to 50 of {largest['size']}")
    detail.locator(".node").first.click()
    expect(card(page, "Communities")).to_contain_text("Preference")
    expect(card(page, "Fused decisions").locator("tbody tr").first).to_be_visible()


def test_the_timeline_narrows_to_a_kind_of_event(page, demo):
    visit(page, demo, "timeline")
    page.locator(".dot.merged").last.click()
    expect(page.locator(".changes li:not(:has(.merged))")).to_have_count(0)
    expect(page.locator(".changes li").first).to_contain_text("absorbed")


def test_the_map_search_and_pages_work_by_keyboard_alone(page, teams):
    visit(page, teams, "communities")
    for _ in range(20):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.tagName") == "CANVAS":
            break
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("s1 16 members")
    drawn = teams.get("map")
    page.keyboard.press("ArrowRight" if drawn["x"][1] > drawn["x"][0] else "ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Community s2")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("B3\n")
    expect(page.locator(".found a")).to_have_text(["b3"])
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("b3")


def test_the_map_holds_still_and_answers_the_pointer(page, teams):
    visit(page, teams)
    before = picture(page)
    teams.feed(letter("a0", "a1", "PNC"))
    teams.snapshot()
    expect(page.locator(".tiles")).to_contain_text("snapshot 2")
    page.wait_for_event("response", lambda response: "/api/status" in response.url)
    assert picture(page) == before
    page.get_by_role("button", name="Zoom out").click()
    assert picture(page) != before
    page.get_by_role("button", name="Fit").click()
    assert picture(page) == before
    # The larger of two circles covers the middle of the map.
    page.locator("canvas").click()
    expect(page.get_by_role("heading", name="Community s1")).to_be_visible()


def test_dragging_pans_the_map_and_opens_nothing(page, teams):
    visit(page, teams, "communities")
    before, address, box = picture(page), page.url, page.locator("canvas").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 80, y + 40, steps=4)
    page.mouse.up()
    page.mouse.move(0, 0)
    assert picture(page) != before
    assert page.url == address


def test_the_list_is_live_but_waits_under_the_pointer(page, teams):
    visit(page, teams, "decisions")
    teams.feed(letter("b1", "b2"))
    expect(column(page, 2)).to_have_text(["b1", "a0"])
    column(page, 1).first.hover()
    teams.feed(letter("b2", "b3"))
    expect(page.get_by_text("3 among the latest")).to_be_visible()
    expect(page.get_by_text("paused")).to_be_visible()
    expect(column(page, 2)).to_have_text(["b1", "a0"])
    page.mouse.move(0, 0)
    expect(column(page, 2)).to_have_text(["b2", "b1", "a0"])


def test_an_open_page_and_a_shared_link_survive_a_restart(page, teams):
    visit(page, teams)
    link = page.get_by_role("link", name="Why?").get_attribute("href")
    teams.stop()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(column(card(page, "Live decisions"), 2)).to_have_text(["a0"])
    teams.restart()
    teams.feed(letter("b1", "b2"))
    expect(column(card(page, "Live decisions"), 2)).to_have_text(["b1", "a0"])
    expect(page.get_by_role("alert")).to_be_hidden()
    page.goto(f"{teams.url}/{link}")
    expect(page.get_by_role("heading", level=1)).to_have_text("a0 → a1")


def test_an_open_page_follows_the_service_on_kafka_through_a_kill(page, deployment):
    port = {"web.port": free_ports(1)[0]}
    deployment.start("classifier").wait_ready()
    deployment.send("edges", [*clique(*team("a")), *clique(*team("b"))])
    monitor = deployment.start("monitor", port).wait_ready()
    deployment.send("messages", [letter("b0", "a1", "IC")] * 3)
    monitor.until(lambda: '"a1"' in monitor.get("/api/flooded")[1], "a snapshot")
    deployment.read("memberships", 12)
    visit(page, monitor)
    born = card(page, "What just changed").get_by_text("was born")
    expect(born).to_have_count(2)
    monitor.kill()
    expect(page.get_by_role("alert")).to_be_visible()
    deployment.send("messages", [letter("b0", "a1", "IC")])
    deployment.start("monitor", port).wait_ready()
    expect(column(card(page, "Flooded with advertising"), 3)).to_have_text(["4"])
    expect(page.locator(".tile b").first).to_have_text("4")
    expect(born).to_have_count(2)


def test_users_text_stays_text_on_every_page(page, serve):
    script, image = HOSTILE_IDS[:2]
    site = serve(attributes={"<b>kind</b>": {"category": True}})
    site.feed(
        *({"node": name, "attributes": {"<b>kind</b>": image}} for name in HOSTILE_IDS),
        *clique(*HOSTILE_IDS),
        *(letter(script, name, "IC", subject=image, id=image) for name in HOSTILE_IDS),
    )
    site.snapshot()
    injected = page.locator("main :is(script, img)")
    for name in HOSTILE_IDS:
        visit(page, site, "communities", id="s1")
        expect(card(page, "Communities")).to_contain_text(f"{image} 100%")
        page.locator(".node").filter(has_text=name.strip()).click()
        expect(card(page, "Type and attributes")).to_contain_text(f"<b>kind</b>{image}")
        assert page.get_by_role("heading", level=1).text_content() == name
        card(page, "Fused decisions").get_by_role("link", name="Why?").click()
        expect(card(page, "Decision")).to_contain_text(image)
        expect(injected).to_have_count(0)
    for path in PAGES:
        visit(page, site, path)
        expect(page.locator("main")).to_contain_text("s1" if path in PAGES[2:4] else script)
        expect(injected).to_have_count(0)


def test_eight_classes_of_the_users_own_each_get_a_colour(page, serve):
    classes = ["work", "home", "news", "bills", "social", "offer", "scam", "<i>"]
    frames = {"messages": classes}
    site = serve(belief={"frames": frames, "gamma": {}}, web={"advertising": ["offer", "scam"]})
    site.feed(*(letter("ann", f"to {name}", name) for name in classes))
    site.snapshot()
    visit(page, site)
    swatches = card(page, "Mix of classes").locator(".swatch")
    assert len(set(swatches.evaluate_all("all => all.map(one => one.style.background)"))) == 8
    expect(page.locator("tbody .chip")).to_have_text(classes[::-1])
    expect(column(card(page, "Flooded with advertising"), 1)).to_have_text(["to offer", "to scam"])


@pytest.mark.parametrize(
    ("path", "query", "said"),
    [
        ("", {}, "Waiting for the first message"),
        ("communities", {}, "Waiting for the first snapshot"),
        ("communities", {"id": "s9"}, "No living community has this id"),
        ("timeline", {}, "Waiting for the first snapshot"),
        ("advertising", {}, "Messages of class PC or IC are counted here"),
        ("node", {"id": "nobody"}, "No node has this id"),
        ("message", {"receiver": "bo", "key": "1.1.0"}, "no longer among the latest"),
        ("search", {"q": "x"}, "Nothing found"),
        ("search", {"q": "x", "offset": 60}, "Past the end"),
        ("decisions", {"class": "spam"}, "The service refused this view: class"),
        ("constructor", {}, "There is no such page"),
    ],
)
def test_a_page_with_nothing_to_show_says_why(page, serve, path, query, said):
    visit(page, serve(), path, **query)
    expect(page.get_by_text(said).first).to_be_visible()


def test_a_monitor_on_standby_says_where_to_look(page, serve):
    site = serve()
    site.view.standby = True
    page.goto(site.url)
    expect(page.get_by_text("Another monitor is at work")).to_be_visible()


def test_a_shared_link_leads_through_the_sign_in_to_its_view(page, serve):
    site = serve(web={"token": "open sesame"})
    site.feed(letter("ann", "bo"))
    page.goto(f"{site.url}/#/node?id=bo")
    page.get_by_label("Access token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("Access token").fill("open sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("bo")
    assert page.evaluate("document.cookie") == ""
    page.context.clear_cookies()
    expect(page.get_by_label("Access token")).to_be_visible()


def test_no_page_is_wider_than_a_phone(page, demo):
    page.set_viewport_size({"width": 390, "height": 800})
    for path in PAGES:
        page.goto("about:blank")
        visit(page, demo, path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
    expect(page.locator("nav a").last).to_be_in_viewport(ratio=1)
