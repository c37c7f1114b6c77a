"""Access control: the origin check, CORS headers and the API key."""

import hmac
import ipaddress
import logging
from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from asradapt.server.errors import ApiError

log = logging.getLogger(__name__)

HEALTH_PATH = "/health"  # needs no key, so that a process supervisor can poll it


def is_loopback_host(host: str) -> bool:
    """Names other than "localhost" count as remote, because DNS can change their address."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_server_origin(origin: str, host_header: str | None) -> bool:
    """Whether `origin` is the server's address, which some client libraries send.

    No web page has that origin, unless the host is a name that another site's DNS controls.
    """
    try:
        parts = urlsplit(origin)
        if parts.hostname != "localhost":
            ipaddress.ip_address(parts.hostname or "")
    except ValueError:
        return False
    return parts.netloc == host_header


class AccessPolicy:
    """Applies to HTTP requests and to WebSocket handshakes."""

    def __init__(self, allowed_origins: Sequence[str], api_key: str | None) -> None:
        self._allowed_origins = {origin.lower().rstrip("/") for origin in allowed_origins}
        self._api_key = api_key

    @web.middleware
    async def check_request(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        for origin in request.headers.getall(hdrs.ORIGIN, ()):
            if not self._is_allowed(origin) and not is_server_origin(
                origin, request.headers.get(hdrs.HOST)
            ):
                log.warning("Rejected the origin %r. Permit it with --allow-origin.", origin[:100])
                raise ApiError(
                    "This origin is not allowed. Start the server with --allow-origin.",
                    HTTPStatus.FORBIDDEN,
                    code="origin_not_allowed",
                )
        if request.method == hdrs.METH_OPTIONS:  # a CORS preflight carries no credentials
            requested_headers = request.headers.get(hdrs.ACCESS_CONTROL_REQUEST_HEADERS, "")
            return web.Response(
                status=HTTPStatus.NO_CONTENT,
                headers={hdrs.ACCESS_CONTROL_ALLOW_HEADERS: requested_headers},
            )
        is_health_check = request.path == HEALTH_PATH and hdrs.UPGRADE not in request.headers
        if not is_health_check and not self._is_authenticated(request):
            raise ApiError(
                "The API key is missing or incorrect. Send it as a Bearer token.",
                HTTPStatus.UNAUTHORIZED,
                code="invalid_api_key",
            )
        return await handler(request)

    async def add_cors_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        origin = request.headers.get(hdrs.ORIGIN)
        if origin and self._is_allowed(origin):
            response.headers[hdrs.ACCESS_CONTROL_ALLOW_ORIGIN] = origin
            response.headers[hdrs.VARY] = hdrs.ORIGIN

    def _is_allowed(self, origin: str) -> bool:
        return not self._allowed_origins.isdisjoint({"*", origin.lower()})

    def _is_authenticated(self, request: web.Request) -> bool:
        if not self._api_key:
            return True
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        # Browsers and most vosk-server clients can set a WebSocket's URL, but not its headers.
        key = token.strip() if scheme.lower() == "bearer" else request.query.get("api_key", "")
        return hmac.compare_digest(
            key.encode(errors="surrogatepass"), self._api_key.encode(errors="surrogatepass")
        )
