"""Times the Python package against the programs that it wraps, on the same data.

    pip install ./clients/python pandas pyarrow
    python bench/race_client.py BINARY [ROWS]

genscore.score on arrays and data frames is compared with `genscore score` on .npy and Parquet files, and Client.score
with curl on those files. Arrays get a cheap metric, so that the transfer is a large part of the time. Each figure is
the least of several wall-clock times; each request gets a new server, so that nothing is cached.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import genscore
import numpy as np
import pandas as pd

REPETITION_COUNT = 3


def create_array(row_count: int, dims: int, seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal((row_count, dims), np.float32)


def create_numeric_frame(row_count: int, dims: int, seed: int) -> Any:
    return pd.DataFrame(create_array(row_count, dims, seed)).add_prefix("feature_")


def create_mixed_frame(row_count: int, dims: int, seed: int) -> Any:
    """Has equally many columns of floats with missing cells, integers, text and pandas categories."""
    rng = np.random.default_rng(seed)
    words = np.array([f"level {index}" for index in range(20)], object)
    columns: dict[str, Any] = {}
    for index in range(dims // 4):
        columns[f"amount_{index}"] = np.where(rng.random(row_count) < 0.05, np.nan, rng.normal(size=row_count))
        columns[f"count_{index}"] = rng.poisson(30, row_count)
        columns[f"text_{index}"] = rng.choice(words, row_count)
        columns[f"category_{index}"] = pd.Categorical(rng.choice(words, row_count))
    return pd.DataFrame(columns)


def save_samples(samples: Any, stem: Path) -> str:
    if isinstance(samples, np.ndarray):
        np.save(stem, samples)
        return f"{stem}.npy"
    samples.to_parquet(f"{stem}.parquet")
    return f"{stem}.parquet"


@contextmanager
def start_server(binary: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as directory:
        flags = ["--addr=127.0.0.1:0", f"--data-dir={directory}", "--log-format=json", "--token="]
        with subprocess.Popen([binary, *flags], stderr=subprocess.PIPE) as server:
            try:
                assert server.stderr
                yield next(entry["url"] for entry in map(json.loads, server.stderr) if "url" in entry)
            finally:
                server.terminate()


def run_command(binary: str, paths: list[str], metric: str) -> None:
    command = [binary, "score", *paths, "--format=json", f"--metric={metric}"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def run_curl(url: str, paths: list[str], metric: str) -> None:
    fields = [f"real=@{paths[0]}", f"generated=@{paths[1]}", f"metrics={metric}"]
    command = ["curl", "--silent", "--fail", "--noproxy", "*", f"{url}/v1/score", *(f"-F{field}" for field in fields)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def time_call(function: Callable[..., Any], *arguments: Any) -> tuple[float, float]:
    """Returns the wall-clock seconds, and the CPU seconds of this process."""
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    function(*arguments)
    return time.perf_counter() - start_time, time.process_time() - start_cpu_time


def time_routes(binary: str, sets: list[Any], paths: list[str], metric: str) -> dict[str, tuple[float, float]]:
    times = {
        "genscore.score": time_call(genscore.score, *sets, metric),
        "command": time_call(run_command, binary, paths, metric),
    }
    with start_server(binary) as url, genscore.Client(url, progress=False) as client:
        times["Client.score"] = time_call(client.score, *sets, metric)
    with start_server(binary) as url:
        times["curl"] = time_call(run_curl, url, paths, metric)
    return times


def main(binary: str, large_row_count: str = "50000") -> None:
    os.environ["GENSCORE_BINARY"] = binary
    row_count = int(large_row_count)
    cases = [
        ("array", create_array, "frechet", [(200, 8), (row_count, 256)]),
        ("numeric frame", create_numeric_frame, "frechet", [(200, 8), (row_count, 256)]),
        ("mixed frame", create_mixed_frame, "column_shapes", [(200, 8), (4 * row_count, 16)]),
    ]
    with tempfile.TemporaryDirectory() as directory:
        for label, create_samples, metric, shapes in cases:
            for shape in shapes:
                sets = [create_samples(*shape, seed) for seed in range(2)]
                paths = [save_samples(samples, Path(directory, str(index))) for index, samples in enumerate(sets)]
                runs = [time_routes(binary, sets, paths, metric) for _ in range(REPETITION_COUNT)]
                print(f"{label}, {shape[0]} × {shape[1]}, {metric}")
                for route in runs[0]:
                    seconds, cpu_seconds = min(times[route] for times in runs)
                    print(f"  {route:<16} {seconds:7.3f} s, with {cpu_seconds:6.3f} s of CPU in Python", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
