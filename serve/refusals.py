"""Errors as OpenAI's clients read them."""

from fastapi.responses import JSONResponse

from ..core.errors import TooLongError, UsageError, explained


class RefusalError(Exception):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.param = status, code, param

    @classmethod
    def of(cls, error: Exception) -> "RefusalError":
        if isinstance(error, RefusalError):
            return error
        if isinstance(error, TooLongError):
            return cls(400, "context_length_exceeded", str(error), "messages")
        if isinstance(error, UsageError):
            return cls(400, "invalid_request", str(error))
        return cls(503, "unavailable", explained(error))

    @property
    def body(self) -> dict[str, object]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": str(self), "type": kind, "param": self.param, "code": self.code}}

    def response(self) -> JSONResponse:
        headers = {401: {"WWW-Authenticate": 'Basic realm="siud"'}, 429: {"Retry-After": "1"}}
        return JSONResponse(self.body, self.status, headers.get(self.status))
