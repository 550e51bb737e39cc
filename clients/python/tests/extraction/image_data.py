"""Seeded images and weights."""

import numpy as np
from conftest import import_optional

Image = import_optional("PIL.Image")
torch = import_optional("torch")


def create_images(count, seed, height=24, width=32):
    """Returns smooth color fields with noise, as N × H × W × 3 bytes."""
    rng = np.random.default_rng(seed)
    coarse_images = rng.integers(0, 256, (count, 3, 4, 3), dtype=np.uint8)
    images = np.stack([Image.fromarray(image).resize((width, height)) for image in coarse_images])
    return (images + rng.normal(0, 8, images.shape)).clip(0, 255).astype(np.uint8)


def write_images(directory, images):
    directory.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        Image.fromarray(image).save(directory / f"{index:03}.png")
    return directory


def get_pixels(batch):
    """Is an extractor whose features are the bytes that it received, as H × W × 3."""
    assert batch.dtype == torch.uint8 and batch.shape[1] == 3
    return batch.permute(0, 2, 3, 1)


def assert_pixels_equal(features, images):
    np.testing.assert_array_equal(features, np.reshape(images, (len(images), -1)))


def compute_frechet_distance(real, generated):
    """Uses the nuclear norm of the cross products, as a 2048 × 2048 square root would take most of the tests' time."""
    real, generated = np.asarray(real, float), np.asarray(generated, float)
    x, y = ((rows - rows.mean(0)) / np.sqrt(len(rows) - 1) for rows in (real, generated))
    mean_term = np.sum((real.mean(0) - generated.mean(0)) ** 2)
    return mean_term + np.sum(x**2) + np.sum(y**2) - 2 * np.linalg.norm(x @ y.T, "nuc")
