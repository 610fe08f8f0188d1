"""Puts the dashboard's page, its assets and its API on a server, behind the guard."""

from pathlib import Path

from aiohttp import web

from stream_app.web import api
from stream_app.web.access import add_safety_headers, guard
from stream_app.web.live import LiveView

_HERE = Path(__file__).parent


def add_dashboard(app: web.Application, view: LiveView) -> None:
    """The routes that ``app`` has so far, the probes and metrics, stay open to all."""
    view.settings.web.refuse_open_dashboard()
    public = {resource.canonical for resource in app.router.resources()}
    app.middlewares.append(guard(view.settings.web, public))
    app.on_response_prepare.append(add_safety_headers)
    api.add_routes(app.router, view)
    app.router.add_get("/", _index)
    app.router.add_static("/static", _HERE / "static")


async def _index(_: web.Request) -> web.FileResponse:
    return web.FileResponse(_HERE / "pages" / "index.html")
