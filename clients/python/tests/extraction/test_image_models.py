"""Image encoders from the Hugging Face Hub equal their independent use."""

import shutil

import numpy as np
import pytest
from conftest import import_optional
from image_data import Image, compute_frechet_distance, create_images, torch, write_images

import genscore

transformers = import_optional("transformers")
# The models' libraries use deprecated features of Python and PyTorch.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
transforms = import_optional("torchvision.transforms")
BICUBIC = transforms.InterpolationMode.BICUBIC


def load_images(directory, transform):
    return torch.stack([transform(Image.open(path).convert("RGB")) for path in sorted(directory.iterdir())])


def test_dinov2_equals_dgm_eval_and_finds_copies_by_name(client, tmp_path):
    real = write_images(tmp_path / "real", create_images(6, 1))
    generated = write_images(tmp_path / "generated", create_images(4, 2))
    shutil.copy(real / "004.png", generated / "copy.png")
    Image.open(real / "001.png").save(generated / "recompressed.jpg", quality=100, subsampling=0)

    normalize = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    transform = transforms.Compose([transforms.Resize((224, 224), BICUBIC), transforms.ToTensor(), normalize])
    network = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small")
    with torch.no_grad():
        expected = [network(load_images(path, transform)).last_hidden_state[:, 0].numpy() for path in (real, generated)]

    result = client.score(real, generated, ["frechet", "memorization"], extractor="facebook/dinov2-small")
    assert result["frechet.distance"] == pytest.approx(compute_frechet_distance(*expected), rel=1e-3)
    copies = [(pair["generated_name"], pair["real_name"]) for pair in result["memorization.suspects"][:2]]
    assert copies == [("copy.png", "004.png"), ("recompressed.jpg", "001.png")]


def test_saved_features_select_their_extractor(client, tmp_path, capsys):
    directory = write_images(tmp_path / "images", create_images(2, 1))
    features = genscore.extract_features(directory, "facebook/dinov2-small")
    features.save(path := tmp_path / "real.npz")
    for real in path, genscore.Features.load(path), client.store(features, "dinov2"), "dinov2":
        assert client.score(real, directory, "kid").feature_space == features.feature_space
    with client.run("saved features", path, "kid") as run:
        assert run.log(0, directory).result().feature_space == features.feature_space
    assert "Loading weights" not in capsys.readouterr().err


def test_timm_model(tmp_path):
    timm = import_optional("timm")
    directory = write_images(tmp_path, create_images(2, 1))
    network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.no_grad():
        expected = network(load_images(directory, transform))
    features = genscore.extract_features(directory, "timm/resnet18.a1_in1k")
    np.testing.assert_allclose(features, expected, atol=1e-4)
    assert "timm/resnet18.a1_in1k@" in features.feature_space


SMALL_TRANSFORMER = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
SMALL_VISION_TRANSFORMER = SMALL_TRANSFORMER | {"image_size": 16, "patch_size": 8}


def test_clip_from_a_directory(tmp_path):
    torch.manual_seed(0)
    config = transformers.CLIPConfig(text_config=SMALL_TRANSFORMER, vision_config=SMALL_VISION_TRANSFORMER)
    transformers.CLIPModel(config).save_pretrained(tmp_path / "clip")
    directory = write_images(tmp_path / "images", create_images(3, 1))
    normalize = transforms.Normalize([0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711])
    steps = [transforms.CenterCrop(24), transforms.Resize(16, BICUBIC), transforms.ToTensor(), normalize]
    network = transformers.CLIPModel.from_pretrained(tmp_path / "clip")
    with torch.no_grad():
        output = network(torch.zeros(1, 1, dtype=int), load_images(directory, transforms.Compose(steps)))
    features = genscore.extract_features(directory, tmp_path / "clip")
    np.testing.assert_allclose(features, output.image_embeds, atol=1e-5)

    transformers.CLIPModel(config).save_pretrained(tmp_path / "clip")
    retrained = genscore.extract_features(directory, tmp_path / "clip")
    assert retrained.feature_space != features.feature_space
    assert not np.allclose(retrained, features)


def test_classifier_without_pooling_weights_gives_its_class_token(tmp_path):
    classifier = transformers.ViTForImageClassification(transformers.ViTConfig(**SMALL_VISION_TRANSFORMER)).eval()
    processor = transformers.ViTImageProcessor(size={"height": 16, "width": 16})
    classifier.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    images = [Image.fromarray(image) for image in create_images(3, 1)]
    with torch.no_grad():
        expected = classifier.vit(**processor(images, return_tensors="pt")).last_hidden_state[:, 0]
    np.testing.assert_allclose(genscore.extract_features(images, tmp_path), expected, atol=1e-5)
