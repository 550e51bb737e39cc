"""Times one queue of jobs on one worker and on two, each pinned to one core (Linux).

usage: GENSCORE_DATABASE_URL=… GENSCORE_BLOB_URL=… workers.py SERVER_BINARY [JOBS]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any


@contextmanager
def run_server(command: list[str]) -> Iterator[str]:
    """Runs a server, and yields its URL."""
    flags = ["--addr=127.0.0.1:0", "--log-format=json", "--job-workers=1", "--memory-limit=1GiB"]
    with (
        tempfile.TemporaryDirectory() as data_directory,
        open(f"{data_directory}/log", "w") as log,
        open(log.name) as lines,
        subprocess.Popen([*command, *flags, "--data-dir", data_directory], stderr=log) as server,
    ):
        try:
            while '"listening"' not in (line := lines.readline()):
                if server.poll() is not None:
                    sys.exit(line + lines.read())
                time.sleep(0.01)
            yield json.loads(line)["url"]
        finally:
            server.terminate()


def send_request(method: str, url: str, body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, method=method)) as reply:
        return json.load(reply)


def time_queue(binary: str, api: str, jobs: int, cores: list[int]) -> float:
    """Returns the seconds from the start of the first job to the end of the last. Fresh seeds avoid the cache."""
    request = {
        "real": "bench-real",
        "generated": "bench-generated",
        "metrics": ["sliced_wasserstein"],
        "projections": 4000,
    }
    ids = [
        send_request("POST", f"{api}/v1/jobs", {**request, "seed": random.getrandbits(31)})["id"] for _ in range(jobs)
    ]
    with ExitStack() as workers:
        for core in cores:
            workers.enter_context(run_server(["taskset", "-c", str(core), binary, "--role=worker"]))
        while send_request("GET", f"{api}/v1/jobs?state=queued,running&limit=1")["jobs"]:
            time.sleep(0.25)
    finished_jobs = [send_request("GET", f"{api}/v1/jobs/{job}") for job in ids]
    assert all(job["state"] == "done" and not job["result"]["cached"] for job in finished_jobs)
    start_time = min(datetime.fromisoformat(job["started"]) for job in finished_jobs)
    return (max(datetime.fromisoformat(job["finished"]) for job in finished_jobs) - start_time).total_seconds()


def main(binary: str, jobs: str = "40") -> None:
    cores = sorted(os.sched_getaffinity(0))
    with run_server([binary, "--role=api"]) as api:
        for name in ["bench-real", "bench-generated"]:
            send_request(
                "PUT", f"{api}/v1/datasets/{name}", [[random.gauss(0, 1) for _ in range(32)] for _ in range(5000)]
            )
        one_worker_seconds, two_worker_seconds = (time_queue(binary, api, int(jobs), cores[:count]) for count in (1, 2))
    print(
        f"{jobs} jobs: one worker {one_worker_seconds:.2f} s, two workers {two_worker_seconds:.2f} s, "
        f"{two_worker_seconds / one_worker_seconds:.2f} of the time"
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
