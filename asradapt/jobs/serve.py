"""`serve`: the vosk-server protocol and OpenAI's transcription API, on one port."""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from asradapt.errors import AsradaptError
from asradapt.profile.store import Profile
from asradapt.recognition.recognizer import Recognizer
from asradapt.server.access import AccessPolicy, is_loopback_host
from asradapt.server.app import create_app, run_app
from asradapt.server.openai_api import OpenAiApi
from asradapt.server.uploads import UploadTranscriber
from asradapt.server.vosk_protocol import DEFAULT_RATE, VoskConnection
from asradapt.server.websocket import WebSocketEndpoint
from asradapt.sound.pcm import Resampler
from asradapt.system.parallel import get_cpu_count
from asradapt.system.paths import StrPath
from asradapt.system.signals import stop_on_signal

MAX_CONCURRENT_UPLOADS = 2  # each uses every core; with two, a long file does not block short ones


def serve(
    profile: Profile | StrPath | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 2700,
    rate: int = DEFAULT_RATE,
    written: bool = False,
    max_connections: int = 32,
    max_uploads: int = 16,
    max_upload_mb: int = 1000,
    allow_origins: Sequence[str] = (),
    api_key: str | None = None,
    no_auth: bool = False,
    on_ready: Callable[[int], object] | None = None,
    stop: threading.Event | None = None,
    **recognizer_options: Any,
) -> None:
    """Serve until Ctrl-C, or until `stop` is set. `on_ready` gets the port once it is open.

    `rate` is assumed for WebSocket clients that state none. `api_key` defaults to
    $ASRADAPT_API_KEY. Other keywords are those of `Recognizer`.
    """
    policy = AccessPolicy(allow_origins, _resolve_api_key(api_key, no_auth, host))
    Resampler(rate)  # rejects an invalid rate now, not at each connection
    # vosk-server's clients expect each result in the reply to the audio that completed it.
    live_recognizer = Recognizer(profile, live=True, single_pass=True, **recognizer_options)
    profile = live_recognizer.profile
    with (
        stop_on_signal(stop) as stop,
        # Spare threads, so that one client's long message does not delay the others.
        ThreadPoolExecutor(2 * get_cpu_count(), "websocket") as message_executor,
        ThreadPoolExecutor(MAX_CONCURRENT_UPLOADS, "upload") as upload_executor,
    ):
        create_connection = partial(VoskConnection, live_recognizer, rate=rate, written=written)
        websocket = WebSocketEndpoint(create_connection, message_executor, max_connections)
        api = OpenAiApi(
            UploadTranscriber(partial(Recognizer, profile, **recognizer_options)),
            upload_executor,
            model_id=profile.path.resolve().name if profile else "asradapt",
            lang=live_recognizer.lang,
            max_uploads=max_uploads,
            max_upload_bytes=max_upload_mb * 10**6,
        )
        asyncio.run(run_app(create_app(policy, websocket, api), host, port, stop, on_ready))


def _resolve_api_key(api_key: str | None, no_auth: bool, host: str) -> str | None:
    if no_auth:
        if api_key:
            raise AsradaptError("--api-key and --no-auth conflict. Give only one.")
        return None
    api_key = (api_key or os.environ.get("ASRADAPT_API_KEY", "")).strip()
    if not api_key and not is_loopback_host(host):
        raise AsradaptError(
            f"--host {host} accepts other machines, so it needs an API key. "
            "Set ASRADAPT_API_KEY or --api-key, or give --no-auth."
        )
    return api_key or None
