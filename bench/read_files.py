"""Times each file format on a server beside NumPy, pandas or pyarrow, at one size and at ten times that.

    PEERS/bin/python read_files.py SERVER_BINARY PORT [FORMAT ...]

It needs Linux and the peers of race.py, with pandas and pyarrow. Each file gets a new server, so
that the growth of its peak resident size is that of reading the file. The file is sent to a metric
that refuses it once it is read: the time is the upload, the reading and the id, with nothing stored
or scored. Peers read bytes that are in memory. Each time is the best of three.
"""

import gzip
import http.client
import io
import json
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

Array = np.ndarray
Writer = Callable[[Array], bytes]
Peers = dict[str, Callable[[io.BytesIO], Any]]
DIMS = 64


def save_to_bytes(save: Callable[..., Any], x: Array) -> bytes:
    out = io.BytesIO()
    save(out, x)
    return out.getvalue()


def build_frame(x: Array) -> Any:
    return pd.DataFrame(x).add_prefix("f")


def encode_csv(x: Array, **options: Any) -> bytes:
    return bytes(build_frame(x).to_csv(**options).encode())


def encode_safetensors(x: Array) -> bytes:
    header = json.dumps({"x": {"dtype": "F32", "shape": x.shape, "data_offsets": [0, x.nbytes]}}).encode()
    return struct.pack("<Q", len(header)) + header + x.tobytes()


def build_text_peers(**options: Any) -> Peers:
    return {"pandas": partial(pd.read_csv, **options)}


NPY: Peers = {"numpy": np.load}
NPZ: Peers = {"numpy": lambda file: np.load(file)["arr_0"]}
PARQUET: Peers = {"pyarrow": pyarrow.parquet.read_table, "pandas": lambda file: pd.read_parquet(file).to_numpy()}

# By format: the rows of the smaller file, how to write float32 rows, and the peers.
FORMATS: dict[str, tuple[int, Writer, Peers]] = {
    "npy": (20_000, partial(save_to_bytes, np.save), NPY),
    "npy-float64": (20_000, lambda x: save_to_bytes(np.save, x.astype("f8") / 3), NPY),
    "npy-float16": (20_000, lambda x: save_to_bytes(np.save, x.astype("f2")), NPY),
    "npy-fortran": (
        20_000,
        lambda x: save_to_bytes(np.save, np.asfortranarray(x)),
        {"numpy": lambda file: np.ascontiguousarray(np.load(file))},
    ),
    "npz": (20_000, partial(save_to_bytes, np.savez), NPZ),
    "npz-deflated": (10_000, partial(save_to_bytes, np.savez_compressed), NPZ),
    "safetensors": (
        20_000,
        encode_safetensors,
        {"numpy": lambda file: np.frombuffer(file.getbuffer()[-4 * (len(file.getbuffer()) // 4) :], "f4").copy()},
    ),
    "parquet": (10_000, lambda x: build_frame(x).to_parquet(), PARQUET),
    "parquet-lists": (
        10_000,
        lambda x: pd.DataFrame({"e": list(x)}).to_parquet(),
        {"pyarrow": pyarrow.parquet.read_table},
    ),
    "csv": (3000, encode_csv, build_text_peers() | {"pyarrow": pyarrow.csv.read_csv}),
    "csv-semicolons": (3000, partial(encode_csv, sep=";", decimal=","), build_text_peers(sep=";", decimal=",")),
    "csv-quoted": (3000, partial(encode_csv, quoting=1), build_text_peers() | {"pyarrow": pyarrow.csv.read_csv}),
    "csv-lists": (
        3000,
        lambda x: pd.DataFrame({"e": x.tolist()}).to_csv().encode(),
        {"pandas": lambda file: pd.read_csv(file).e.map(json.loads)},
    ),
    "csv-gzip": (3000, lambda x: gzip.compress(encode_csv(x), 1), build_text_peers(compression="gzip")),
    "csv-zstd": (
        3000,
        lambda x: pa.compress(encode_csv(x), "zstd", asbytes=True),
        {"pyarrow": lambda file: pyarrow.csv.read_csv(pa.CompressedInputStream(file, "zstd"))},
    ),
    "savetxt": (3000, partial(save_to_bytes, np.savetxt), {"numpy": np.loadtxt}),
    "json": (3000, lambda x: json.dumps(x.tolist()).encode(), {"pandas": pd.read_json}),
    "json-records": (3000, lambda x: build_frame(x).to_json(orient="records").encode(), {"pandas": pd.read_json}),
    "jsonl": (
        3000,
        lambda x: build_frame(x).to_json(orient="records", lines=True).encode(),
        {"pyarrow": pyarrow.json.read_json},
    ),
}


def upload_file(port: int, file: bytes) -> None:
    header = b'--genscore-bench\r\nContent-Disposition: form-data; name="real"; filename="x"\r\n\r\n'
    trailer = b"\r\n--genscore-bench--\r\n"
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request(
        "POST",
        "/v1/score/reconstruction",
        [header, file, trailer],
        {
            "Content-Type": "multipart/form-data; boundary=genscore-bench",
            "Content-Length": str(len(header) + len(file) + len(trailer)),
        },
    )
    reply = json.load(connection.getresponse())
    assert reply.get("field") == "reconstructed", reply


@contextmanager
def run_server(binary: str, port: int) -> Iterator[Callable[[], float]]:
    """Runs a server, and yields a function that returns its peak resident megabytes."""
    with tempfile.TemporaryDirectory() as data_directory:
        process = subprocess.Popen(
            [binary, "--addr", f"127.0.0.1:{port}", "--data-dir", data_directory], stderr=subprocess.DEVNULL
        )
        try:
            while True:
                assert process.poll() is None, "the server did not start"
                try:
                    upload_file(port, b"1.5")
                    break
                except ConnectionRefusedError:
                    time.sleep(0.02)
            yield lambda: int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) / 1000
        finally:
            process.terminate()
            process.wait()


def time_call(function: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def measure_read(binary: str, port: int, file: bytes) -> tuple[float, float]:
    """Returns the server's seconds and its memory growth in megabytes."""
    with run_server(binary, port) as get_peak_megabytes:
        initial_megabytes, first_seconds = get_peak_megabytes(), time_call(upload_file, port, file)
        growth = get_peak_megabytes() - initial_megabytes
        return min(first_seconds, time_call(upload_file, port, file), time_call(upload_file, port, file)), growth


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for name in sys.argv[3:] or FORMATS:
        rows, write, peers = FORMATS[name]
        values = np.random.default_rng(0).standard_normal((10 * rows, DIMS), "f4")
        large = write(values)
        (time1, memory1), (time10, memory10) = (
            measure_read(sys.argv[1], int(sys.argv[2]), file) for file in (write(values[:rows]), large)
        )
        size = len(large) / 1e6
        speeds = (
            f"{peer} {size / min(time_call(read, io.BytesIO(large)) for _ in range(3)):.0f}"
            for peer, read in peers.items()
        )
        print(
            f"{name}: {size:.0f} MB, time x{time10 / time1:.1f}, "
            f"memory x{memory10 / memory1:.1f} to {memory10:.0f} MB | "
            f"MB/s: server {size / time10:.0f},",
            ", ".join(speeds),
            flush=True,
        )
