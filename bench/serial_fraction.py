"""Measures each metric's serial fraction from an execution trace of the server, and applies Amdahl's law to it.

    python serial_fraction.py URL [ROWS [DIMS]]

The server needs --pprof and at least two idle cores, and `go` must be on the path. A call's serial time is that in
which exactly one goroutine is running or runnable, which includes the upload unless other work overlaps it. The
fraction is of the sum of all goroutines' running times.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from race import NO_PROXY_OPENER, generate_features, post_form, upload_dataset

TRANSITION = re.compile(r"Time=(\d+) GoID=\d+ (\w+)->(\w+)")
ROUTES = ["/precision_recall", "/frechet", "/kid", "/log_likelihood", ""]


def record_trace(url: str, seconds: float, call: Callable[[], object]) -> str:
    """Returns the events of a trace that spans call, as text."""
    with ThreadPoolExecutor() as pool, tempfile.NamedTemporaryFile() as file:
        trace = pool.submit(lambda: NO_PROXY_OPENER.open(f"{url}/debug/pprof/trace?seconds={seconds}").read())
        time.sleep(0.2)
        call()
        assert not trace.done(), f"the call outlasted the trace of {seconds} s"
        file.write(trace.result())
        file.flush()
        return subprocess.check_output(["go", "tool", "trace", "-d=parsed", file.name], text=True)


def sum_seconds(events: str) -> tuple[float, float]:
    """Returns the serial time and the total running time."""
    counts: Counter[str] = Counter()
    serial_time = running_time = previous_time = 0
    for timestamp, old_state, new_state in TRANSITION.findall(events):
        elapsed, previous_time = int(timestamp) - previous_time, int(timestamp)
        running_count = counts["Running"] + counts["Syscall"]
        running_time += elapsed * running_count
        if running_count == 1 and counts["Runnable"] == 0:
            serial_time += elapsed
        # A goroutine that is in a system call when the trace starts waits for signals, and never leaves it.
        if (old_state, new_state) not in (("Undetermined", "Syscall"), ("Syscall", "Syscall")):
            counts[old_state] -= 1
            counts[new_state] += 1
    return serial_time / 1e9, running_time / 1e9


def main(url: str, row_count: str = "10000", dims: str = "2048") -> None:
    generate = partial(generate_features, int(row_count), int(dims), np.random.default_rng())
    upload_dataset(url, "traced", generate(False))
    for route in ROUTES:
        call = partial(post_form, f"{url}/v1/score{route}", real="traced")
        first_seconds = call(generated=generate(True))[0]
        events = record_trace(url, 1.5 * first_seconds + 2, partial(call, generated=generate(True)))
        serial_seconds, running_seconds = sum_seconds(events)
        fraction = serial_seconds / running_seconds
        speedup = (fraction + (1 - fraction) / 2) / (fraction + (1 - fraction) / 16)
        print(
            f"{route[1:] or 'standard report':18} serial {serial_seconds:.3f} s of {running_seconds:.2f} s:",
            f"{fraction:.1%}, which allows {speedup:.1f}x from 2 cores to 16",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
