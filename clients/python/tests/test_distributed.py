import subprocess
import sys

import numpy as np
import pytest
from conftest import import_optional

import genscore

WORLD_SIZE = 3
REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 300, 8))

# An ordinary training script: nothing in its use of the client mentions ranks.
SCRIPT = """
import sys
import genscore, numpy as np, torch, torch.distributed as dist

rank, world_size, store_path = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
real, generated = torch.tensor(np.random.default_rng(0).normal(size=(2, 300, 8)))
shard = generated.chunk(world_size)[rank]
client = genscore.Client()
early_run = client.run("created before init", real, "frechet")
dist.init_process_group("gloo", init_method="file://" + store_path, rank=rank, world_size=world_size)

early_run.log(0, shard)
run = client.run("every rank", real, "frechet")
for step in range(2):
    run.log(step, shard + step)
dist.barrier()
print(run.best("frechet.distance").value)
if rank == 0:
    client.run("rank 0 only", real, "frechet").log(0, generated).result()
with client.run("gathered", real, "frechet") as gathered_run:
    gathered_run.log(0, generated)
client.submit(real, shard, "frechet", run="submitted", step=0).result()
early_run.wait()
late_run = client.run("logged after destroy", real, "frechet")
dist.barrier()
dist.destroy_process_group()
late_run.log(0, shard).result()
"""


def get_distances(client, run_name):
    return [point["metrics"]["frechet"]["distance"] for point in client.run(run_name).points()]


def score_distance(client, generated):
    return client.score(REAL, generated, "frechet")["frechet.distance"]


def test_an_unchanged_script_gets_the_score_of_all_ranks(server, client, tmp_path):
    import_optional("torch")
    environment = server.get_environment() | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", SCRIPT, str(rank), str(WORLD_SIZE), str(tmp_path / "store")],
            env=environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(WORLD_SIZE)
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * WORLD_SIZE

    expected = score_distance(client, GENERATED)
    assert [float(output.split()[-1]) for output in outputs] == [expected] * WORLD_SIZE
    assert get_distances(client, "every rank") == [expected, score_distance(client, GENERATED + 1)]
    for run_name in ("created before init", "rank 0 only", "gathered", "submitted", "logged after destroy"):
        assert get_distances(client, run_name) == [expected], run_name


def test_a_step_with_a_shard_count_is_scored_once_complete(client):
    run = client.run("explicit shards", REAL, "frechet")
    shards = np.split(GENERATED, 3)
    pending_results = [
        run.log(0, shards[2], shard=2, shard_count=3).result(),
        client.score(REAL, shards[0], "frechet", run=run.name, step=0, shard=0, shard_count=3),
    ]
    for result in pending_results:
        assert (result.metrics, [note.code for note in result.warnings]) == ({}, ["missing_shards"])
    run.log(0, shards[1], shard=1, shard_count=3)
    assert run.best("frechet.distance").value == score_distance(client, GENERATED)


def test_a_shard_with_too_few_rows_is_reported_only_if_it_stays_alone(client):
    run = client.run("small shards", REAL, "precision_recall")
    result = run.log(0, GENERATED[:2], shard=0).result()
    assert [note.code for note in result.warnings] == ["missing_shards", "step_incomplete"]
    client.submit(REAL, GENERATED[2:], "precision_recall", run=run.name, step=0, shard=1)
    run.wait()
    assert run.points()[0]["shards"] == [0, 1]
    run.log(1, GENERATED[:2], shard=0)
    with pytest.warns(genscore.RunWarning, match="step 1 of run 'small shards': the step is not scored until more"):
        run.wait()
