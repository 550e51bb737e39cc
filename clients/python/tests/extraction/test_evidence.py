import base64
import io

import numpy as np
import pytest
from image_data import Image, create_images, write_images

import genscore
from genscore import _step_writer

REAL = create_images(40, seed=0)
COPIED_ROWS = {3: 17, 26: 5}


def pool_pixels(batch):
    return batch[:, :, ::8, ::8].float()


def create_generated():
    images = create_images(30, seed=1)
    for generated_row, real_row in COPIED_ROWS.items():
        images[generated_row] = REAL[real_row]
    return images


def get_stored_result(client, run):
    [point] = run.points()
    return genscore.Result._from_reply(client._transport.call("GET", f"/v1/results/{point['result_ids'][-1]}"))


def assert_thumbnails_match(evidence, generated):
    """Checks that each thumbnail is nearer to its own image than to any other."""
    assert {pair["generated"]["row"]: pair["real"]["row"] for pair in evidence["copies"][:2]} == COPIED_ROWS
    for pair in [*evidence["copies"], *evidence["outliers"], *evidence["uncovered"]]:
        for name, images in ("real", REAL), ("generated", generated):
            encoded = pair[name]["thumbnail"].removeprefix("data:image/jpeg;base64,")
            thumbnail = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))), float)
            assert np.abs(images - thumbnail).mean((1, 2, 3)).argmin() == pair[name]["row"]


@pytest.mark.parametrize("route", ["local", "score", "submit"])
def test_copies_are_found_by_file_name(client, binary, tmp_path, monkeypatch, route):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))
    directories = write_images(tmp_path / "real", REAL), write_images(tmp_path / "generated", create_generated())
    score = {"local": genscore.score, "score": client.score, "submit": client.submit}[route]
    result = score(*directories, "frechet", extractor=pool_pixels, evidence=True, seed=len(route))
    result = result.result() if route == "submit" else result
    names = {pair["generated"]["name"]: pair["real"]["name"] for pair in result.evidence["copies"][:2]}
    assert names == {"003.png": "017.png", "026.png": "005.png"}
    assert_thumbnails_match(result.evidence, create_generated())
    if route != "local":
        assert client._transport.call("GET", f"/v1/results/{result.id}")["evidence"] == result.json["evidence"]
        client._transport.call("DELETE", f"/v1/results/{result.id}")


def test_a_step_shows_its_images_after_the_array_is_reused(client):
    generated = create_generated()
    with client.run("evidence", REAL, "frechet", extractor=pool_pixels, evidence=True) as run:
        run.log(0, generated)
        generated[:] = 0
    assert_thumbnails_match(get_stored_result(client, run).evidence, create_generated())


def test_each_process_describes_its_own_shard(client):
    runs = [client.run("sharded evidence", REAL, "frechet", extractor=pool_pixels, evidence=True) for _ in range(2)]
    for shard, (run, images) in enumerate(zip(runs, np.split(create_generated(), [12]))):
        run.log(0, images, shard=shard, shard_count=2)
    for run in runs:
        run.wait()
    assert_thumbnails_match(get_stored_result(client, runs[0]).evidence, create_generated())


def test_a_streamed_step_describes_all_its_parts(client, monkeypatch):
    monkeypatch.setattr(_step_writer, "_PART_BYTES", 1000)
    run = client.run("streamed evidence", REAL, "frechet", extractor=pool_pixels, evidence=True)
    with run, run.open_step(0) as writer:
        for batch in np.split(create_generated(), 6):
            writer.update(batch / 255)
    assert len(run.points()[0]["shards"]) == 3
    assert_thumbnails_match(get_stored_result(client, run).evidence, create_generated())


def test_texts_are_quoted(client):
    real = [f"{'a' * index} {'b' * (index % 7)}" for index in range(0, 60, 3)]
    generated = ["a" * 2000, real[4], "ab"]

    def count_letters(texts):
        return np.array([[text.count("a"), text.count("b")] for text in texts])

    evidence = client.score(real, generated, "frechet", extractor=count_letters, evidence=True).evidence
    assert evidence["copies"][0]["generated"] == {"row": 1, "text": real[4]}
    assert evidence["outliers"][0]["generated"]["text"] == "a" * 999 + "…"
