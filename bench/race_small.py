"""Counts small calls a second, beside a FastAPI and NumPy service that stores nothing.

    PEERS/bin/python race_small.py URL [SECONDS]

It needs fastapi and uvicorn, with uvloop and httptools. Sixteen clients post precision_recall as JSON,
200 x 8 a side, with new data each time. The peer has a process for each core, with its own port and an
equal number of clients: on a shared port, one process often accepts every connection.
"""

import itertools
import json
import os
import secrets
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
from fastapi import FastAPI, Request

ROUTE, CLIENT_COUNT = "/v1/score/precision_recall", 16
app = FastAPI()


def compute_squared_distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.asarray((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T)


@app.post(ROUTE)
async def precision_recall(request: Request) -> dict[str, float]:
    body = json.loads(await request.body())
    x, y = np.array(body["real"]), np.array(body["generated"])
    real_radii, generated_radii = (np.partition(compute_squared_distances(s, s), 5)[:, 5] for s in (x, y))
    cross_distances = compute_squared_distances(y, x)
    inside = cross_distances <= real_radii
    return {
        "precision": inside.any(1).mean(),
        "recall": (cross_distances.T <= generated_radii).any(1).mean(),
        "density": inside.sum(1).mean() / 5,
        "coverage": inside.any(0).mean(),
    }


def generate_requests() -> Iterator[bytes]:
    """Changes one value per side, which avoids the cache with little CPU time, as the clients share the cores."""
    placeholder, rng = 0.123456789012345, np.random.default_rng()
    templates = []
    for _ in range(64):
        samples = rng.standard_normal((2, 200, 8))
        samples[:, 0, 0] = placeholder
        body = json.dumps({"real": samples[0].tolist(), "generated": samples[1].tolist()})
        header = (
            f"POST {ROUTE} HTTP/1.1\r\nHost: localhost\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        templates.append((header + body).encode().split(str(placeholder).encode()))
    for serial, parts in zip(itertools.count(secrets.randbelow(10**14)), itertools.cycle(templates)):
        yield (b"0.%015d" % serial).join(parts)


def measure_call_rate(urls: list[str], seconds: float) -> float:
    addresses, source, selector = itertools.cycle(map(urlsplit, urls)), generate_requests(), selectors.DefaultSelector()
    clients = [
        socket.create_connection((address.hostname, address.port or 80))
        for address in itertools.islice(addresses, CLIENT_COUNT)
    ]
    for client in clients:
        client.sendall(next(source))
        selector.register(client, selectors.EVENT_READ, (client, bytearray()))
    call_count, deadline = 0, time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for key, _ in selector.select():
            client, reply = key.data
            reply += client.recv(65536)
            header, _, body = reply.partition(b"\r\n\r\n")
            if body.rstrip().endswith(b"}") or body.endswith(b"0\r\n\r\n"):
                assert header.startswith(b"HTTP/1.1 200") and b'"cached":true' not in body, reply
                call_count += 1
                reply.clear()
                client.sendall(next(source))
    for client in clients:
        client.close()
    return call_count / seconds


def start_peer(exit_stack: ExitStack) -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "race_small:app", f"--port={port}", "--log-level=critical"]
    peer = exit_stack.enter_context(
        subprocess.Popen(command, cwd=Path(__file__).parent, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
    )
    exit_stack.callback(peer.terminate)
    return f"http://127.0.0.1:{port}"


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    duration_seconds = float(sys.argv[2]) if sys.argv[2:] else 3
    with ExitStack() as exit_stack:
        peers = [start_peer(exit_stack) for _ in range(os.cpu_count() or 1)]
        time.sleep(3)
        rounds = [
            (measure_call_rate(peers, duration_seconds), measure_call_rate([sys.argv[1]], duration_seconds))
            for _ in range(3)
        ]
    peer_rate, server_rate = (statistics.median(rates) for rates in zip(*rounds))
    print(f"FastAPI {peer_rate:.0f} calls/s, server {server_rate:.0f} calls/s | {server_rate / peer_rate:.1f}x")
