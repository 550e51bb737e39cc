import pickle
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from conftest import Server

import genscore


def test_score(client: genscore.Client) -> None:
    result = client.score([0, 1, 3, 7], [0.4, 0.6], {"precision_recall": {"k": 1}}, per_sample=True)
    assert (result["precision_recall"]["precision"], result["precision_recall.coverage"]) == (1, 0.5)
    assert result["precision_recall.per_sample.generated_inside"] == [True, True]
    assert "precision 1, " in str(result)
    assert "[few_samples]" in str(result)


def test_errors_carry_the_servers_message(server: Server, client: genscore.Client) -> None:
    with pytest.raises(genscore.ServerError, match="^k: got 0; send at least 1$") as raised:
        client.score([0, 1], [1, 2], "precision_recall", k=0)
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.status, copy.field) == (422, "k")
    with pytest.raises(genscore.ServerError, match="token is missing or wrong"):
        genscore.Client(server.url, "wrong").store(np.zeros((5000, 1000)), "large")


def test_a_dataset_refers_to_values_by_id(client: genscore.Client) -> None:
    first = client.store([1, 2, 4], "a name? 100%")
    assert client.score(first, [1, 2, 4], "frechet")["frechet.centroid_distance"] == 0
    client.store([2, 3, 5], first.name)
    assert client.score(first.name, [1, 2, 4], "frechet")["frechet.centroid_distance"] == pytest.approx(1)
    with pytest.raises(genscore.ServerError, match="real: "):
        client.score(first, [1, 2, 4], "frechet")
    client.delete_dataset(first.name)
    with pytest.raises(genscore.ServerError):
        client.dataset(first.name)


def test_threads_and_copies_share_a_client(client: genscore.Client) -> None:
    def score_shifted(offset: int) -> float:
        return float(client.score([0, 2], [offset, offset + 2], "frechet")["frechet.centroid_distance"])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(score_shifted, range(40))) == pytest.approx(list(range(40)))
    assert "frechet" in pickle.loads(pickle.dumps(client)).estimators()


def test_a_call_is_retried_across_a_restart(server: Server, client: genscore.Client) -> None:
    short_retry_client = server.create_client(patience=0.1)
    client.estimators()
    server.kill()
    try:
        with pytest.raises(genscore.Unreachable, match=server.url):
            short_retry_client.estimators()
    finally:
        restart = threading.Timer(0.3, server.start)
        restart.start()
    assert client.store(np.ones((1000, 100)), "after").rows == 1000
    restart.join()


class FlakyHandler(BaseHTTPRequestHandler):
    """Has no datasets at first. It answers uploads with 503, then by closing the connection, then with 200."""

    uploads: list[bytes]

    def do_GET(self) -> None:
        self.send_reply(200 if len(self.uploads) > 2 else 404)

    def do_PUT(self) -> None:
        self.uploads.append(self.rfile.read(int(self.headers["Content-Length"])))
        if len(self.uploads) != 2:
            self.send_reply(503 if len(self.uploads) == 1 else 200)

    def send_reply(self, status: int) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/problem+json")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(b'{"detail": "the queue is full", "id": "1", "name": "x", "rows": 9, "dims": 1}')


@pytest.fixture
def flaky_url() -> Iterator[str]:
    FlakyHandler.uploads = []
    with HTTPServer(("127.0.0.1", 0), FlakyHandler) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{mock.server_port}"
        mock.shutdown()


def test_a_reference_is_retried_whole_and_stored_once(flaky_url: str) -> None:
    samples = np.arange(100_000.0)
    for _ in range(2):
        genscore.Client(flaky_url).run("run", real=samples)
    assert [upload.endswith(samples.tobytes()) for upload in FlakyHandler.uploads] == [True] * 3


def test_the_last_retry_raises_the_servers_message(flaky_url: str) -> None:
    with pytest.raises(genscore.ServerError, match="the queue is full"):
        genscore.Client(flaky_url, patience=0).store([1], "x")
