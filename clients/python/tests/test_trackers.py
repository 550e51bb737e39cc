import subprocess
import sys
import threading

import numpy as np
import pytest

import genscore

REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 300, 8))
DISTANCE = "genscore/frechet.distance"


def score_distance(client, generated):
    return client.score(REAL, generated, "frechet")["frechet.distance"]


def test_scores_arrive_without_another_call(client):
    received, has_arrived = {}, threading.Event()

    def record_scores(step, scores):
        received[step] = scores
        has_arrived.set()

    with client.run("tracked", REAL, "precision_recall", baseline=True, trackers=record_scores) as run:
        result = run.log(7, GENERATED).result()
        assert has_arrived.wait(120)
    assert received[7]["genscore/precision_recall.recall"] == result["precision_recall.recall"]
    assert received[7]["genscore/baseline/precision_recall.recall"] == result.baseline["precision_recall"]["recall"]
    assert received[7]["genscore/passed"] == (result.verdict == "pass")
    assert "k" in result["precision_recall"] and "genscore/precision_recall.k" not in received[7]


def test_a_sharded_step_is_forwarded_once_with_all_its_shards(client):
    received = []
    run = client.run("tracked shards", REAL, "frechet", trackers=lambda *arguments: received.append(arguments))
    run.log(0, GENERATED[:100], shard=0, world_size=3).result()
    run.log(0, GENERATED[100:200], shard=1, world_size=3).result()
    client.score(REAL, GENERATED[200:], "frechet", run=run.name, step=0, shard=2, world_size=3)
    run.wait()
    assert [(step, scores[DISTANCE]) for step, scores in received] == [(0, score_distance(client, GENERATED))]


def test_a_failing_tracker_is_reported_and_the_others_continue(client):
    def refuse_scores(step, scores):
        raise OSError("disk full")

    received = {}
    run = client.run("failing tracker", REAL, "frechet", trackers=[refuse_scores, received.__setitem__])
    run.log(4, GENERATED)
    with pytest.raises(genscore.Error, match=r"step 4 of run 'failing tracker' .*disk full"):
        run.wait()
    assert list(received) == [4]


def test_steps_are_forwarded_after_an_outage(server):
    client, received = server.create_client(patience=0), {}
    is_blocked, may_continue = threading.Event(), threading.Event()

    def record_scores(step, scores):
        is_blocked.set()
        assert may_continue.wait(120)
        received[step] = scores[DISTANCE]

    run = client.run("tracker outage", REAL, "frechet", trackers=record_scores)
    run.log(0, GENERATED)
    run.log(1, GENERATED + 1)
    assert is_blocked.wait(120)
    server.kill()
    try:
        may_continue.set()
        with pytest.raises(genscore.Error, match="step 1 of run 'tracker outage' is not forwarded yet"):
            run._follower.drain()
    finally:
        server.start()
    run.wait()
    assert received == {0: score_distance(client, GENERATED), 1: score_distance(client, GENERATED + 1)}


def test_a_script_forwards_its_last_step_before_it_exits(server):
    script = """
import genscore
run = genscore.Client().run("tracked at exit", [0, 1, 2], "frechet", trackers=lambda step, scores: print(step, scores))
run.log(5, [3, 4, 5])
"""
    output = subprocess.check_output([sys.executable, "-c", script], env=server.get_environment(), text=True)
    assert output.startswith("5 {") and f"'{DISTANCE}': 9.0" in output


def test_an_unknown_tracker_is_refused(client):
    with pytest.raises(TypeError, match="trackers: has a str"):
        client.run("unknown tracker", REAL, trackers="tensorboard")
