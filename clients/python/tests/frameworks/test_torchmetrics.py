import numpy as np
import pytest
from conftest import import_optional

torch = import_optional("torch")
torchmetrics = import_optional("torchmetrics")
reference_fid = import_optional("torchmetrics.image.fid")
metrics = import_optional("genscore.torchmetrics")

REAL, GENERATED = torch.tensor(np.random.default_rng(0).normal(size=(2, 200, 6)))


@pytest.fixture(autouse=True)
def local_binary(binary, monkeypatch):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))


def update_metric(metric, real, generated):
    for samples, is_real in (real, True), (generated, False):
        for batch in samples.split(7):
            metric.update(batch, real=is_real)
    return metric


@pytest.fixture(scope="module")
def weights_path(tmp_path_factory):
    from extraction.inception_weights import write_inception_weights

    return str(write_inception_weights(tmp_path_factory.mktemp("torch-home")))


@pytest.mark.parametrize("arguments", [{"normalize": True}, {"antialias": False}])
def test_fid_equals_that_of_torchmetrics(weights_path, arguments):
    images = torch.rand(2, 10, 3, 8, 8, generator=torch.Generator().manual_seed(0))
    images[1] *= 0.7
    images = images if arguments.get("normalize") else (images * 255).byte()
    actual, expected = (
        update_metric(
            module.FrechetInceptionDistance(64, feature_extractor_weights_path=weights_path, **arguments), *images
        )
        for module in (metrics, reference_fid)
    )
    torch.testing.assert_close(actual.compute(), expected.compute(), rtol=1e-4, atol=0)


@pytest.mark.parametrize("reset_real_features", [True, False])
def test_reset_behaves_as_in_torchmetrics(reset_real_features):
    network = torch.nn.Identity()
    network.num_features = 6
    values = []
    for module in metrics, reference_fid:
        metric = update_metric(module.FrechetInceptionDistance(network, reset_real_features), REAL, GENERATED)
        metric.reset()
        with pytest.raises(RuntimeError):
            update_metric(metric, REAL[:50] * 2, GENERATED[:1]).compute()
        values.append(update_metric(metric.clone(), REAL[:50] + 1, GENERATED[1:] * 3).compute().item())
    assert values[0] == pytest.approx(values[1], rel=1e-6)


@pytest.mark.parametrize("uses_server", [False, True])
def test_score_works_in_a_collection(client, uses_server):
    fields = ["precision_recall.precision", "frechet.distance"]
    score = metrics.Score(fields, options={"k": 2}, client=client if uses_server else None)
    values = update_metric(torchmetrics.MetricCollection([score], prefix="val/"), REAL, GENERATED).compute()
    expected = client.score(REAL, GENERATED, ["precision_recall", "frechet"], k=2)
    assert {name: value.item() for name, value in values.items()} == pytest.approx(
        {f"val/{field}": expected[field] for field in fields}
    )


def test_score_extracts_features_in_one_value_range(client):
    images = torch.randint(256, (2, 21, 3, 2, 2), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    metric = metrics.Score("frechet.distance", lambda batch: batch.flatten(1))
    expected = client.score(*images.flatten(2), "frechet")["frechet.distance"]
    assert update_metric(metric, *images / 255).compute().item() == pytest.approx(expected)
    with pytest.raises(ValueError, match="pass value_range"):
        metric.update(images[0] / 255 - 0.3, real=False)


def test_an_unknown_field_is_named():
    with pytest.raises(ValueError, match="no 'frechet.fid'; that metric has .*distance"):
        update_metric(metrics.Score("frechet.fid"), REAL, GENERATED).compute()


def test_failed_download_names_the_remedy(tmp_path, monkeypatch):
    def fail_download(*_, **__):
        raise OSError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", fail_download)
    with pytest.raises(OSError, match="cannot download the FID weights.*feature_extractor_weights_path"):
        metrics.FrechetInceptionDistance()


def test_earlier_batches_decide_the_layout_of_a_last_batch_of_three():
    metric = metrics.Score("frechet.distance", lambda batch: batch[:, 0, 0])
    for batch in torch.rand(10, 8, 8).split(7):
        metric.update(batch, real=True)
    assert list(map(len, metric.real_features)) == [7, 3]
