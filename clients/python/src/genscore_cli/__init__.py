"""The `genscore` command. It is outside the package `genscore`, whose import of NumPy would delay every start."""

import os
import sys

MISSING_BINARY_MESSAGE = (
    "this installation of genscore has no binary, because Go was missing or failed when it was built; "
    "install Go 1.27 or newer and repeat pip install with --force-reinstall --no-cache-dir, "
    "or set GENSCORE_BINARY to the path of a genscore binary"
)


def find_binary() -> str | None:
    """Returns the path in GENSCORE_BINARY, or that of the wheel's binary, or that of a native genscore on PATH."""
    if path := os.environ.get("GENSCORE_BINARY"):
        return path
    path = os.path.join(os.path.dirname(__file__), "bin", "genscore.exe" if os.name == "nt" else "genscore")
    if os.path.isfile(path):
        return path
    # A client-only installation must not shadow a binary that was installed separately.
    for directory in os.get_exec_path():
        path = os.path.join(directory, "genscore")
        if os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK):
            with open(path, "rb") as file:
                if file.read(2) != b"#!":
                    return path
    return None


def run_binary(arguments: list[str]) -> int:
    """Replaces this process with the binary. Returns an exit status only on Windows, or if the binary cannot start."""
    binary = find_binary()
    if binary is None:
        return _report_error(MISSING_BINARY_MESSAGE)
    try:
        if os.name == "nt":
            return _run_child_process([binary, *arguments])
        os.execv(binary, [sys.argv[0], *arguments])
    except OSError as error:
        return _report_error(f"cannot start {binary!r}: {error.strerror}")


def _run_child_process(command: list[str]) -> int:
    """On Windows, execv does not wait for the new process, and loses its exit status."""
    import signal
    import subprocess

    with subprocess.Popen(command) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The console also sends Ctrl-C to the child.
        return process.wait()


def _report_error(message: str) -> int:
    print(f"genscore: error: {message}", file=sys.stderr)
    return 2


def main() -> int:
    # The binary calls this interpreter to extract features from images and text.
    os.environ["GENSCORE_PYTHON"] = sys.executable
    return run_binary(sys.argv[1:])
