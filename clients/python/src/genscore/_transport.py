"""HTTP with retries. Every request of the API is idempotent."""

# Python 3.15 imports these on first use, so that a process that needs no server starts sooner.
__lazy_modules__ = ["http.client", "logging", "socket", "ssl"]

import contextlib
import http.client
import json
import logging
import os
import random
import socket
import ssl
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from ._errors import ServerError, Unreachable
from ._files import Chunk, File

_CONNECT_TIMEOUT_SECONDS = 10.0
_IDLE_TIMEOUT_SECONDS = 300.0
# If the server has never answered, a wrong URL is more likely than a restart.
_INITIAL_RETRY_SECONDS = 3.0
_MAX_BACKOFF_SECONDS = 5.0
# Smaller bodies are joined, which is cheaper than a packet for each part.
_MIN_STREAMED_BYTES = 1 << 16
# 502 and 504 are how a proxy reports a lost connection.
_RETRYABLE_STATUSES = (502, 503, 504)


def build_path(*parts: str) -> str:
    return "/v1/" + "/".join(quote(part, safe="") for part in parts)


def _close_all(connections: list[http.client.HTTPConnection]) -> None:
    while connections:
        connections.pop().close()


class Transport:
    def __init__(self, url: str, token: str | None, retry_timeout: float) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self._target = urlsplit(self.url)
        if self._target.scheme not in ("http", "https") or not self._target.hostname:
            raise ValueError(f"url: got {url!r}; use a URL such as http://localhost:8080")
        self._token = token
        self._retry_timeout = retry_timeout
        self._has_answered = False
        self._idle_connections: list[http.client.HTTPConnection] = []
        self._process_id = os.getpid()
        weakref.finalize(self, _close_all, self._idle_connections)

    def __reduce__(self) -> tuple[Any, ...]:
        return Transport, (self.url, self._token, self._retry_timeout)

    def close(self) -> None:
        _close_all(self._idle_connections)

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: File | None = None,
        content_type: str = "application/octet-stream",
        *,
        timeout: float | None = _IDLE_TIMEOUT_SECONDS,
        retry: bool = True,
        decode: Callable[[bytes], Any] = json.loads,
    ) -> Any:
        """Returns the decoded reply. `timeout` limits the seconds between the request and the reply."""
        target = self._target.path + path + (f"?{urlencode(query, doseq=True)}" if query else "")
        headers = {"Authorization": f"Bearer {self._token.strip()}"} if self._token else {}
        if body:
            headers |= {"Content-Type": content_type, "Content-Length": str(body.size)}
        backoff, first_failure_time = 0.0, None
        while True:
            failure: Exception
            retry_after = 0.0
            try:
                response, content = self._exchange(method, target, headers, body, timeout)
            except (OSError, http.client.HTTPException) as error:
                if isinstance(error, ssl.SSLCertVerificationError) or getattr(error, "filename", None):
                    raise
                failure = Unreachable(
                    f"genscore does not answer at {self.url} ({error}); start it, or set GENSCORE_URL"
                )
            else:
                self._has_answered = True
                if response.status < 300:
                    return decode(content) if content else None
                failure = _parse_error(response, content)
                if response.status not in _RETRYABLE_STATUSES:
                    raise failure
                with contextlib.suppress(ValueError):
                    retry_after = float(response.getheader("Retry-After", ""))
            first_failure_time = first_failure_time or time.monotonic()
            retry_timeout = (
                self._retry_timeout if self._has_answered else min(self._retry_timeout, _INITIAL_RETRY_SECONDS)
            )
            remaining = first_failure_time + (retry_timeout if retry else 0) - time.monotonic()
            # The first retry is unconditional, because the server may have closed an idle connection.
            if remaining <= 0 and (backoff or isinstance(failure, ServerError)):
                raise failure
            logging.getLogger("genscore").log(
                logging.WARNING if backoff >= 2 else logging.DEBUG, "trying again for %.0f s: %s", remaining, failure
            )
            time.sleep(max(0, min(remaining, max(retry_after, backoff) * random.SystemRandom().uniform(1, 1.25))))
            backoff = min(_MAX_BACKOFF_SECONDS, 2 * backoff or 0.05)

    def paginate(self, name: str, query: Mapping[str, Any] | None = None, **call_options: Any) -> Iterator[Any]:
        """Yields every item of the paginated collection `name`."""
        query = {**(query or {}), "limit": 1000}
        while True:
            page = self.call("GET", build_path(name), query, **call_options)
            yield from page[name]
            if "next_cursor" not in page:
                return
            query["cursor"] = page["next_cursor"]

    def _exchange(
        self, method: str, target: str, headers: Mapping[str, str], body: File | None, timeout: float | None
    ) -> tuple[http.client.HTTPResponse, bytes]:
        connection = self._acquire_connection()
        try:
            connection.sock.settimeout(_IDLE_TIMEOUT_SECONDS)
            # A server that refuses an upload may close the connection early; its reply has the cause.
            with contextlib.suppress(ConnectionError):
                connection.request(method, target, _encode_body(body), headers)
            connection.sock.settimeout(timeout)
            response = connection.getresponse()
            content = response.read()
        except BaseException:
            connection.close()
            self.close()
            raise
        if not response.will_close:
            self._idle_connections.append(connection)
        return response, content

    def _acquire_connection(self) -> http.client.HTTPConnection:
        if self._process_id != os.getpid():
            # A forked worker must not use its parent's sockets.
            self._process_id = os.getpid()
            self.close()
        with contextlib.suppress(IndexError):
            return self._idle_connections.pop()
        connection_class = http.client.HTTPSConnection if self._target.scheme == "https" else http.client.HTTPConnection
        connection = connection_class(self._target.netloc, timeout=_CONNECT_TIMEOUT_SECONDS)
        connection.connect()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        return connection


def _encode_body(body: File | None) -> bytes | Iterator[Chunk] | None:
    if body is None:
        return None
    return b"".join(body.iter_chunks()) if body.size < _MIN_STREAMED_BYTES else body.iter_chunks()


def _parse_error(response: http.client.HTTPResponse, content: bytes) -> ServerError:
    if response.getheader("Content-Type", "").startswith("application/problem+json"):
        problem = json.loads(content)
        return ServerError(problem["detail"], response.status, problem.get("field"))
    return ServerError(
        f"{response.status} {response.reason}: {content[:200].decode(errors='replace')}", response.status
    )
