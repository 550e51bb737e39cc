"""Parallel decoding with a bounded number of chunks in flight."""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from typing import IO, TypeVar

from . import decoding

Item = TypeVar("Item")
Output = TypeVar("Output")
Decoder = Callable[[Sequence[decoding.EncodedImage], decoding.Transform | None], decoding.DecodedImages]

_MAX_WORKER_COUNT = 16
_PIPE_BYTES = 1 << 20


def get_worker_count() -> int:
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpu_count, _MAX_WORKER_COUNT)


def map_in_threads(
    function: Callable[[Item], Output], items: Iterable[Item], thread_count: int
) -> Generator[Output, None, None]:
    """Is map, in order, with at most two items per thread in flight. items is advanced on the caller's thread."""
    executor = ThreadPoolExecutor(thread_count)
    futures: deque[Future[Output]] = deque()
    try:
        for item in items:
            futures.append(executor.submit(function, item))
            if len(futures) >= 2 * thread_count:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def start_decoder_processes(process_count: int) -> Iterator[Decoder]:
    """Provides a thread-safe decode_images that runs in other processes, free of this one's global interpreter lock.

    multiprocessing is unsuitable: it either forks a process that has threads, or runs the caller's script again.
    """
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
        "PYTHONSAFEPATH": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }
    idle_processes: SimpleQueue[subprocess.Popen[bytes]] = SimpleQueue()

    def decode(files: Sequence[decoding.EncodedImage], transform: decoding.Transform | None) -> decoding.DecodedImages:
        process = idle_processes.get()
        assert process.stdin and process.stdout
        try:
            pickle.dump((files, transform), process.stdin, protocol=5)
            process.stdin.flush()
            reply: decoding.DecodedImages | Exception = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise RuntimeError(
                f"the decoder exited with status {process.wait()} on one of the {len(files)} files "
                f"from {files[0].location}; check these files, and the free memory"
            ) from error
        finally:
            idle_processes.put(process)
        if isinstance(reply, Exception):
            raise reply
        return reply

    with ExitStack() as stack:
        for _ in range(process_count):
            command, pipe = [sys.executable, "-m", decoding.__name__], subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)
            assert process.stdout
            _enlarge_pipe(process.stdout)
            stack.enter_context(process)
            stack.callback(process.kill)
            idle_processes.put(process)
        yield decode


def _enlarge_pipe(pipe: IO[bytes]) -> None:
    """Unlike Popen's pipesize, this tolerates an exhausted per-user quota, as with several ranks on one machine."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
