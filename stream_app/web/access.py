"""Who may see the dashboard and the API, and what a browser may do with them."""

import hashlib
import hmac
from base64 import b64encode
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from string import Template

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from yarl import URL

from stream_app.settings.web import WebSettings, is_loopback

_PAGES = Path(__file__).parent / "pages"
_SESSION_SECONDS = 7 * 86_400
_POLICY = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": (
        f"{_POLICY}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def add_safety_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)


def guard(settings: WebSettings, public: Collection[str]) -> Middleware:
    """Closes every path but the ``public`` ones."""
    token = settings.token.get_secret_value().strip()
    check = _admit_loopback if is_loopback(settings.host) else _admit_nobody
    if token:
        check = _TokenCheck(token).admit

    @web.middleware
    async def closed(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in public:
            return await handler(request)
        if request.method not in ("GET", "HEAD") and _from_another_site(request):
            return refusal(403, "a page of another site may not write here")
        return await check(request, handler)

    return closed


def _from_another_site(request: web.Request) -> bool:
    """A program sends neither header. The first holds behind a proxy that changes the Host."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host


async def _admit_nobody(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A classifier may listen anywhere for its probes. Any program can claim to ask localhost."""
    return refusal(403, "off loopback the API needs a token: set web.token")


async def _admit_loopback(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Any site can point its own name at 127.0.0.1 (DNS rebinding), but not send another Host."""
    if _names_loopback(request.host):
        return await handler(request)
    return refusal(403, "only localhost is served: set web.token to use another host name")


@lru_cache(16)
def _names_loopback(authority: str) -> bool:
    try:
        return is_loopback(URL.build(scheme="http", authority=authority).host or "")
    except ValueError:
        return False


class _TokenCheck:
    """Programs send the token as a bearer. Browsers trade it for a cookie hidden from scripts."""

    def __init__(self, token: str) -> None:
        self._token = token
        # Derived, so that a session outlives a restart and ends when the token changes.
        self._session = hmac.new(_bytes(token), b"dashboard session", "sha256").hexdigest()
        # Cookies ignore ports, so two dashboards on one host need two names.
        self._cookie = f"beliefstream-{hashlib.sha256(self._session.encode()).hexdigest()[:4]}"

    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path == "/" and request.method == "POST":
            return await self._sign_in(request)
        if request.path == "/sign-out" and request.method == "POST":
            response = _to_the_dashboard()
            response.del_cookie(self._cookie)
            return response
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer.strip(), self._token):
            return await handler(request)
        if _same(request.cookies.get(self._cookie, ""), self._session):
            return await handler(request)
        if request.path == "/":
            response = _sign_in_page("")
        else:
            response = refusal(401, "send web.token in the header Authorization: Bearer TOKEN")
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    async def _sign_in(self, request: web.Request) -> web.Response:
        try:
            given = (await request.post()).get("token")
        except (ValueError, LookupError):
            given = None
        if not isinstance(given, str) or not _same(given.strip(), self._token):
            return _sign_in_page("That is not the token.")
        response = _to_the_dashboard()
        response.set_cookie(
            self._cookie,
            self._session,
            max_age=_SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response


def _to_the_dashboard() -> web.Response:
    """The browser carries a link's #fragment through this redirect."""
    return web.Response(status=303, headers={"Location": "./"})


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(secret))


def _sign_in_page(problem: str) -> web.Response:
    """One self-contained page, since not even the style sheets are served without the token."""
    style = (_PAGES / "sign-in.css").read_text(encoding="utf-8")
    page = Template((_PAGES / "sign-in.html").read_text(encoding="utf-8"))
    digest = b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return web.Response(
        text=page.substitute(style=style, problem=problem),
        status=401,
        content_type="text/html",
        headers={"Content-Security-Policy": f"{_POLICY}; style-src 'sha256-{digest}'"},
    )
