"""Polling with a progress bar."""

import sys
import time
from collections.abc import Callable

_BAR_WIDTH = 30
_BAR_DELAY_SECONDS = 0.3
_MIN_POLL_SECONDS = 0.002
MAX_POLL_SECONDS = 0.25


def is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def wait_until_done(poll: Callable[[], float | None], label: str, show: bool, timeout: float | None) -> None:
    """Calls poll, which returns the completed fraction, until it returns None."""
    start_time = poll_time = time.monotonic()
    line = ""
    try:
        while (fraction := poll()) is not None:
            elapsed = time.monotonic() - start_time
            if timeout is not None and elapsed >= timeout:
                raise TimeoutError(f"{label}: {fraction:.0%} done after {timeout:g} s; the server continues")
            if show and elapsed >= _BAR_DELAY_SECONDS:
                line = f"{label} [{'#' * int(fraction * _BAR_WIDTH):.<{_BAR_WIDTH}}] {fraction:4.0%} {elapsed:.0f} s"
                print("\r" + line, end="", file=sys.stderr, flush=True)
            # An interval of a tenth of the elapsed time adds at most 10% latency.
            interval = min(MAX_POLL_SECONDS, max(_MIN_POLL_SECONDS, elapsed / 10))
            time.sleep(max(0, poll_time + interval - time.monotonic()))
            poll_time = time.monotonic()
    finally:
        if line:
            print("\r" + " " * len(line) + "\r", end="", file=sys.stderr, flush=True)
