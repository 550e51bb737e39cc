import math
import subprocess
import sys
from typing import Any

import numpy as np
import pytest
from conftest import Server

import genscore

REAL = np.random.default_rng(0).normal(size=(200, 4))


def submit_slow_job(client: genscore.Client, run: genscore.Run | None = None) -> genscore.Job:
    """Submits a job that takes far longer than any test."""
    samples = np.random.default_rng(1).normal(size=(200_000, 16)).astype("f4")
    members: dict[str, Any] = {
        "real": samples,
        "generated": samples[::-1] + 1,
        "metrics": "sliced_wasserstein",
        "projections": 100_000,
    }
    return run.log(0, **members) if run else client.submit(**members)


def test_a_training_loop(client: genscore.Client) -> None:
    buffer = np.empty_like(REAL)
    with client.run("vae/1e-3 #1", REAL, ["frechet"], tags={"seed": np.int64(1), "model": "loop"}) as run:
        for step, shift in enumerate([3, 1, 2]):
            np.add(REAL, shift, out=buffer)
            run.log(step, buffer, logged={"loss": np.float32(shift)})
    assert [point["metrics"]["frechet"]["distance"] for point in run.points()] == pytest.approx([36, 4, 16])
    assert (run.best("frechet.distance").step, run.best("logged.loss", "higher").value) == (1, 3)
    assert {"seed": 1, "model": "loop"} in [listed["tags"] for listed in client.runs()]
    assert client.compare("frechet.distance", group_by="model")["groups"][0]["runs"] == [run.name]
    run.delete()
    assert run.name not in [listed["name"] for listed in client.runs()]


def test_a_diverged_loss_does_not_drop_the_step(client: genscore.Client) -> None:
    with client.run("diverged", REAL, "frechet") as run, pytest.warns(genscore.RunWarning, match="step 4: loss is nan"):
        run.log(4, REAL, logged={"loss": math.nan, "seconds": 2})
    assert run.points()[0]["logged"] == {"seconds": 2}


def test_an_invalid_step_is_refused_at_once(client: genscore.Client) -> None:
    with pytest.raises(genscore.ServerError, match="generated: "):
        client.run("invalid", REAL).log(0, REAL[:, :2])


def test_log_does_not_wait_and_a_lost_step_is_reported(client: genscore.Client) -> None:
    run = client.run("cancelled")
    job = submit_slow_job(client, run)
    with pytest.raises(TimeoutError):
        run.wait(timeout=0.05)
    job.cancel()
    with pytest.raises(genscore.JobError, match="cancelled"):
        job.result()
    with pytest.warns(genscore.RunWarning, match="step 0 of run 'cancelled'"):
        run.log(1, REAL, real=REAL, metrics="frechet")
    with pytest.raises(genscore.JobError, match="step 0 of run 'cancelled'"):
        run.wait()
    assert [point["step"] for point in run.points()] == [1]


def test_steps_outlive_the_script_and_failures_are_reported_at_its_exit(
    server: Server, client: genscore.Client
) -> None:
    script = """
import contextlib, genscore
run = genscore.Client().run("exit", real=[1, 2, 4], metrics="log_likelihood")
for step in range(5):
    print(run.log(step, [step, 7, 9]).id)
with contextlib.suppress(genscore.JobError):
    genscore.Client().run("exit").log(5, [3, 3, 3], real=[1, 2], metrics="log_likelihood").result()
"""
    completed = subprocess.run(
        [sys.executable, "-c", script], env=server.get_environment(), capture_output=True, text=True, check=True
    )
    assert "RunWarning: step 5 of run 'exit': " in completed.stderr
    for job_id in completed.stdout.split():
        client.job(job_id).result(timeout=60)
    assert [point["step"] for point in client.run("exit").points()] == list(range(5))


def test_progress_bar(server: Server, capsys: pytest.CaptureFixture[str]) -> None:
    client = server.create_client(progress=True)
    job = submit_slow_job(client)
    with pytest.raises(TimeoutError):
        job.result(timeout=1.5)
    job.cancel()
    assert "\rscoring [" in capsys.readouterr().err
    large = np.tile(REAL, (20, 1))
    assert client.score(large, large + 1, "frechet")["frechet.distance"] == pytest.approx(4)


def test_best_skips_a_checkpoint_that_replays_the_training_set(client):
    run = client.run("replay", REAL, baseline=True)
    verdict = run.log(0, np.random.default_rng(1).normal(size=REAL.shape)).result().verdict
    assert verdict in ("pass", "inconclusive")
    run.log(1, REAL)
    best = run.best("frechet.distance")
    assert (best.step, best.skipped_steps, best.verdict, best.diagnosis) == (0, [1], verdict, [])
