"""Times `genscore score` against the same request over HTTP, and a small pair from process start.

    python race_command.py BINARY [ROWS [DIMS]]

The script starts its own server, anew for each repetition, so that no result is cached. Both sides read the same .npy
files from the page cache; the HTTP time is that of curl. Each figure is a median of wall-clock times.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# Small pairs are repeated more often, since their times vary more.
REPETITION_COUNTS = (21, 3)


def write_pair(directory: str, row_count: int, dims: int) -> list[str]:
    """Writes two sets with a decaying spectrum, like a network's pooled activations."""
    rng = np.random.default_rng(0)
    mixing_matrix = (rng.standard_normal((256, dims)) / np.sqrt(np.arange(1, 257))[:, None]).astype("f4")
    paths = [str(Path(directory, f"{name}_{row_count}.npy")) for name in ("real", "generated")]
    for path in paths:
        activations = rng.standard_normal((row_count, 256), "f4") @ mixing_matrix * 0.2 + 0.2
        np.save(path, np.maximum(activations + 0.05 * rng.standard_normal((row_count, dims), "f4"), 0))
    return paths


def time_process(command: list[str]) -> float:
    start_time = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start_time


def time_command(binary: str, paths: list[str], metric: str | None) -> float:
    return time_process([binary, "score", *paths, "--format=json", *([f"--metric={metric}"] if metric else [])])


def time_http(binary: str, paths: list[str], metric: str | None) -> float:
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--addr=127.0.0.1:0", f"--data-dir={directory}", "--log-format=json", "--token="]
        with subprocess.Popen([binary, *flags], stderr=subprocess.PIPE) as server:
            try:
                assert server.stderr
                url = next(entry["url"] for entry in map(json.loads, server.stderr) if "url" in entry)
                fields = [f"real=@{paths[0]}", f"generated=@{paths[1]}"]
                fields.append(f"metrics={metric}" if metric else "baseline=true")
                curl = ["curl", "--silent", "--fail", "--noproxy", "*", f"{url}/v1/score"]
                return time_process([*curl, *(f"-F{field}" for field in fields)])
            finally:
                server.terminate()


def main(binary: str, row_count: str = "10000", dims: str = "2048") -> None:
    with tempfile.TemporaryDirectory() as directory:
        for shape, count in zip(((100, 8), (int(row_count), int(dims))), REPETITION_COUNTS, strict=True):
            paths = write_pair(directory, *shape)
            for metric in ("precision_recall", "frechet", None):
                times = [(time_command(binary, paths, metric), time_http(binary, paths, metric)) for _ in range(count)]
                command_seconds, http_seconds = map(statistics.median, zip(*times, strict=True))
                label = f"{shape[0]} × {shape[1]}, {metric or 'report with baseline'}"
                print(f"{label:<40} command {command_seconds:7.3f} s   HTTP {http_seconds:7.3f} s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
