"""HTTP errors, in the shape of OpenAI's API."""

import logging
from http import HTTPStatus
from typing import Any

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from asradapt.errors import AsradaptError

log = logging.getLogger(__name__)

RETRY_AFTER_S = 5
_ERROR_TYPES = {
    HTTPStatus.UNAUTHORIZED: "authentication_error",
    HTTPStatus.FORBIDDEN: "permission_error",
    HTTPStatus.TOO_MANY_REQUESTS: "rate_limit_error",
}
_ERROR_HEADERS: dict[HTTPStatus, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {hdrs.WWW_AUTHENTICATE: "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {hdrs.RETRY_AFTER: str(RETRY_AFTER_S)},
}


class ApiError(AsradaptError):
    """`param` names the request field at fault, and `code` is a machine-readable cause."""

    def __init__(
        self,
        message: str,
        status: HTTPStatus = HTTPStatus.BAD_REQUEST,
        *,
        param: str | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.param, self.code = status, param, code

    def to_json(self) -> dict[str, Any]:
        default_type = "server_error" if self.status.is_server_error else "invalid_request_error"
        return {
            "error": {
                "message": str(self),
                "type": _ERROR_TYPES.get(self.status, default_type),
                "param": self.param,
                "code": self.code,
            }
        }


def convert_exception(error: Exception) -> ApiError:
    """An unexpected exception is logged, not sent: its message may contain the server's paths."""
    if isinstance(error, ApiError):
        return error
    log.error("A request failed.", exc_info=error)
    return ApiError("The request failed. See the server's log.", HTTPStatus.INTERNAL_SERVER_ERROR)


@web.middleware
async def format_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as rejection:  # the router's 404 and 405
        message = f"{rejection.reason}: {request.method} {request.path}"
        error = ApiError(message, HTTPStatus(rejection.status))
        headers = {name: value for name, value in rejection.headers.items() if name == hdrs.ALLOW}
    except Exception as exception:
        error = convert_exception(exception)
        headers = _ERROR_HEADERS.get(error.status, {})
    return web.json_response(error.to_json(), status=error.status, headers=headers)
