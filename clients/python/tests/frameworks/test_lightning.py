import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import import_optional

REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 300, 8))
DISTANCE = "genscore/frechet.distance"


def score_distance(client, generated):
    return client.score(REAL, generated, "frechet")["frechet.distance"]


def read_column(directory, name):
    with open(directory / "metrics.csv") as file:
        return [(int(row["step"]), float(row[name])) for row in csv.DictReader(file) if row[name]]


def test_two_processes_log_the_score_of_all_samples(server, client, binary, tmp_path):
    import_optional("lightning")
    environment = server.get_environment() | {
        "GENSCORE_BINARY": str(binary),
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "MASTER_ADDR": "127.0.0.1",
    }
    script = Path(__file__).with_name("train_lightning.py")
    subprocess.run([sys.executable, script, tmp_path], env=environment, cwd=tmp_path, check=True, timeout=600)

    expected = [(step, score_distance(client, GENERATED + step)) for step in (3, 6)]
    assert read_column(tmp_path, DISTANCE) == expected
    points = client.run("lightning").points()
    assert [(point["step"], point["metrics"]["frechet"]["distance"]) for point in points] == expected
    metric_values = [value for _, value in read_column(tmp_path, "metric")]
    assert metric_values == pytest.approx([score_distance(client, GENERATED)] * 2)


@pytest.mark.filterwarnings("default", "error::genscore.RunWarning")
def test_step_interval_counts_optimizer_steps(client, tmp_path):
    lightning, torch = import_optional("lightning"), import_optional("torch")
    from lightning.pytorch.demos.boring_classes import BoringModel

    from genscore.lightning import ScoreCallback

    def sample(module):
        return {"generated": torch.tensor(GENERATED) + module.global_step}

    lightning.Trainer(
        accelerator="cpu",
        max_steps=5,
        accumulate_grad_batches=2,
        limit_val_batches=0,
        callbacks=ScoreCallback("step interval", REAL, sample, "frechet", every_n_train_steps=2, client=client),
        logger=lightning.pytorch.loggers.CSVLogger(tmp_path, name="", version=""),
        enable_checkpointing=False,
        enable_progress_bar=False,
    ).fit(BoringModel())
    assert read_column(tmp_path, DISTANCE) == [(step, score_distance(client, GENERATED + step)) for step in (2, 4)]
