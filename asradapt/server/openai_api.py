"""The HTTP routes of OpenAI's transcription API, and the upload queue."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from aiohttp import hdrs, web

from asradapt.output.transcript import Transcript
from asradapt.server.errors import ApiError, convert_exception
from asradapt.server.openai_request import TranscriptionRequest, read_request
from asradapt.server.openai_response import build_response
from asradapt.server.uploads import UploadTranscriber
from asradapt.system.temp_paths import create_temp_directory


class OpenAiApi:
    """`executor` bounds the uploads being decoded; `max_uploads` includes those that wait."""

    def __init__(
        self,
        transcriber: UploadTranscriber,
        executor: Executor,
        *,
        model_id: str,
        lang: str,
        max_uploads: int,
        max_upload_bytes: int,
    ) -> None:
        self.upload_count = 0
        self._transcriber, self._executor = transcriber, executor
        self._lang = lang
        self._max_uploads, self._max_upload_bytes = max_uploads, max_upload_bytes
        self._model = {
            "id": model_id,
            "object": "model",
            "created": int(time.time()),
            "owned_by": "asradapt",
        }

    def list_routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/audio/transcriptions", self._create_transcription),
            web.get("/v1/models", self._list_models),
            web.get("/v1/models/{name:.+}", self._get_model),
        ]

    async def _list_models(self, request: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [self._model]})

    async def _get_model(self, request: web.Request) -> web.Response:
        return web.json_response(self._model)  # every name is an alias of the one model

    async def _create_transcription(self, request: web.Request) -> web.StreamResponse:
        if self.upload_count >= self._max_uploads:
            raise ApiError(
                f"The queue is full: --max-uploads is {self._max_uploads}. Retry later.",
                HTTPStatus.TOO_MANY_REQUESTS,
                code="queue_full",
            )
        self.upload_count += 1
        try:
            with create_temp_directory() as directory:
                audio_path = directory / "upload"
                form = await read_request(request, audio_path, self._max_upload_bytes, self._lang)
                if form.stream:
                    return await self._stream_events(request, audio_path, form)
                async with self._start_job(audio_path, form, lambda text: None) as job:
                    return build_response(await asyncio.shield(job), form, self._lang)
        finally:
            self.upload_count -= 1

    @asynccontextmanager
    async def _start_job(
        self, audio_path: Path, form: TranscriptionRequest, on_text: Callable[[str], object]
    ) -> AsyncIterator[asyncio.Future[Transcript]]:
        """On exit, as when the client disconnects, cancel the job and wait for its thread."""
        cancelled = threading.Event()
        future = self._executor.submit(
            self._transcriber.transcribe_file, audio_path, form, cancelled, on_text
        )
        job = asyncio.wrap_future(future)
        try:
            yield job
        finally:
            cancelled.set()
            future.cancel()
            await asyncio.gather(job, return_exceptions=True)

    async def _stream_events(
        self, request: web.Request, audio_path: Path, form: TranscriptionRequest
    ) -> web.StreamResponse:
        """Send server-sent events. An error before the first one keeps its HTTP status."""
        loop = asyncio.get_running_loop()
        texts: asyncio.Queue[str | None] = asyncio.Queue()
        response = web.StreamResponse(
            headers={hdrs.CONTENT_TYPE: "text/event-stream", hdrs.CACHE_CONTROL: "no-cache"}
        )

        def enqueue_text(text: str) -> None:
            loop.call_soon_threadsafe(texts.put_nowait, text)

        async def send_event(event: dict[str, Any]) -> None:
            await response.prepare(request)  # idempotent
            await response.write(f"data: {json.dumps(event)}\n\n".encode())

        deltas: list[str] = []
        async with self._start_job(audio_path, form, enqueue_text) as job:
            job.add_done_callback(lambda _: texts.put_nowait(None))
            with suppress(ConnectionError):
                while (text := await texts.get()) is not None:
                    deltas.append(f" {text}" if deltas else text)
                    await send_event({"type": "transcript.text.delta", "delta": deltas[-1]})
                try:
                    job.result()
                except Exception as error:
                    if not response.prepared:
                        raise
                    await send_event(convert_exception(error).to_json())
                else:
                    await send_event({"type": "transcript.text.done", "text": "".join(deltas)})
        return response
