"""One aiohttp application for the vosk-server protocol and the OpenAI API."""

import asyncio
import logging
import threading
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from asradapt.errors import AsradaptError
from asradapt.server.access import HEALTH_PATH, AccessPolicy
from asradapt.server.errors import format_errors
from asradapt.server.openai_api import OpenAiApi
from asradapt.server.websocket import WebSocketEndpoint

log = logging.getLogger(__name__)

_SHUTDOWN_TIMEOUT_S = 1  # after which requests in progress are cancelled


def create_app(
    policy: AccessPolicy, websocket: WebSocketEndpoint, api: OpenAiApi
) -> web.Application:
    async def get_health(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok", "uploads": api.upload_count})

    app = web.Application(
        middlewares=[format_errors, policy.check_request, websocket.route_upgrade]
    )
    app.add_routes([web.get(HEALTH_PATH, get_health), *api.list_routes()])
    app.on_response_prepare.append(policy.add_cors_headers)
    app.on_shutdown.append(websocket.close_connections)
    return app


async def run_app(
    app: web.Application,
    host: str,
    port: int,
    stop: threading.Event,
    on_ready: Callable[[int], object] | None,
) -> None:
    library_log = log.getChild("aiohttp")
    library_log.addFilter(_is_server_fault)
    runner = web.AppRunner(
        app,
        handler_cancellation=True,  # a disconnect stops that client's decoding
        shutdown_timeout=_SHUTDOWN_TIMEOUT_S,
        access_log=None,  # a URL may contain the API key
        logger=library_log,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise AsradaptError(
                f"{host}:{port}: {error.strerror}. Select another --host or --port."
            ) from None
        port = runner.addresses[0][1]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        log.info("Listening on ws://%s. Press Ctrl-C to stop.", address)
        log.info("The OpenAI base URL is http://%s/v1", address)
        if on_ready:
            on_ready(port)
        while not stop.is_set():
            await asyncio.sleep(0.1)
    finally:
        await runner.cleanup()


def _is_server_fault(record: logging.LogRecord) -> bool:
    """Exclude the traceback that aiohttp logs for each malformed request."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
