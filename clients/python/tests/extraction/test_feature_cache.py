"""Cached features follow the content of their files."""

import os
import shutil

import pytest
from conftest import import_optional
from image_data import Image, assert_pixels_equal, create_images, get_pixels, write_images

import genscore
from genscore._extraction import cache

import_optional("tqdm")
IMAGES = create_images(5, seed=0)


@pytest.fixture
def batch_sizes():
    return []


@pytest.fixture
def extractor(batch_sizes):
    def record_batch(batch):
        batch_sizes.append(len(batch))
        return get_pixels(batch)

    extractor = genscore.load_extractor(record_batch)
    extractor.is_cacheable = True
    return extractor


def test_cache_is_keyed_by_content(tmp_path, extractor, batch_sizes):
    directory = write_images(tmp_path / "images", IMAGES)
    genscore.extract_features(directory, extractor)
    features = genscore.extract_features(shutil.copytree(directory, tmp_path / "copy"), extractor)
    assert_pixels_equal(features, IMAGES)
    assert (batch_sizes, features.names[4]) == ([5], "004.png")

    (directory / "004.png").unlink()
    assert_pixels_equal(genscore.extract_features(directory, extractor), IMAGES[:4])
    extractor.feature_space = "another"
    genscore.extract_features(directory, extractor)
    assert batch_sizes == [5, 4, 4]


def test_changed_file_with_the_same_size_and_time_invalidates(tmp_path, extractor, monkeypatch, feature_cache):
    monkeypatch.setattr(cache, "_TIMESTAMP_RESOLUTION_NS", 0)
    path = tmp_path / "image.bmp"
    for image in IMAGES[:2]:
        Image.fromarray(image).save(path)
        os.utime(path, (1, 1))
        assert_pixels_equal(genscore.extract_features(tmp_path, extractor), [image])
    assert len(list(feature_cache.glob("*.digest"))) == 2


def test_only_references_are_cached(client, tmp_path, extractor, batch_sizes):
    generated = write_images(tmp_path, IMAGES[:3])
    for _ in range(2):
        client.score(IMAGES, generated, "kid", extractor=extractor)
    client.score(IMAGES, generated, "kid", extractor=extractor, cache=False)
    assert batch_sizes == [5, 3, 3, 5, 3]


def test_callables_are_not_cached(tmp_path, feature_cache):
    genscore.extract_features(write_images(tmp_path, IMAGES), get_pixels)
    assert not list(feature_cache.iterdir())


def test_damaged_entry_is_replaced(tmp_path, extractor, feature_cache):
    genscore.extract_features(write_images(tmp_path, IMAGES), extractor)
    (entry,) = feature_cache.glob("*.npz")
    content = entry.read_bytes()
    entry.write_bytes(content[:500] + b"\xff" * 8 + content[508:])
    assert_pixels_equal(genscore.extract_features(tmp_path, extractor), IMAGES)


def test_least_recently_used_entries_are_evicted(extractor, feature_cache, monkeypatch, batch_sizes):
    monkeypatch.setattr(cache, "_MAX_CACHE_BYTES", 25_000)
    (feature_cache / "notes.npz").write_bytes(bytes(30_000))
    for index in 0, 1, 0, 2, 0:
        for entry in feature_cache.iterdir():
            os.utime(entry, (0, entry.stat().st_mtime - 10))
        genscore.extract_features(IMAGES[index : index + 1], extractor, cache=True)
    assert (len(batch_sizes), len(list(feature_cache.iterdir()))) == (3, 3)
