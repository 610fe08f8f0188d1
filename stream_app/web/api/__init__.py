"""The read-only JSON API. An endpoint is a plain function of the view and a checked query."""

import asyncio
from collections.abc import Callable
from typing import Any, get_type_hints

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from stream_app.web.access import refusal
from stream_app.web.api import communities, decisions, nodes, status
from stream_app.web.api.query import Query, QueryError
from stream_app.web.live import LiveView

Endpoint = Callable[[LiveView, Any], object]

ENDPOINTS: dict[str, Endpoint] = {
    "status": status.status,
    "mix": status.mix,
    "decisions": decisions.decisions,
    "decision": decisions.decision,
    "flooded": nodes.flooded,
    "nodes": nodes.nodes,
    "node": nodes.node,
    "map": communities.community_map,
    "communities": communities.communities,
    "community": communities.community,
    "members": communities.members,
    "timeline": communities.timeline,
}


def add_routes(router: web.UrlDispatcher, view: LiveView) -> None:
    for name, endpoint in ENDPOINTS.items():
        router.add_get(f"/api/{name}", _handler(view, endpoint))
    router.add_get("/api{rest:(/.*)?}", _unknown)


def _handler(view: LiveView, endpoint: Endpoint) -> Handler:
    model: type[Query] = get_type_hints(endpoint)["query"]

    def answer(query: Query) -> bytes:
        found = endpoint(view, query)
        return found if isinstance(found, bytes) else orjson.dumps(found)

    async def handle(request: web.Request) -> web.Response:
        for name in request.query:
            if len(request.query.getall(name)) > 1:
                return refusal(400, f"{name}: give it once")
        try:
            query = model.model_validate(dict(request.query))
            # On a thread, since this loop may also be the one that keeps the monitor in its group.
            body = await asyncio.to_thread(answer, query)
        except ValidationError as error:
            problems = (f"{p['loc'][0]}: {p['msg']}" for p in error.errors())
            return refusal(400, "; ".join(problems).replace("Value error, ", ""))
        except QueryError as error:
            return refusal(error.status, str(error))
        return web.Response(body=body, content_type="application/json")

    return handle


async def _unknown(_: web.Request) -> web.Response:
    return refusal(404, f"the endpoints are {', '.join(f'/api/{name}' for name in ENDPOINTS)}")
