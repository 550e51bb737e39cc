"""Times one request of race_wide.py through each of genscore's interfaces, and a peer's reading of the same bytes."""

import io
import json
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import numpy as np
from race import NO_PROXY_OPENER, Array, encode_npy, post_form

Request = dict[str, Any]


def time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    value = function()
    return time.perf_counter() - start, value


def get_arrays(request: Request) -> dict[str, Array]:
    return {name: value for name, value in request.items() if isinstance(value, np.ndarray)}


def encode_json(request: Request) -> bytes:
    return json.dumps({**request, **{name: x.tolist() for name, x in get_arrays(request).items()}}).encode()


@contextmanager
def write_files(request: Request) -> Iterator[dict[str, Path]]:
    with tempfile.TemporaryDirectory() as directory:
        paths = {name: Path(directory, f"{name}.npy") for name in get_arrays(request)}
        for name, path in paths.items():
            np.save(path, request[name])
        yield paths


class DiscardHandler(BaseHTTPRequestHandler):
    """Reads a request's body and ignores it, which is the least that any server must do."""

    buffer = memoryview(bytearray(1 << 18))

    def do_POST(self) -> None:
        remaining_bytes = int(self.headers["Content-Length"])
        while remaining_bytes:
            remaining_bytes -= self.rfile.readinto(self.buffer[:remaining_bytes])
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n")


class Interfaces:
    def __init__(self, url: str, binary: str) -> None:
        self.url, self.binary = url, binary
        self.discard_server = HTTPServer(("127.0.0.1", 0), DiscardHandler)
        threading.Thread(target=self.discard_server.serve_forever, daemon=True).start()

    def time_upload(self, request: Request) -> float:
        return post_form(f"http://127.0.0.1:{self.discard_server.server_port}", **request)[0]

    def time_peer_read(self, via: str, request: Request) -> float:
        if via == "json":
            body = encode_json(request)
            return time_call(lambda: [np.array(value) for value in json.loads(body).values()])[0]
        if via == "command":
            with write_files(request) as paths:
                return time_call(lambda: [np.load(path) for path in paths.values()])[0]
        files = [encode_npy(x) for x in get_arrays(request).values()]
        return time_call(lambda: [np.load(io.BytesIO(file)) for file in files])[0]

    def time_request(self, via: str, metric: str, request: Request) -> tuple[float, Any]:
        """Returns the seconds and the reply, which for `sample` is the bytes of an .npy file."""
        if metric == "sample":
            return post_form(f"{self.url}/v1/sample", format="npy", **request)
        if via == "npy":
            seconds, reply = post_form(f"{self.url}/v1/score/{metric}", **request)
        elif via == "json":
            http_request = urllib.request.Request(f"{self.url}/v1/score/{metric}", encode_json(request))
            seconds, reply = time_call(lambda: json.load(NO_PROXY_OPENER.open(http_request)))
        elif via == "command":
            seconds, reply = self.time_command(metric, request)
        else:
            seconds, reply = self.time_client(via, metric, request)
        assert not reply["cached"], "new arrays came from the cache"
        return seconds, reply

    def time_command(self, metric: str, request: Request) -> tuple[float, Any]:
        with write_files(request) as paths:
            command = [self.binary, "score", "--format=json", f"--metric={metric}"]
            command += [f"--input={name}={path}" for name, path in paths.items()]
            command += [f"--set={name}={value}" for name, value in request.items() if name not in paths]
            seconds, output = time_call(partial(subprocess.check_output, command))
        return seconds, json.loads(output)

    def time_client(self, via: str, metric: str, request: Request) -> tuple[float, Any]:
        import genscore

        with genscore.Client(self.url) as client:
            if via == "job":
                return time_call(lambda: client.submit(metrics=[metric], **request).result().json)
            return time_call(lambda: client.score(metrics=[metric], **request).json)
