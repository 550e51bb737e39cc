"""Scores from directories equal those of the published implementations, with the same seeded weights."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
from conftest import import_optional
from image_data import compute_frechet_distance, create_images, torch, write_images

import genscore

torch_fidelity = import_optional("torch_fidelity")
IMAGE_COUNT = 4
# The peers call deprecated functions of their dependencies.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning:torchvision.models._utils")


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    from inception_weights import write_inception_weights

    torch_home = tmp_path_factory.mktemp("torch")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TORCH_HOME", str(torch_home))
        yield write_inception_weights(torch_home)


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    """The real images are reduced, and the generated ones enlarged, so that the resizing modes differ."""
    root = tmp_path_factory.mktemp("images")
    real, generated = create_images(IMAGE_COUNT, 1, 420, 350), create_images(IMAGE_COUNT, 2)
    return str(write_images(root / "real", real)), str(write_images(root / "generated", generated))


def assert_scores_like(client, directories, extractor, peer_features):
    real = genscore.extract_features(directories[0], extractor)
    np.testing.assert_allclose(real, peer_features[0], atol=1e-4 * np.abs(peer_features[0]).max())
    distance = client.score(real, directories[1], "frechet")["frechet.distance"]
    assert distance == pytest.approx(compute_frechet_distance(*peer_features), rel=1e-4)


def test_torch_fidelity(client, weights, directories):
    expected = torch_fidelity.calculate_metrics(
        input1=directories[1],
        input2=directories[0],
        fid=True,
        kid=True,
        kid_subsets=1,
        kid_subset_size=IMAGE_COUNT,
        isc=True,
        isc_splits=1,
        cuda=False,
        cache=False,
        save_cpu_ram=True,
        verbose=False,
    )
    with pytest.warns(UserWarning, match="does not have the SHA-256 of the published FID weights"):
        result = client.score(*directories, ["frechet", "kid", "inception_score"])
    assert result["frechet.distance"] == pytest.approx(expected["frechet_inception_distance"], rel=1e-3)
    assert result["kid.distance"] == pytest.approx(expected["kernel_inception_distance_mean"], rel=1e-3)
    assert result["inception_score.score"] == pytest.approx(expected["inception_score_mean"], rel=1e-3)
    assert expected["inception_score_mean"] > 1.01


def test_pytorch_fid(client, weights, directories):
    fid_score = import_optional("pytorch_fid.fid_score")
    network = fid_score.InceptionV3()
    peer_features = [
        fid_score.get_activations([f"{path}/{i:03}.png" for i in range(IMAGE_COUNT)], network, 4, num_workers=0)
        for path in directories
    ]
    extractor = genscore.load_extractor(weights=weights, preprocessing="pytorch-fid", device="cpu")
    assert_scores_like(client, directories, extractor, peer_features)


def test_clean_fid(client, weights, directories):
    fid = import_optional("cleanfid.fid")
    # Its TorchScript network has no source to put weights in; its PyTorch one is the same, without the normalization.
    network = (
        import_optional("cleanfid.inception_pytorch").InceptionV3(resize_input=False, normalize_input=False).eval()
    )
    peer_features = [
        fid.get_folder_features(
            path, lambda batch: network((batch - 128) / 128)[0].flatten(1), 0, device="cpu", verbose=False
        )
        for path in directories
    ]
    extractor = genscore.load_extractor(weights=weights.parent, preprocessing="clean-fid", device="cpu")
    assert_scores_like(client, directories, extractor, peer_features)


def test_extraction_is_independent_of_the_training_loop(weights):
    images = create_images(1, 3)
    random_state = torch.get_rng_state()
    extractor = genscore.load_extractor(weights=weights, device="cpu")
    assert torch.equal(torch.get_rng_state(), random_state)
    with torch.autocast("cpu", torch.bfloat16):
        features = genscore.extract_features(images, extractor)
    np.testing.assert_array_equal(features, genscore.extract_features(images, extractor))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_features_are_close_to_those_of_the_cpu(weights, tmp_path):
    images = create_images(1100, 4)
    extractor = genscore.load_extractor(weights=weights, device="cuda")
    features = np.asarray(genscore.extract_features(images, extractor))
    expected = np.asarray(genscore.extract_features(images[:4], genscore.load_extractor(weights=weights, device="cpu")))
    assert np.linalg.norm(features[:4] - expected) < 3e-3 * np.linalg.norm(expected)
    from_files = genscore.extract_features(write_images(tmp_path, images), extractor)
    np.testing.assert_array_equal(from_files[:99], features[:99])
    from_gpu = genscore.extract_features(torch.from_numpy(images[:5]).cuda() / 255, extractor)
    np.testing.assert_array_equal(from_gpu, features[:5])


def test_published_weights_have_the_earlier_file_format(weights, tmp_path, monkeypatch):
    from genscore._extraction import inception

    path = tmp_path / "weights.pth"
    torch.save(torch.load(weights), path, _use_new_zipfile_serialization=False)
    monkeypatch.setattr(inception, "_FID_WEIGHTS_SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    assert "weights: inception-2015-12-05 " in genscore.load_extractor(weights=path).feature_space


def test_torchvision_is_imported_only_when_the_caller_uses_torch_fidelity(server, weights):
    script = f"""
import sys, genscore
genscore.load_extractor(weights={str(weights)!r})
assert "torchvision" not in sys.modules
from torch_fidelity import calculate_metrics
assert "torchvision" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], env=server.get_environment(), check=True)


@pytest.mark.parametrize("shape", [(1, 1), (32, 299), (700, 123)])
def test_resize_equals_that_of_torch_fidelity(weights, shape):
    images = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (2, *shape, 3), np.uint8))
    resize = torch_fidelity.interpolate_compat_tensorflow.interpolate_bilinear_2d_like_tensorflow1x
    expected = (resize(images.permute(0, 3, 1, 2).float(), (299, 299), align_corners=False) - 128) / 128
    actual = genscore.load_extractor(weights=weights, device="cpu").preprocess(images)
    torch.testing.assert_close(actual, expected, atol=1e-6, rtol=0)


def test_other_files_are_refused_as_weights(tmp_path):
    torch.save({"weights": tmp_path}, tmp_path / "objects.pth")
    with pytest.raises(ValueError, match="objects.pth is not a state dict"):
        genscore.load_extractor(weights=tmp_path / "objects.pth")
    with pytest.raises(ValueError, match="preprocessing: is 'tensorflow'"):
        genscore.load_extractor(preprocessing="tensorflow")
