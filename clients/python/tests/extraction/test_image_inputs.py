"""Every kind of input gives the extractor the same bytes."""

import shutil
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from conftest import import_optional
from image_data import Image, assert_pixels_equal, create_images, get_pixels, torch, write_images

import genscore

import_optional("tqdm")

IMAGES = create_images(70, seed=0)
TENSOR = torch.from_numpy(IMAGES).permute(0, 3, 1, 2)
LABELS = torch.arange(70) % 3


def extract(inputs, **options):
    return genscore.extract_features(inputs, get_pixels, **options)


def create_loader(images):
    return torch.utils.data.DataLoader(torch.utils.data.TensorDataset(images, LABELS[: len(images)]), batch_size=16)


def iter_reused_buffer():
    buffer = torch.empty_like(TENSOR[:7])
    for batch in TENSOR.split(7):
        yield buffer.copy_(batch)


INPUTS = {
    "bytes, channels last": lambda: IMAGES,
    "bytes, channels first": lambda: TENSOR,
    "int64": lambda: IMAGES.astype(np.int64),
    "0 to 1": lambda: (TENSOR / 255).requires_grad_(),
    "-1 to 1": lambda: IMAGES / 127.5 - 1,
    "0 to 255": lambda: TENSOR.float(),
    "float16": lambda: (TENSOR / 255).half(),
    "RGBA": lambda: np.concatenate([IMAGES, IMAGES[..., :1]], axis=3),
    "PIL images": lambda: [Image.fromarray(image) for image in IMAGES],
    "list of images": lambda: list(TENSOR),
    "list of batches from -1 to 1": lambda: list((TENSOR / 127.5 - 1).split(9)),
    "labeled arrays, channels first": lambda: [(image, 1) for image in TENSOR.numpy()],
    "Dataset": lambda: torch.utils.data.TensorDataset(TENSOR, LABELS),
    "DataLoader": lambda: create_loader(TENSOR / 255),
    "mappings": lambda: ({"image": Image.fromarray(image), "label": 1} for image in IMAGES),
    "reused buffer": iter_reused_buffer,
}


@pytest.mark.parametrize("kind", INPUTS)
def test_images_in_memory(kind):
    assert_pixels_equal(extract(INPUTS[kind]()), IMAGES)


def test_last_batch_of_three_grayscale_images():
    gray = TENSOR[:19, 0]
    expected = np.repeat(IMAGES[:19, :, :, :1], 3, axis=3)
    for inputs in gray, gray[:, None], create_loader(gray), iter(gray.split(16)):
        assert_pixels_equal(extract(inputs), expected)


@pytest.mark.parametrize("batch_size", [3, 4])
def test_grayscale_batches_are_not_read_as_color_images(batch_size):
    gray, expected = IMAGES[:12, :, :, 0].copy(), np.repeat(IMAGES[:12, :, :, :1], 3, axis=3)
    batches = np.split(gray, 12 // batch_size)
    for inputs in batches, iter(batches), torch.from_numpy(gray).split(batch_size):
        with pytest.raises(ValueError, match=rf"{batch_size} grayscale images; .*batch\[:, None\]"):
            extract(inputs)
    assert_pixels_equal(extract([batch[:, None] for batch in batches]), expected)
    assert_pixels_equal(extract([gray[:batch_size], gray[batch_size:]]), expected)
    assert_pixels_equal(extract(iter([gray[:1], gray[1:-batch_size], gray[-batch_size:]])), expected)
    assert_pixels_equal(extract(gray[:4]), expected[:4])


def test_list_of_shards_is_joined_by_rows(tmp_path):
    directory = write_images(tmp_path / "0", IMAGES[:5])
    archive = shutil.make_archive(str(tmp_path / "1"), "gztar", write_images(tmp_path / "source", IMAGES[5:9]))
    np.savez(tmp_path / "2.npz", IMAGES[9:])
    paths = [directory, archive, tmp_path / "2.npz"]
    for inputs in paths, list(map(str, paths)), iter(paths):
        features = extract(inputs)
        assert_pixels_equal(features, IMAGES)
        np.testing.assert_array_equal(features.load_samples([69, 6, 0]), IMAGES[[69, 6, 0]])
    np.save(tmp_path / "features.npy", np.ones((2, 3)))
    with pytest.raises(ValueError, match="features.npy holds no samples"):
        extract([directory, tmp_path / "features.npy"])


def test_shards_must_have_one_value_range(tmp_path):
    images = np.concatenate([IMAGES[:4], IMAGES[4:8] // 2 + 128])
    paths = [tmp_path / "0.npy", tmp_path / "1.npy"]
    for path, shard in zip(paths, np.split(images / 127.5 - 1, 2)):
        np.save(path, shard)
    with pytest.raises(ValueError, match="different ranges.*value_range"):
        extract(paths)
    assert_pixels_equal(extract(paths, value_range=(-1, 1)), images)


def test_range_is_decided_for_the_whole_set():
    images = np.stack([np.full((8, 8, 3), 255, np.uint8)] * 40 + [np.zeros((8, 8, 3), np.uint8)])
    images[:40] = 191
    signed = images / 127.5 - 1
    assert_pixels_equal(extract([signed[:40], signed[40:]]), images)
    with pytest.raises(ValueError, match="value_range"):
        extract(iter([signed[:40], signed[40:]]))
    assert_pixels_equal(extract(iter([signed[:40], signed[40:]]), value_range=(-1, 1)), images)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        (IMAGES / 255 * 1.4 - 0.2, {}, "value_range"),
        (IMAGES / 127.5 - 1, {"value_range": (0, 1)}, "outside the range"),
        (IMAGES.astype(np.uint16) * 257, {}, "value_range"),
        (IMAGES, {"value_range": (1, 0)}, "value_range: is"),
        (np.full((2, 8, 8, 3), np.nan), {}, "NaN"),
        (np.zeros((2, 3, 8, 3), np.uint8), {}, "C alone"),
        (IMAGES[0], {}, "N × C × H × W"),
        (TENSOR[0], {}, "one image with 3 channels"),
        (iter([]), {}, "no samples"),
        (IMAGES, {"with_labels": True}, "0 labels for 70"),
        ([(TENSOR, TENSOR)], {}, "cannot tell the image"),
    ],
)
def test_ambiguous_images_are_refused(inputs, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        extract(inputs, **options)


@pytest.fixture
def class_directory(tmp_path):
    root = tmp_path / "images"
    write_images(root / "dog", IMAGES[40:])
    write_images(root / "cat" / "indoor", IMAGES[:40])
    (root / "dog" / "000.txt").write_text("a caption")
    (root / "dog" / "._000.png").write_bytes(b"a resource fork")
    write_images(root / ".ipynb_checkpoints", IMAGES[:1])
    return root


@pytest.mark.parametrize("archive_format", [None, "zip", "tar", "gztar", "reversed tar"])
def test_directories_and_archives(class_directory, archive_format):
    path, prefix = class_directory, "images/"
    if archive_format == "reversed tar":
        path = class_directory.with_suffix(".tar")
        with tarfile.open(path, "w") as archive:
            for file in sorted(class_directory.rglob("*.png"), reverse=True):
                archive.add(file, file.relative_to(path.parent))
    elif archive_format:
        path = shutil.make_archive(str(path), archive_format, path.parent, path.name)
    else:
        prefix = ""
    features = extract(path, with_labels=True)
    assert_pixels_equal(features, IMAGES)
    assert features.labels == ["cat"] * 40 + ["dog"] * 30
    assert features.names[41] == f"{prefix}dog/001.png"
    np.testing.assert_array_equal(features.load_samples([41, 2]), IMAGES[[41, 2]])


def test_numpy_files(tmp_path):
    np.savez_compressed(tmp_path / "batch.npz", IMAGES, LABELS, mu=np.zeros(4), sigma=np.eye(4))
    features = extract(tmp_path / "batch.npz", with_labels=True)
    assert_pixels_equal(features, IMAGES)
    assert features.labels == LABELS.tolist()
    np.testing.assert_array_equal(features.load_samples([65, 3]), IMAGES[[65, 3]])
    np.save(tmp_path / "images.npy", np.asfortranarray(IMAGES / 127.5 - 1))
    assert_pixels_equal(extract(tmp_path / "images.npy"), IMAGES)


def test_labels_of_a_loader():
    features = extract(create_loader(TENSOR), with_labels=True)
    assert features.labels == LABELS.tolist()
    with pytest.raises(ValueError, match="load_samples: .* no access"):
        features.load_samples([0])


def test_color_modes_decode_as_in_the_published_implementations(tmp_path):
    datasets = import_optional("torch_fidelity.datasets")
    image = Image.fromarray(IMAGES[0])
    for mode, suffix in ("L", "png"), ("RGBA", "png"), ("LA", "png"), ("P", "png"), ("1", "png"), ("CMYK", "JPG"):
        image.convert(mode).save(tmp_path / f"{mode}.{suffix}")
    Image.fromarray(IMAGES[0, :, :, 0].astype(np.uint16) * 2).save(tmp_path / "16-bit.png")
    expected = torch.stack(list(datasets.ImagesPathDataset(sorted(tmp_path.iterdir()))))
    assert len(expected) == 7
    with pytest.warns(UserWarning, match="16-bit.png: .* clipped"):
        assert_pixels_equal(extract(tmp_path), get_pixels(expected).numpy())


def test_clipping_is_reported_once(tmp_path):
    images = IMAGES[..., 0].astype(np.uint16) * 257
    for inputs in write_images(tmp_path, images), list(map(Image.fromarray, images)):
        with pytest.warns(UserWarning, match="above 255.*value_range") as records:
            extract(inputs, cache=False)
        assert len(records) == 1


def test_images_of_several_sizes(tmp_path):
    images = [create_images(1, seed, 8 + seed // 2, 9)[0] for seed in range(5)]
    features = genscore.extract_features(write_images(tmp_path, images), lambda batch: batch.float().mean((2, 3)))
    np.testing.assert_allclose(features, [image.mean((0, 1)) for image in images], rtol=1e-5)


@pytest.mark.parametrize("length", [0, 200])
def test_unreadable_file_is_named(tmp_path, length):
    directory = write_images(tmp_path / "images", IMAGES)
    (directory / "050.png").write_bytes((directory / "050.png").read_bytes()[:length])
    for path in directory, shutil.make_archive(str(directory), "zip", directory):
        with pytest.raises(ValueError, match="/050.png: cannot be read as an image"):
            extract(path)


def test_truncated_archives_are_refused(tmp_path):
    directory = write_images(tmp_path / "images", IMAGES[:8])
    paths = [shutil.make_archive(str(directory), name, directory) for name in ("tar", "gztar", "zip")]
    np.savez(tmp_path / "images.npz", IMAGES)
    with tarfile.open(paths[0]) as archive:
        member_offset = archive.getmembers()[4].offset
    for path in *paths, tmp_path / "images.npz":
        with open(path, "r+b") as file:
            file.truncate(member_offset)
        with pytest.raises(ValueError, match=r"images\.\S+: cannot be read"):
            extract(path)


def test_files_with_unknown_suffixes_are_reported(tmp_path):
    write_images(tmp_path, IMAGES[:2])
    (tmp_path / "001.png").rename(tmp_path / "001.png.part")
    with pytest.warns(UserWarning, match="001.png.part"):
        assert len(extract(tmp_path)) == 1
    with pytest.raises(ValueError, match="000.png is in no class subdirectory"):
        extract([tmp_path / "000.png", write_images(tmp_path / "cat", IMAGES[:1]) / "000.png"], with_labels=True)


def test_repeated_member_names_are_refused(tmp_path):
    file = write_images(tmp_path, IMAGES[:1]) / "000.png"
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        archive.write(file, "a.png")
        with pytest.warns(UserWarning, match="Duplicate"):
            archive.write(file, "a.png")
    with pytest.raises(ValueError, match="several members named a.png"):
        extract(tmp_path / "images.zip")


def test_input_is_read_only_a_bounded_distance_ahead():
    read_count = extracted_count = max_lead = 0

    def iter_images():
        nonlocal read_count
        for _ in range(200):
            read_count += 32
            yield TENSOR[:32]

    def count_rows(batch):
        nonlocal extracted_count, max_lead
        max_lead = max(max_lead, read_count - extracted_count)
        extracted_count += len(batch)
        return batch[:, :, 0, 0]

    assert len(genscore.extract_features(iter_images(), count_rows)) == 6400
    assert max_lead < 1200


def test_decoder_processes_and_padded_batches(tmp_path, monkeypatch):
    from genscore._extraction import inference, workers

    def get_full_batch_pixels(batch):
        assert len(batch) == 48
        return get_pixels(batch)

    # These are the settings for a GPU.
    monkeypatch.setattr(inference, "_prefers_processes", lambda *_: True)
    monkeypatch.setattr(workers, "get_worker_count", lambda: 2)
    extractor = genscore.load_extractor(get_full_batch_pixels, batch_size=48)
    extractor.pads_batches = True
    assert_pixels_equal(genscore.extract_features(write_images(tmp_path, IMAGES), extractor), IMAGES)
    (tmp_path / "050.png").write_bytes(b"")
    with pytest.raises(ValueError, match="050.png: cannot be read"):
        genscore.extract_features(tmp_path, extractor)


def test_peak_memory_is_close_to_the_size_of_the_features():
    genscore.extract_features(IMAGES, get_pixels)  # Imports the modules.
    tracemalloc.start()
    try:
        features = genscore.extract_features((IMAGES for _ in range(30)), get_pixels)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert features.values.nbytes < peak_bytes < 1.6 * features.values.nbytes
