import tracemalloc

import numpy as np
import pytest
from conftest import import_optional

import genscore
from genscore import _step_writer

REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 300, 8))


@pytest.fixture
def small_parts(monkeypatch):
    """Makes a part of every 50 rows."""
    monkeypatch.setattr(_step_writer, "_PART_BYTES", GENERATED[:50].nbytes)


def write_step(run, step, batches):
    with run.open_step(step) as writer:
        for batch in batches:
            writer.update(batch)
    run.wait()
    return writer.close().result()


def test_batches_are_scored_once_as_one_set(client, small_parts):
    labels = np.array(["cat", "dog", "horse"])[np.arange(300) % 3]
    run = client.run("streamed", REAL, "frechet", real_labels=labels)
    buffer = np.empty((25, 8))
    with run, run.open_step(0, logged={"loss": 0.5}) as writer:
        for start in range(0, 300, 25):
            buffer[:] = GENERATED[start : start + 25]
            writer.update(buffer, generated_labels=labels[start : start + 25].tolist())
    expected = client.score(REAL, GENERATED, "frechet", real_labels=labels, generated_labels=labels)
    assert writer.close().result().metrics == expected.metrics
    [point] = run.points()
    assert (len(point["shards"]), len(point["result_ids"]), point["logged"]) == (6, 1, {"loss": 0.5})


def test_repeated_batches_all_count(client, small_parts):
    result = write_step(client.run("repeated batches", REAL, "frechet"), 0, [GENERATED[:50]] * 4)
    assert result.json["inputs"]["generated"]["rows"] == 200


def test_a_second_pass_replaces_all_parts_of_the_first(client, small_parts):
    run = client.run("second pass", REAL, "frechet")
    for row_count in 150, 300, 100, 25:
        write_step(run, 0, np.split(GENERATED[:row_count], row_count // 25))
        expected = client.score(REAL, GENERATED[:row_count], "frechet")["frechet.distance"]
        assert run.best("frechet.distance").value == expected


def test_frames_keep_their_column_names(client, small_parts):
    pandas = import_optional("pandas")
    real, generated = (pandas.DataFrame(rows, columns=list("abcdefgh")) for rows in (REAL, GENERATED))
    batches = [generated.iloc[start : start + 30, ::-1] for start in range(0, 300, 30)]
    result = write_step(client.run("streamed frames", real, "frechet"), 0, batches)
    assert result.metrics == client.score(real, generated, "frechet").metrics


def test_memory_does_not_grow_with_the_rows(client, monkeypatch):
    monkeypatch.setattr(_step_writer, "_PART_BYTES", 1 << 18)
    run, rng = client.run("bounded memory", REAL, "frechet"), np.random.default_rng(1)
    tracemalloc.start()
    try:
        result = write_step(run, 0, (rng.normal(size=(1024, 8)) for _ in range(128)))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert result.json["inputs"]["generated"]["rows"] == 128 * 1024
    assert peak_bytes < 2 << 20, "the rows have 8 MiB"


def test_update_can_be_repeated_after_an_outage(server, small_parts):
    client = server.create_client(patience=0)
    with client.run("stream outage", REAL, "frechet") as run, run.open_step(0) as writer:
        writer.update(GENERATED[:100])
        writer.update(GENERATED[100:200])
        server.kill()
        try:
            with pytest.raises(genscore.Unreachable):
                writer.update(GENERATED[200:])
        finally:
            server.start()
        writer.update(GENERATED[200:])
    assert writer.close().result().metrics == client.score(REAL, GENERATED, "frechet").metrics


def test_invalid_use_is_reported(client):
    run = client.run("invalid stream", REAL, "frechet")
    writer = run.open_step(3)
    with pytest.raises(ValueError, match="step 3 has no samples"):
        writer.close()
    writer.update(GENERATED)
    with pytest.raises(ValueError, match=r"generated: batch 1 has shape \(300, 4\)"):
        writer.update(GENERATED[:, :4])
    with pytest.raises(ValueError, match="row counts"):
        writer.update(GENERATED, generated_labels=[0, 1])
    with pytest.raises(ValueError, match="earlier batches had"):
        writer.update(GENERATED[:2], generated_labels=[0, 1])
    with pytest.warns(genscore.RunWarning, match="step 3 of run 'invalid stream' was not closed"):
        del writer
