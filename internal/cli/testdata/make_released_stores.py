"""Writes the stores that upgrade_test.go opens, with the binary of a release.

Usage: make_released_stores.py BINARY VERSION DATABASE_URL

Each archive holds a data directory and replies.json, the release's reply to each GET. The archive for PostgreSQL
has database.sql in place of genscore.db. Needs psql and pg_dump.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SCHEMA = "released_store"


@contextmanager
def run_server(command: list[str]) -> Iterator[str]:
    """Yields the URL of a server, and stops it afterwards."""
    flags = ["--addr=127.0.0.1:0", "--log-format=json"]
    with subprocess.Popen(command + flags, stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            yield json.loads(server.stderr.readline())["url"]
        finally:
            server.terminate()
            server.communicate()


def send_request(method: str, url: str, body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"}, method=method)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def draw_rows(seed: int, row_count: int, mean: float) -> list[list[float]]:
    generator = random.Random(seed)
    return [[round(generator.gauss(mean, 1), 3) for _ in range(3)] for _ in range(row_count)]


def make_request(step: int) -> dict[str, Any]:
    return {
        "real": "train",
        "generated": draw_rows(step, 40, 1 / (1 + step)),
        "baseline": True,
        "run": "vae",
        "step": step,
        "tags": {"note": "l'été", "seed": 1},
        "logged": {"loss": 10.5 - step},
    }


def fill_store(command: list[str]) -> dict[str, Any]:
    """Returns the replies by path."""
    with run_server(command) as url:
        send_request("PUT", url + "/v1/datasets/train", draw_rows(100, 120, 0))
        send_request("PUT", url + "/v1/datasets/Z%C3%BCrich", draw_rows(101, 30, 0))
        for step in range(2):
            send_request("POST", url + "/v1/score", make_request(step))
        send_request("POST", url + "/v1/score/frechet", {"real": "train", "generated": "Zürich"})
        job = send_request("POST", url + "/v1/jobs", make_request(2))
        assert send_request("GET", f"{url}/v1/jobs/{job['id']}?wait=10")["state"] == "done"
    with run_server([*command, "--job-workers=0"]) as url:
        send_request("POST", url + "/v1/jobs", make_request(3))
        paths = ["/v1/datasets", "/v1/results", "/v1/jobs", "/v1/runs", "/v1/runs/vae", f"/v1/jobs/{job['id']}"]
        for result in send_request("GET", url + "/v1/results")["results"]:
            paths += [f"/v1/results/{result['id']}", f"/v1/results/{result['id']}/preview"]
        return {path: send_request("GET", url + path) for path in paths}


def dump_schema(database_url: str) -> str:
    """Returns SQL that restores SCHEMA into whichever schema is first in search_path."""
    command = ["pg_dump", "--inserts", "--no-owner", "--schema", SCHEMA, database_url]
    dump = subprocess.check_output(command, text=True)
    dump = re.sub(r"(?m)^(--|\\|SET |SELECT pg_catalog.set_config|CREATE SCHEMA).*\n", "", dump)
    return dump.replace(SCHEMA + ".", "")


def main() -> None:
    binary, version, database_url = sys.argv[1:]
    for engine in ("sqlite", "postgres"):
        with tempfile.TemporaryDirectory() as directory:
            command = [binary, "--data-dir", directory]
            if engine == "sqlite":
                replies = fill_store(command)
            else:
                subprocess.check_call(["psql", "-qc", f"CREATE SCHEMA {SCHEMA}", database_url])
                try:
                    replies = fill_store([*command, "--database-url", f"{database_url}?search_path={SCHEMA}"])
                    Path(directory, "database.sql").write_text(dump_schema(database_url))
                finally:
                    subprocess.check_call(["psql", "-qc", f"DROP SCHEMA {SCHEMA} CASCADE", database_url])
            Path(directory, "replies.json").write_text(json.dumps(replies))
            shutil.make_archive(str(Path(__file__).with_name(f"store-{version}-{engine}")), "zip", directory)


if __name__ == "__main__":
    main()
