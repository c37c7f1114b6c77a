"""The WebSocket transport of the vosk-server protocol."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from functools import partial

from aiohttp import WSCloseCode, WSMsgType, hdrs, web
from aiohttp.typedefs import Handler

from asradapt.errors import AsradaptError
from asradapt.server.vosk_protocol import VoskConnection

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 2**20  # as in vosk-server: 32 s at 16 kHz
_MAX_CLOSE_REASON_BYTES = 123  # RFC 6455
_HEARTBEAT_S = 400  # aiohttp drops a client that is silent for 1.5 times this
_KEEPALIVE_S = 20  # below the idle timeout of reverse proxies
_CLOSE_TIMEOUT_S = 2


class WebSocketEndpoint:
    def __init__(
        self,
        create_connection: Callable[[], VoskConnection],
        executor: Executor,
        max_connections: int,
    ) -> None:
        self._create_connection = create_connection
        self._executor = executor
        self._max_connections = max_connections
        self._sockets: set[web.WebSocketResponse] = set()

    @web.middleware
    async def route_upgrade(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Accept a WebSocket on any path, as vosk-server does."""
        if request.headers.get(hdrs.UPGRADE, "").lower() != "websocket":
            return await handler(request)
        socket = web.WebSocketResponse(
            timeout=_CLOSE_TIMEOUT_S,
            heartbeat=_HEARTBEAT_S,
            compress=False,  # audio compresses poorly
            max_msg_size=MAX_MESSAGE_BYTES + 1,  # the limit is exclusive
        )
        await socket.prepare(request)
        if len(self._sockets) >= self._max_connections:
            log.warning("Rejected a client: --max-connections is %d.", self._max_connections)
            reason = b"The server is full. Try again later."
            await socket.close(code=WSCloseCode.TRY_AGAIN_LATER, message=reason)
            return socket
        self._sockets.add(socket)
        code, reason = WSCloseCode.OK, b""
        try:
            with suppress(ConnectionError):
                await self._exchange_messages(socket)
        except AsradaptError as error:
            log.warning("Closed a connection: %s", error)
            code, reason = WSCloseCode.POLICY_VIOLATION, str(error).encode("ascii", "replace")
        except Exception:
            log.exception("A connection failed.")
            code = WSCloseCode.INTERNAL_ERROR
        finally:
            self._sockets.remove(socket)
        await socket.close(code=code, message=reason[:_MAX_CLOSE_REASON_BYTES])
        return socket

    async def close_connections(self, app: web.Application) -> None:
        await asyncio.gather(
            *(socket.close(code=WSCloseCode.GOING_AWAY) for socket in self._sockets)
        )

    async def _exchange_messages(self, socket: web.WebSocketResponse) -> None:
        """While a message is decoded, aiohttp's bounded queue applies backpressure."""
        run_in_thread = partial(asyncio.get_running_loop().run_in_executor, self._executor)
        connection: VoskConnection = await run_in_thread(self._create_connection)
        while not connection.is_finished:
            try:
                message = await socket.receive(timeout=_KEEPALIVE_S)
            except TimeoutError:
                await socket.ping()
                continue
            if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                return
            if reply := await run_in_thread(connection.handle_message, message.data):
                await socket.send_str(str(reply))
