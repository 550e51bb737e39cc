"""Times the table metrics against SDMetrics and scikit-learn, from the same CSV bytes.

    pip install sdmetrics scikit-learn
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python bench/tables.py GENSCORE_BINARY [--no-report]

genscore is timed twice: as the whole command, from process start, and as an HTTP call to a running server. Each call
sends the rows in a new order, so that nothing is cached. A peer's time includes reading the files, but not its imports.
The script fails if genscore and the peer disagree. With --no-report it skips the standard reports.
"""

import http.client
import json
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import numpy as np
import pandas as pd
from sdmetrics.reports.single_table import QualityReport
from sdmetrics.single_table.privacy.dcr_utils import calculate_dcr
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

CATEGORY_COUNTS = (2, 2, 5, 6, 7, 9, 15, 16, 40, 3, 4, 12)


def write_tables(directory: Path, row_count: int, column_count: int) -> list[Path]:
    """Writes census-like tables: three fifths of the columns are text, and all depend on three latent factors."""
    loadings = np.random.default_rng(0).normal(size=(3, column_count))
    paths = []
    for seed, noise in enumerate((1.0, 1.25)):
        rng = np.random.default_rng(seed + 1)
        latent = rng.normal(size=(row_count, 3)) @ loadings + noise * rng.normal(size=(row_count, column_count))
        columns = {}
        for index, values in enumerate(latent.T):
            if index < 3 * column_count // 5:
                count = CATEGORY_COUNTS[index]
                codes = np.clip((values / 8 + 0.5) * count, 0, count - 1).astype(int)
                columns[f"text_{index}"] = np.char.add("category-", codes.astype(str))
            else:
                columns[f"number_{index}"] = np.round(100 * np.exp(values / 2), index % 3)
        paths.append(directory / f"{seed}.csv")
        pd.DataFrame(columns).to_csv(paths[-1], index=False)
    return paths


def read_tables(paths: list[Path]) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    real, generated = (pd.read_csv(path) for path in paths)
    types = {name: {"sdtype": "categorical" if name.startswith("text") else "numerical"} for name in real}
    return real, generated, {"columns": types}


def run_quality_report(paths: list[Path]) -> float:
    report = QualityReport()
    report.generate(*read_tables(paths), verbose=False)
    return float(report.get_properties().set_index("Property")["Score"]["Column Shapes"])


def run_dcr(paths: list[Path]) -> float:
    real, generated, metadata = read_tables(paths)
    return float(calculate_dcr(generated, real, metadata).median())


def run_detection(paths: list[Path]) -> float:
    real, generated, _ = read_tables(paths)
    rows = pd.concat([real, generated], ignore_index=True)
    rows = rows.astype({name: "category" for name in rows if name.startswith("text")})
    model = HistGradientBoostingClassifier(max_iter=60, early_stopping=False)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return float(cross_val_score(model, rows, rows.index >= len(real), cv=folds, scoring="roc_auc").mean())


def run_command(binary: str, paths: list[Path], metrics: list[str]) -> Any:
    arguments = [binary, "score", *map(str, paths), "--format", "json", *(f"--metric={name}" for name in metrics)]
    return json.loads(subprocess.run(arguments, check=True, capture_output=True).stdout)["metrics"]


@contextmanager
def run_server(binary: str, directory: Path) -> Iterator[str]:
    """Yields the server's host and port."""
    flags = ["--addr=127.0.0.1:0", f"--data-dir={directory / 'data'}", "--log-format=json", "--token="]
    with subprocess.Popen([binary, "serve", *flags], stderr=subprocess.PIPE) as server:
        try:
            assert server.stderr
            yield urlparse(next(entry["url"] for entry in map(json.loads, server.stderr) if "url" in entry)).netloc
        finally:
            server.terminate()


def encode_form(paths: list[Path], metrics: list[str], boundary: str, rng: np.random.Generator) -> bytes:
    """Returns a multipart body with the rows of each file shuffled."""
    fields = {'name="metrics"': ",".join(metrics).encode()}
    for name, path in zip(("real", "generated"), paths, strict=True):
        header, *rows = path.read_bytes().splitlines(keepends=True)
        fields[f'name="{name}"; filename="{name}.csv"'] = header + b"".join(rows[i] for i in rng.permutation(len(rows)))
    parts = [
        f"--{boundary}\r\nContent-Disposition: form-data; {field}\r\n\r\n".encode() + content + b"\r\n"
        for field, content in fields.items()
    ]
    return b"".join([*parts, f"--{boundary}--\r\n".encode()])


def measure_http_seconds(address: str, paths: list[Path], metrics: list[str], repeat_count: int) -> tuple[float, Any]:
    """Returns the median time from connecting to the parsed reply, and the last reply's metrics."""
    seconds, rng, boundary = [], np.random.default_rng(), secrets.token_hex(16)
    for _ in range(repeat_count):
        body = encode_form(paths, metrics, boundary, rng)
        start = time.perf_counter()
        with closing(http.client.HTTPConnection(address)) as connection:
            connection.request("POST", "/v1/score", body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})
            reply = json.load(connection.getresponse())
        seconds.append(time.perf_counter() - start)
        if reply.get("cached") is not False:
            sys.exit(f"expected a computed result, got {reply}")
    return float(np.median(seconds)), reply["metrics"]


def measure_seconds(function: Callable[[], Any], repeat_count: int) -> tuple[float, Any]:
    """Returns the median time and the last result."""
    seconds = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def time_reports(binary: str, directory: Path) -> None:
    for row_count in (10_000, 100_000):
        seconds, _ = measure_seconds(partial(run_command, binary, write_tables(directory, row_count, 20), []), 1)
        peak_gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        print(f"standard report with baseline, {row_count} x 20: {seconds:.1f} s, {peak_gigabytes:.2f} GB", flush=True)


def time_metrics(binary: str, directory: Path, address: str) -> None:
    for metrics, field, row_count, peer, tolerance in (
        (["column_shapes", "column_pairs"], "score", 200_000, run_quality_report, 1e-3),
        (["dcr"], "median", 3_000, run_dcr, 1e-9),
        (["detection"], "auc", 3_000, run_detection, 0.03),
        (["detection"], "auc", 100_000, run_detection, 0.03),
    ):
        paths = write_tables(directory, row_count, 15)
        peer_seconds, expected = measure_seconds(partial(peer, paths), 1)
        print(f"{' and '.join(metrics)}, {row_count} x 15: peer {peer_seconds:.2f} s, {field} {expected:.4f}")
        repeat_count = 11 if row_count < 10_000 else 3
        for label, (seconds, result) in (
            ("command", measure_seconds(partial(run_command, binary, paths, metrics), repeat_count)),
            ("HTTP", measure_http_seconds(address, paths, metrics, repeat_count)),
        ):
            actual = result[metrics[0]][field]
            print(f"  {label} {seconds:.3f} s, {peer_seconds / seconds:.1f}x, {field} {actual:.4f}", flush=True)
            if abs(actual - expected) > tolerance:
                sys.exit(f"{metrics[0]}.{field} differs from the peer's by more than {tolerance}")


def main(binary: str, directory: Path, includes_reports: bool) -> None:
    # The reports come first: a child's peak memory starts from its parent's, which the peers would raise.
    if includes_reports:
        time_reports(binary, directory)
    with run_server(binary, directory) as address:
        time_metrics(binary, directory, address)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(sys.argv[1], Path(temporary_directory), "--no-report" not in sys.argv[2:])
