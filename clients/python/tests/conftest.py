"""A real server for the tests. GENSCORE_SERVER names its binary; without that it is built with Go."""

import importlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import genscore

TOKEN = "a token for the tests"


def import_optional(module: str) -> Any:
    """Skips the test if module is missing. With GENSCORE_TEST_ALL set, a missing module fails the test."""
    return importlib.import_module(module) if os.environ.get("GENSCORE_TEST_ALL") else pytest.importorskip(module)


def get_dataset_id(client: genscore.Client, samples: Any) -> str:
    """A dataset's id is a hash of its values alone, so equal ids prove that they arrived intact."""
    return client.store(samples, "scratch").id


class Server:
    def __init__(self, binary: Path, directory: Path) -> None:
        self._binary, self._directory = binary, directory
        self.url = "http://127.0.0.1:0"
        self.start()

    def start(self) -> None:
        """Starts the server; a restart reuses its address."""
        log = self._directory / "log"
        flags = ["--addr", self.url.removeprefix("http://"), "--data-dir", str(self._directory / "data")]
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [self._binary, *flags, "--log-format=json", "--token", TOKEN], stderr=output
            )
        while self._process.poll() is None:
            for line in log.read_text().splitlines(keepends=True):
                if '"listening"' in line and line.endswith("\n"):
                    self.url = json.loads(line)["url"]
                    return
            time.sleep(0.02)
        raise RuntimeError(log.read_text())

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def get_environment(self) -> dict[str, str]:
        """Returns the environment of a script that uses this server."""
        return os.environ | {"GENSCORE_URL": self.url, "GENSCORE_TOKEN": TOKEN, "PYTHONPATH": os.pathsep.join(sys.path)}

    def create_client(self, patience: float = 60, progress: bool = False) -> genscore.Client:
        return genscore.Client(self.url, TOKEN, patience=patience, progress=progress)


@pytest.fixture(scope="session")
def binary(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = Path(os.environ.get("GENSCORE_SERVER", tmp_path_factory.mktemp("binary") / "genscore"))
    if not path.exists():
        subprocess.run(["go", "build", "-o", path, "./cmd/genscore"], cwd=Path(__file__).parents[3], check=True)
    return path


@pytest.fixture(scope="session")
def server(binary: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    instance = Server(binary, tmp_path_factory.mktemp("server"))
    yield instance
    instance.kill()


@pytest.fixture
def client(server: Server) -> genscore.Client:
    return server.create_client()


@pytest.fixture(autouse=True)
def feature_cache(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Keeps the tests out of the user's cache."""
    directory = tmp_path_factory.mktemp("feature-cache")
    monkeypatch.setenv("GENSCORE_FEATURE_CACHE", str(directory))
    return directory
