"""Times the polling of runs, and what a job adds to a score, against a server with an empty store.

python bench/runs.py http://127.0.0.1:8080 fill    # a run of 10,000 steps, and 1,000 short ones
python bench/runs.py http://127.0.0.1:8080 poll    # while jobs keep every core busy
python bench/runs.py http://127.0.0.1:8080 jobs
"""

import io
import json
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import Any

import numpy as np

ADDRESS = sys.argv[1].removeprefix("http://")
RNG = np.random.default_rng()
FORM_HEADERS = {"Content-Type": "multipart/form-data; boundary=genscore-bench"}


def send_request(
    method: str, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> tuple[bytes, str]:
    """Returns the reply's body and its ETag."""
    connection = HTTPConnection(ADDRESS)
    connection.request(method, path, body, headers or {})
    reply = connection.getresponse()
    text = reply.read()
    connection.close()
    if reply.status >= 400:
        sys.exit(text.decode())
    return text, reply.getheader("ETag", "")


def get_json(path: str) -> Any:
    return json.loads(send_request("GET", path)[0])


def post_json(path: str, **members: Any) -> Any:
    return json.loads(send_request("POST", path, json.dumps(members).encode())[0])


def generate_npy(rows: int, dims: int) -> bytes:
    file = io.BytesIO()
    np.save(file, RNG.standard_normal((rows, dims), dtype=np.float32))
    return file.getvalue()


def fill_runs() -> None:
    for name in ("a", "b"):
        send_request("PUT", f"/v1/datasets/{name}", generate_npy(100, 4))

    def log_step(run_step: tuple[str, int]) -> None:
        post_json(
            "/v1/score",
            real="a",
            generated="b",
            run=run_step[0],
            step=run_step[1],
            logged={"loss": 1 / (1 + run_step[1])},
        )

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(log_step, [(f"short-{i}", 0) for i in range(1000)] + [("long", i) for i in range(10_000)]))


def time_polls() -> None:
    for name in ("c", "d"):
        send_request("PUT", f"/v1/datasets/{name}", generate_npy(60_000, 256))
    jobs = [post_json("/v1/jobs", real="c", generated="d", metrics="precision_recall", k=k)["id"] for k in range(3, 20)]
    time.sleep(1)
    body, etag = send_request("GET", "/v1/runs/long")
    post_json("/v1/score", real="a", generated="b", run="long", step=9999)
    current_etag = send_request("GET", "/v1/runs/long")[1]
    for path, known_etag in [
        ("/healthz", ""),
        ("/v1/runs/long", current_etag),
        (f"/v1/runs/long?since={json.loads(body)['version']}", etag),
        ("/v1/runs/long?fields=frechet.distance", ""),
        ("/v1/runs/long", ""),
        ("/v1/runs/long?format=csv", ""),
        ("/v1/runs/long/best?field=frechet.distance", ""),
        ("/v1/runs", ""),
        ("/metrics", ""),
    ]:
        times = []
        for _ in range(7):
            start_time = time.perf_counter()
            size = len(send_request("GET", path, headers={"If-None-Match": known_etag})[0])
            times.append(1000 * (time.perf_counter() - start_time))
        print(f"{path:48} {size:>9} bytes, median {statistics.median(times):6.1f} ms, max {max(times):6.1f} ms")
    running_jobs = get_json("/v1/jobs?state=running")["jobs"]
    for job in jobs:
        send_request("DELETE", f"/v1/jobs/{job}")
    if not running_jobs:
        sys.exit("the jobs ended before the polls did")


def encode_form(generated: bytes) -> bytes:
    fields = {'real"': b"reference", 'metrics"': b"precision_recall", 'generated"; filename="g.npy"': generated}
    header = '--genscore-bench\r\nContent-Disposition: form-data; name="{}\r\n\r\n'
    parts = [header.format(name).encode() + value + b"\r\n" for name, value in fields.items()]
    return b"".join([*parts, b"--genscore-bench--\r\n"])


def time_jobs() -> None:
    for rows, dims, rounds in [(200, 8, 40), (10_000, 512, 6)]:
        send_request("PUT", "/v1/datasets/reference", generate_npy(rows, dims))
        times: dict[str, list[float]] = {"score": [], "accepted": [], "done": []}
        for _ in range(rounds):
            first, second = encode_form(generate_npy(rows, dims)), encode_form(generate_npy(rows, dims))
            start_time = time.perf_counter()
            send_request("POST", "/v1/score", first, FORM_HEADERS)
            times["score"].append(time.perf_counter() - start_time)
            time.sleep(RNG.uniform(0, 0.05))  # Jitter, so that submissions are not in phase with the workers' polling.
            start_time = time.perf_counter()
            job = json.loads(send_request("POST", "/v1/jobs", second, FORM_HEADERS)[0])
            times["accepted"].append(time.perf_counter() - start_time)
            while get_json(f"/v1/jobs/{job['id']}")["state"] != "done":
                time.sleep(0.002 if rows < 1000 else 0.01)
            times["done"].append(time.perf_counter() - start_time)
        medians = (f"{name} {1000 * statistics.median(values):.1f} ms" for name, values in times.items())
        print(f"{rows} x {dims}:", ", ".join(medians))


{"fill": fill_runs, "poll": time_polls, "jobs": time_jobs}[sys.argv[2]]()
