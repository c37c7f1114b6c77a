"""Reading and validating the multipart form of `POST /v1/audio/transcriptions`."""

import asyncio
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from aiohttp import BodyPartReader, web
from aiohttp.http import HttpProcessingError

from asradapt.errors import AsradaptError
from asradapt.server.errors import ApiError
from asradapt.text.languages.rules import parse_language_code

MAX_FIELD_COUNT = 2000
MAX_TEXT_BYTES = 100_000  # of all fields but `file`
READ_TIMEOUT_S = 60  # without data, after which a stalled upload loses its queue slot
_READ_BYTES = 2**18
_ARRAY_FIELDS = {"keywords", "languages", "timestamp_granularities"}


class TranscriptionRequest(msgspec.Struct, frozen=True):
    """Other fields, such as `model` and `temperature`, are accepted and ignored."""

    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    stream: bool = False
    prompt: str = ""
    keywords: list[Annotated[str, msgspec.Meta(max_length=200)]] = []
    language: str = "auto"
    languages: list[str] = []
    timestamp_granularities: list[Literal["word", "segment"]] = []


async def read_request(
    request: web.Request, audio_path: Path, max_bytes: int, lang: str
) -> TranscriptionRequest:
    """Write the `file` field to `audio_path`, and return the other fields."""
    if request.content_type != "multipart/form-data":
        raise ApiError("Send the request as multipart/form-data, with the audio in `file`.")
    _check_size(request.content_length or 0, max_bytes)
    try:
        fields = await _read_form(request, audio_path, max_bytes)
    except TimeoutError:
        message = f"No data arrived for {READ_TIMEOUT_S} s. Send the request again."
        raise ApiError(message, HTTPStatus.REQUEST_TIMEOUT) from None
    except ValueError, RuntimeError, HttpProcessingError, web.RequestPayloadError:
        raise ApiError("The body is not valid multipart/form-data with UTF-8 fields.") from None
    if not audio_path.exists():
        raise ApiError("`file` is missing. Send the audio in that field.", param="file")
    return _validate_fields(fields, lang)


async def _read_form(request: web.Request, audio_path: Path, max_bytes: int) -> dict[str, Any]:
    """Unlike `request.post`, this bounds the memory of text fields and the time without data."""
    fields: dict[str, Any] = {}
    text_byte_count = 0
    reader = await request.multipart()

    async def read_chunk(part: BodyPartReader) -> bytes:
        chunk = await asyncio.wait_for(part.read_chunk(_READ_BYTES), READ_TIMEOUT_S)
        _check_size(request.content.total_bytes, max_bytes)  # a chunked body declares no length
        return chunk

    for _ in range(MAX_FIELD_COUNT + 1):
        part = await asyncio.wait_for(reader.next(), READ_TIMEOUT_S)
        if part is None:
            return fields
        if not isinstance(part, BodyPartReader):
            raise ValueError("nested multipart body")
        name = (part.name or "").removesuffix("[]")
        if name == "file":
            if audio_path.exists():
                raise ApiError("`file` is repeated. Send one file per request.", param="file")
            with audio_path.open("wb") as file:
                while not part.at_eof():
                    await asyncio.to_thread(file.write, await read_chunk(part))
            continue
        value = b""
        while not part.at_eof():
            chunk = await read_chunk(part)
            value += chunk
            text_byte_count += len(chunk)
            if text_byte_count > MAX_TEXT_BYTES:
                message = f"The text fields exceed {MAX_TEXT_BYTES:,} bytes. Shorten `{name}`."
                raise ApiError(message, param=name)
        if value and name in _ARRAY_FIELDS:
            fields.setdefault(name, []).append(value.decode())
        elif value:  # HTML forms send an unset field as an empty one
            fields[name] = value.decode()
    raise ApiError(f"The form has more than {MAX_FIELD_COUNT:,} fields. Send fewer keywords.")


def _check_size(byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise ApiError(
            f"The request exceeds {max_bytes:,} bytes. Compress the audio, or start the server "
            "with a larger --max-upload-mb.",
            HTTPStatus.CONTENT_TOO_LARGE,
            param="file",
        )


def _validate_fields(fields: dict[str, Any], lang: str) -> TranscriptionRequest:
    try:
        form = msgspec.convert(fields, TranscriptionRequest, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).rpartition(" - at `$.")
        name = path.rstrip("`").partition("[")[0]
        raise ApiError(f"`{name}`: {cause[:200]}.", param=name, code="invalid_value") from None
    if form.timestamp_granularities and form.response_format != "verbose_json":
        raise ApiError(
            "`timestamp_granularities` requires response_format=verbose_json.",
            param="timestamp_granularities",
        )
    if form.stream and form.response_format not in ("json", "text"):
        raise ApiError("`stream` requires response_format=json or text.", param="stream")
    for name, codes in (("language", [form.language]), ("languages", form.languages)):
        if codes and not any(_matches_language(code, lang) for code in codes):
            raise ApiError(
                f"This server transcribes only '{lang}'. Omit `{name}`, or start a server with "
                "another --lang or profile.",
                param=name,
                code="unsupported_language",
            )
    return form


def _matches_language(code: str, lang: str) -> bool:
    try:
        return code == "auto" or parse_language_code(code) == lang
    except AsradaptError:
        return False
