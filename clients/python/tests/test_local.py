import os
import shutil
import subprocess
import sys
import tempfile

import numpy as np
import pytest

import genscore
import genscore_cli
from genscore import _local

REAL, GENERATED = np.random.default_rng(0).standard_normal((2, 500, 3))
LABELS = ["cat", "St. Bernard"] * 250


@pytest.fixture(autouse=True)
def use_test_binary(binary, monkeypatch):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))


def select_repeatable_members(result):
    return {name: value for name, value in result.json.items() if name not in ("time", "elapsed_ms", "cached")}


@pytest.mark.parametrize(
    "members",
    [
        {"real": REAL, "generated": GENERATED + 1, "baseline": True},
        {"real": REAL, "generated": GENERATED, "baseline": False, "per_sample": True},
        {"real": REAL, "generated": GENERATED, "metrics": {"precision_recall": {"k": 2}, "kid": {}}, "seed": 3},
        {"real": REAL, "generated": GENERATED, "metrics": "frechet", "real_labels": LABELS, "generated_labels": LABELS},
        {"real": {"mu": np.zeros(3), "sigma": np.eye(3)}, "generated": GENERATED, "metrics": ["frechet"]},
        {"metrics": "mcmc", "draws": {"tau": REAL.T}},
        {"metrics": "log_likelihood", "log_probs": [-np.inf, 0]},
    ],
)
def test_result_equals_that_of_the_server(client, members):
    assert select_repeatable_members(genscore.score(**members)) == select_repeatable_members(client.score(**members))


def test_default_report_has_a_verdict_and_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    text = str(genscore.score(REAL, GENERATED + 2))
    assert text.startswith("verdict: fail")
    assert "baseline:" in text
    assert not list(tmp_path.iterdir())


def test_paths_are_read_and_joined(tmp_path):
    np.save(tmp_path / "a.npy", REAL[:200])
    np.savetxt(tmp_path / "b.csv", REAL[200:], delimiter=",")
    result = genscore.score([tmp_path / "a.npy", str(tmp_path / "b.csv")], REAL, "frechet")
    assert result.json["inputs"]["real"]["id"] == result.json["inputs"]["generated"]["id"]


@pytest.mark.parametrize(
    "members",
    [
        {"real": REAL, "generated": GENERATED[:, :2]},
        {"real": REAL, "generated": GENERATED, "k": -1},
        {"real": REAL, "generated": GENERATED, "kk": 1},
        {"real": REAL, "generated": GENERATED, "metrics": "fid"},
        {"real": REAL},
        # The binary rejects the first input while the second, which exceeds a pipe's buffer, is still being written.
        {"real": np.full((5, 3), np.nan), "generated": np.zeros((100_000, 3))},
    ],
)
def test_error_equals_that_of_the_server(client, members):
    with pytest.raises(genscore.ServerError) as expected:
        client.score(**members)
    with pytest.raises(genscore.ServerError) as actual:
        genscore.score(**members)
    assert (str(actual.value), vars(actual.value)) == (str(expected.value), vars(expected.value))


def test_name_that_is_no_file_is_not_found():
    with pytest.raises(genscore.ServerError, match='no file "train.npy"') as raised:
        genscore.score("train.npy", GENERATED)
    assert (raised.value.status, raised.value.field) == (404, "real")


def test_keyboard_interrupt_ends_the_child_process(monkeypatch):
    processes, start_process = [], subprocess.Popen

    def record_process(*args, **kwargs):
        processes.append(start_process(*args, **kwargs))
        return processes[-1]

    def interrupt_after_first_progress(poll, *_):
        assert 0 <= poll() < 1
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", record_process)
    monkeypatch.setattr(_local, "wait_until_done", interrupt_after_first_progress)
    rows = np.random.default_rng(1).standard_normal((50_000, 3))
    with pytest.raises(KeyboardInterrupt):
        genscore.score(rows, rows[1:], "sliced_wasserstein", projections=100_000)
    assert [process.returncode not in (None, 0) for process in processes] == [True]


def test_failed_binary_reports_its_output(monkeypatch):
    monkeypatch.setenv("GENSCORE_MEMORY_LIMIT", "lots")
    with pytest.raises(genscore.Error, match="status 2.*memory-limit"):
        genscore.score(REAL, GENERATED)


@pytest.mark.skipif(os.name == "nt", reason="PATH is searched only for POSIX executables")
def test_client_only_installation_uses_a_native_binary_on_path_or_says_what_to_do(binary, tmp_path, monkeypatch):
    monkeypatch.delenv("GENSCORE_BINARY")
    monkeypatch.setattr(genscore_cli, "__file__", str(tmp_path / "__init__.py"))
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "genscore").write_text("#!/usr/bin/env python\n")
    (tmp_path / "genscore").chmod(0o755)
    with pytest.raises(genscore.Error, match="install Go"):
        genscore.score(REAL, GENERATED)
    shutil.copy(binary, tmp_path / "genscore")
    assert genscore.score(REAL, REAL, "precision_recall")["precision_recall.recall"] == 1


def test_console_script_returns_the_exit_status_without_importing_numpy(tmp_path):
    np.save(tmp_path / "x.npy", REAL)
    script = "import sys; sys.modules['numpy'] = None; import genscore_cli; sys.exit(genscore_cli.main())"
    arguments = ["score", "x.npy", "x.npy", "--metric", "frechet", "--require", "frechet.distance>1"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    completed = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=tmp_path, env=environment, capture_output=True, check=False
    )
    assert completed.returncode == 1
    assert b"requirement failed" in completed.stderr
