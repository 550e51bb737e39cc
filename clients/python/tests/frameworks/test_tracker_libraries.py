"""Each tracker's own library writes to a temporary directory, and reads the scores back."""

import json

import numpy as np
import pytest
from conftest import import_optional

# The libraries' own warnings are not under test.
pytestmark = pytest.mark.filterwarnings("default", "error::genscore.RunWarning")

REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 300, 8))
DISTANCE = "genscore/frechet.distance"
STEPS = [10, 20, 30]


def log_steps(client, name, tracker):
    """Returns the expected distance of each step."""
    with client.run(name, REAL, "frechet", trackers=tracker) as run:
        for step in STEPS:
            run.log(step, GENERATED + step)
    return {step: client.score(REAL, GENERATED + step, "frechet")["frechet.distance"] for step in STEPS}


def test_tensorboard(client, tmp_path):
    accumulators = import_optional("tensorboard.backend.event_processing.event_accumulator")
    with import_optional("torch.utils.tensorboard").SummaryWriter(tmp_path) as writer:
        expected = log_steps(client, "tensorboard", writer)
        events = accumulators.EventAccumulator(str(tmp_path)).Reload().Scalars(DISTANCE)
    assert {event.step: event.value for event in events} == pytest.approx(expected)


def test_mlflow(client, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("DO_NOT_TRACK", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.chdir(tmp_path)
    mlflow = import_optional("mlflow")
    with pytest.raises(ValueError, match="MLflow has no active run"):
        client.run("mlflow", REAL, trackers=mlflow)
    for name in "mlflow run", "mlflow module":
        with mlflow.start_run() as mlflow_run:
            expected = log_steps(client, name, mlflow_run if name == "mlflow run" else mlflow)
        history = mlflow.MlflowClient().get_metric_history(mlflow_run.info.run_id, DISTANCE)
        assert {metric.step: metric.value for metric in history} == expected


def read_wandb_history(path):
    """Reads the rows of an offline run's transaction log."""
    from wandb.proto.wandb_internal_pb2 import Record

    # The file has a 7-byte header, then LevelDB log records. A short run fits in one 32 KiB block.
    content, offset, rows = path.read_bytes(), 7, []
    assert len(content) < 1 << 15
    while offset < len(content):
        end = offset + 7 + int.from_bytes(content[offset + 4 : offset + 6], "little")
        record, offset = Record.FromString(content[offset + 7 : end]), end
        if record.HasField("history"):
            rows.append({item.key or item.nested_key[0]: json.loads(item.value_json) for item in record.history.item})
    return rows


def test_wandb_keeps_late_scores_and_the_callers_rows(client, tmp_path, monkeypatch):
    for name in "DIR", "CONFIG_DIR", "CACHE_DIR", "DATA_DIR":
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    wandb = import_optional("wandb")
    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True, console="off")
    try:
        with wandb.init(settings=settings) as wandb_run:
            wandb_run.log({"loss": 2.0}, step=100)
            expected = log_steps(client, "wandb", wandb_run)
            wandb_run.log({"loss": 1.0}, step=102)
    finally:
        wandb.teardown()
    [path] = tmp_path.glob("wandb/offline-run-*/*.wandb")
    rows = read_wandb_history(path)
    assert {row["genscore_step"]: row[DISTANCE] for row in rows if DISTANCE in row} == expected
    assert [row["loss"] for row in rows if "loss" in row] == [2.0, 1.0]
