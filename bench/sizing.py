"""Measures what one step of a run costs a server: the figures behind docs/operations.md. Linux only.

    python sizing.py GENSCORE --dims 2048

It starts that binary on an empty data directory, stores a reference, and sends a job with new
samples for each step, one at a time. The first step also prepares the reference.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np
from race import NO_PROXY_OPENER, generate_features


def send_request(url: str, method: str = "GET", body: bytes | None = None, content_type: str = "") -> Any:
    with NO_PROXY_OPENER.open(
        urllib.request.Request(url, body, {"Content-Type": content_type}, method=method)
    ) as reply:
        return json.load(reply)


def generate_npy(rows: int, dims: int, seed: int) -> bytes:
    file = io.BytesIO()
    np.save(file, generate_features(rows, dims, np.random.default_rng(seed), seed > 0))
    return file.getvalue()


def encode_form(fields: dict[str, str], generated: bytes) -> bytes:
    part = '--boundary-of-sizing\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    header = "".join(part.format(name, "") + value + "\r\n" for name, value in fields.items() if value)
    header += part.format("generated", '; filename="generated.npy"')
    return header.encode() + generated + b"\r\n--boundary-of-sizing--\r\n"


def read_cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def read_peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def measure_steps(url: str, pid: int, rows: int, dims: int, metrics: str, steps: int) -> None:
    send_request(f"{url}/v1/datasets/train", "PUT", generate_npy(rows, dims, 0))
    for step in range(1, steps + 1):
        body = encode_form(
            {"real": "train", "run": "sizing", "step": str(step), "metrics": metrics}, generate_npy(rows, dims, step)
        )
        cpu_at_start, start_time = read_cpu_seconds(pid), time.monotonic()
        job = send_request(f"{url}/v1/jobs", "POST", body, "multipart/form-data; boundary=boundary-of-sizing")
        cpu_at_accept = read_cpu_seconds(pid)
        while job["state"] in ("queued", "running"):
            time.sleep(0.2)
            job = send_request(f"{url}/v1/jobs/{job['id']}")
        if job["state"] != "done":
            sys.exit(str(job))
        print(
            f"step {step}: sent {len(body) / 1e6:.1f} MB; core-seconds: {cpu_at_accept - cpu_at_start:.2f} to accept, "
            f"{read_cpu_seconds(pid) - cpu_at_accept:.2f} to score; {time.monotonic() - start_time:.1f} s; "
            f"peak {read_peak_megabytes(pid):.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--dims", type=int, default=2048)
    parser.add_argument("--metrics", default="", help="the standard report by default")
    parser.add_argument("--steps", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as data_directory:
        command = [args.program, "--addr=127.0.0.1:0", "--log-format=json", "--data-dir", data_directory]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
            try:
                assert server.stderr
                url = next(entry["url"] for entry in map(json.loads, server.stderr) if "url" in entry)
                measure_steps(url, server.pid, args.rows, args.dims, args.metrics, args.steps)
            finally:
                server.terminate()
                server.communicate()
        print(f"database: {sum(f.stat().st_size for f in Path(data_directory).glob('genscore.db*')) / 1e3:.0f} kB")


if __name__ == "__main__":
    main()
