"""Extraction as a part of scores and runs."""

import numpy as np
import pytest
from conftest import import_optional
from image_data import create_images, get_pixels, torch, write_images

import genscore

import_optional("tqdm")
REAL, GENERATED = create_images(12, 1, 5, 6), create_images(12, 2, 5, 6)


def score_pixels(client, real, generated):
    return client.score(real.reshape(len(real), -1), generated.reshape(len(generated), -1), "kid")["kid.distance"]


def test_run_keeps_its_extractor_and_the_range_of_its_first_step(client, tmp_path):
    bright = GENERATED // 2 + 128
    with client.run("images", write_images(tmp_path, REAL), "kid", extractor=get_pixels) as run:
        run.log(1, torch.from_numpy(GENERATED) / 127.5 - 1)
        run.log(2, torch.from_numpy(bright) / 127.5 - 1)
    distances = [point["metrics"]["kid"]["distance"] for point in run.points()]
    assert distances == [score_pixels(client, REAL, GENERATED), score_pixels(client, REAL, bright)]


def test_class_subdirectories_give_scores_by_class(client, tmp_path):
    for name, images in ("real", REAL), ("generated", GENERATED):
        write_images(tmp_path / name / "cat", images[:6])
        write_images(tmp_path / name / "dog", images[6:])
    result = client.score(tmp_path / "real", tmp_path / "generated", "kid", extractor=get_pixels, with_labels=True)
    assert result["kid.per_class.dog.distance"] == pytest.approx(score_pixels(client, REAL[6:], GENERATED[6:]))
    options = {"extractor": get_pixels, "with_labels": True, "generated_labels": ["cat"] * 6 + ["dog"] * 6}
    assert client.score(tmp_path / "real", GENERATED, "kid", **options).metrics == result.metrics


def test_result_names_the_input_directories(client, tmp_path):
    real, generated = write_images(tmp_path / "train", REAL), write_images(tmp_path / "step-7", GENERATED)
    result = client.score(f"{real}/", generated, "kid", extractor=get_pixels)
    file_names = {name: summary["read"]["file_names"] for name, summary in result.json["inputs"].items()}
    assert file_names == {"real": ["train"], "generated": ["step-7"]}


def test_local_comparison_takes_directory_names_without_a_slash(binary, tmp_path, monkeypatch):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("train", "first", "second")):
        write_images(tmp_path / name, create_images(40, seed, 5, 6))
    comparison = genscore.compare("train", "first", "second", "kid", extractor=get_pixels)
    expected = genscore.score("train", "second", "kid", extractor=get_pixels)["kid.distance"]
    assert comparison.metrics["other_generated"]["kid"]["distance"] == pytest.approx(expected)


def test_files_of_features_are_passed_on(client, tmp_path):
    np.save(tmp_path / "real.npy", REAL.reshape(12, -1))
    result = client.score(tmp_path / "real.npy", GENERATED, "kid", extractor=get_pixels)
    assert result["kid.distance"] == score_pixels(client, REAL, GENERATED)
    assert "feature_space_unknown" in [warning.code for warning in result.warnings]
    with pytest.raises(ValueError, match="none of the files holds samples"):
        client.score(tmp_path / "real.npy", tmp_path / "real.npy", "kid", extractor=get_pixels)


def test_callables_with_different_code_are_not_compared(client):
    real = genscore.extract_features(REAL, lambda batch: batch / 255)
    with pytest.raises(genscore.ServerError, match="feature_space"):
        client.score(real, GENERATED, "kid", extractor=lambda batch: batch / 128)


def test_module_is_run_in_evaluation_mode_and_identified_by_its_weights():
    module = torch.nn.Sequential(torch.nn.Linear(8, 3), torch.nn.BatchNorm1d(3))
    waveforms = torch.randn(70, 8)
    features = genscore.extract_features(waveforms, module)
    assert module[1].training and module[1].num_batches_tracked == 0
    np.testing.assert_allclose(features, module.eval()(waveforms).detach(), atol=1e-6)
    module[0].reset_parameters()
    assert genscore.extract_features(waveforms, module).feature_space != features.feature_space


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda batch: batch[:1], "return a row each"), (lambda batch: batch / 0, "features of 000.png are NaN")],
)
def test_invalid_output_is_refused(tmp_path, function, message):
    with pytest.raises(ValueError, match=message):
        genscore.extract_features(write_images(tmp_path, REAL), function)


def test_shards_give_the_score_and_labels_of_the_whole_set(client, tmp_path):
    labels = np.arange(12) % 2
    paths = [str(tmp_path / "0.npz"), str(tmp_path / "1.npz")]
    for path, images, shard_labels in zip(paths, np.split(GENERATED, [5]), np.split(labels, [5])):
        np.savez(path, images, shard_labels)
    options = {"extractor": get_pixels, "real_labels": labels}
    expected = client.score(REAL, GENERATED, "kid", generated_labels=labels, **options)
    assert client.score(REAL, paths, "kid", with_labels=True, **options).metrics == expected.metrics


def test_earlier_batches_decide_the_layout_of_a_last_batch_of_three(client):
    real, generated = REAL[..., 0], GENERATED[..., 0]
    expected = client.score(real, generated, "kid", extractor=get_pixels)
    with client.run("grayscale", real, "kid", extractor=get_pixels) as run, run.open_step(0) as writer:
        writer.update(generated[:9])
        writer.update(generated[9:])
    assert writer.close().result().metrics == expected.metrics


def test_features_of_a_callable_need_their_extractor(client, tmp_path):
    directory = write_images(tmp_path / "generated", GENERATED)
    genscore.extract_features(REAL, get_pixels).save(path := tmp_path / "real.npz")
    features = genscore.Features.load(path)
    for real in path, features, client.store(features, "pixels"), "pixels":
        with pytest.raises(ValueError, match="extractor: is missing.*callable get_pixels"):
            client.score(real, [directory, directory], "kid")
    with pytest.raises(ValueError, match="load_samples"):
        features.load_samples([0])


def test_samples_without_an_extractor_get_advice(client, tmp_path):
    (tmp_path / "texts.jsonl").write_text('"a b"\n"c d"\n')
    np.savez(tmp_path / "batch.npz", REAL, np.arange(12))
    loader = torch.utils.data.DataLoader(torch.from_numpy(REAL), batch_size=4)
    for samples in ["a b", "c d"], loader, tmp_path / "texts.jsonl", tmp_path / "batch.npz":
        with pytest.raises((TypeError, genscore.ServerError), match="pass extractor"):
            client.score(samples, samples)
