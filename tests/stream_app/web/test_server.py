import asyncio
import logging
import socket
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from stream_app.errors import ServiceError, UsageError
from stream_app.history import History
from stream_app.settings import Settings
from stream_app.web.api import ENDPOINTS
from stream_app.web.server import WebServer
from tests.support.dashboard import fetch, letter

TOKEN = "correct-horse-battery-staple"
OPEN = ["/healthz", "/readyz", "/metrics"]
CLOSED = ["/", "/static/js/main.js", "/nowhere", *(f"/api/{name}" for name in ENDPOINTS)]


def sign_in(site, token):
    connection = HTTPConnection(site.url.removeprefix("http://"))
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST", "/", urlencode({"token": token}), form)
    response = connection.getresponse()
    connection.close()
    return response


def test_a_server_without_a_view_has_truthful_probes_and_metrics_and_nothing_else():
    state = {"live": True, "ready": False}
    server = WebServer(
        Settings.model_validate({"web": {"port": 0}}),
        live=lambda: state["live"],
        ready=lambda: state["ready"],
        metrics=lambda: b"up 1\n",
    )

    def visit():
        def statuses():
            return [fetch(server.url + path).status for path in ("/healthz", "/readyz")]

        assert statuses() == [200, 503]
        state.update(live=False, ready=True)
        assert statuses() == [503, 200]
        assert fetch(f"{server.url}/metrics").read() == b"up 1\n"
        assert {fetch(server.url + path).status for path in CLOSED} == {404}

    async def serve():
        await server.start()
        try:
            await asyncio.to_thread(visit)
        finally:
            await server.stop()

    asyncio.run(serve())


def test_the_default_address_is_loopback(serve):
    assert Settings().web.host == "127.0.0.1"
    assert serve().url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "localhost.example"])
@pytest.mark.parametrize("token", ["", "  "])
def test_a_dashboard_on_another_address_is_refused_without_a_token(host, token):
    settings = Settings.model_validate({"web": {"host": host, "token": token}})
    with History(settings) as history, pytest.raises(UsageError, match=r"web\.token"):
        WebServer(settings, history)
    WebServer(settings)


def test_a_taken_port_is_named(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(ServiceError, match=rf"{port} \(Address already in use\).*web\.port"):
            serve(web={"port": port})


@pytest.mark.parametrize(
    "host",
    ["rebound.example", "127.0.0.1.example:6066", "localhost.example", "localhost:80.example"],
)
def test_a_foreign_host_name_reaches_only_probes_and_metrics(serve, host):
    site = serve()
    assert {fetch(site.url + path, Host=host).status for path in CLOSED} == {403}
    assert {fetch(site.url + path, Host=host).status for path in OPEN} == {200}


def test_every_spelling_of_loopback_is_served(serve):
    site = serve()
    for host in ("localhost:9000", "LOCALHOST", "[::1]:6066", "127.0.0.1"):
        assert fetch(f"{site.url}/api/status", Host=host).status == 200


def test_a_token_closes_all_but_probes_and_metrics(serve):
    site = serve(web={"token": TOKEN})
    for wrong in ({}, {"Authorization": "Bearer wröng"}, {"Authorization": TOKEN}):
        assert {fetch(site.url + path, **wrong).status for path in CLOSED} == {401}
    assert {fetch(site.url + path).status for path in OPEN} == {200}
    assert fetch(f"{site.url}/api/status?token={TOKEN}").status == 401
    bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "dashboard.example"}
    assert fetch(f"{site.url}/api/status", **bearer).status == 200


def test_signing_in_gives_a_cookie_that_outlives_a_restart_but_not_the_token(serve):
    site = serve(web={"token": TOKEN})
    refused = sign_in(site, "wrong")
    assert (refused.status, refused.getheader("Set-Cookie")) == (401, None)
    cookie = sign_in(site, TOKEN).getheader("Set-Cookie")
    assert "HttpOnly" in cookie
    assert TOKEN not in cookie
    site.stop()
    site.start()
    session = {"Cookie": cookie.partition(";")[0]}
    assert fetch(f"{site.url}/api/status", **session).status == 200
    assert fetch(f"{serve(web={'token': 'new'}).url}/api/status", **session).status == 401


def test_the_token_reaches_no_log_even_from_a_malformed_request(serve, caplog):
    caplog.set_level(logging.DEBUG)
    site = serve(web={"token": TOKEN})
    sign_in(site, TOKEN)
    fetch(f"{site.url}/api/status?token={TOKEN}", Authorization=f"Bearer {TOKEN}")
    with socket.create_connection(("127.0.0.1", site.url.rpartition(":")[2])) as raw:
        raw.sendall(f"GET / HTTP/1.1\r\nHost: x\r\nAuthorization : Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)
    site.stop()
    assert TOKEN not in caplog.text + repr(site.settings)


def test_message_text_reaches_no_answer(serve):
    site = serve()
    site.feed(letter("ann", "bo", "PC", text="my secret plan"))
    site.snapshot()
    (item,) = site.get("decisions")["items"]
    answers = item, site.get("decision", receiver="bo", key=item["key"]), site.get("node", id="bo")
    assert "secret" not in str(answers)


def test_an_endpoint_that_reads_takes_no_post_and_the_server_has_no_file_outside_its_assets(serve):
    site = serve()
    assert fetch(f"{site.url}/api/status", b"{}").status == 405
    assert fetch(f"{site.url}/static/%2e%2e/server.py").status in (403, 404)


def test_every_answer_carries_a_strict_policy(serve):
    site = serve()
    for path in CLOSED:
        headers = fetch(site.url + path).headers
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert headers["X-Content-Type-Options"] == "nosniff"
