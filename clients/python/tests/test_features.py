"""Features carry their feature space to the server, in memory and in files."""

import pickle

import numpy as np
import pytest

import genscore

VALUES = np.random.default_rng(0).random((12, 3), np.float32)
FEATURES = genscore.Features(VALUES, "net; weights: a&b=é", [f"{index}.png" for index in range(12)], [0, 1] * 6)


def test_every_form_of_features_has_the_feature_space(client, tmp_path):
    FEATURES.save(tmp_path / "features.npz")
    expected = client.score(VALUES, VALUES[:5], "kid")
    other = genscore.Features(VALUES[:5], "another")
    for real in (
        FEATURES,
        [FEATURES[:7], FEATURES[7:]],
        tmp_path / "features.npz",
        genscore.Features.load(tmp_path / "features.npz"),
        pickle.loads(pickle.dumps(FEATURES)),
        client.store(FEATURES).name,
    ):
        result = client.score(real, FEATURES[:5], "kid")
        assert (result.metrics, result.feature_space) == (expected.metrics, FEATURES.feature_space)
        assert FEATURES.feature_space in result.citation
        assert str(result).endswith(f"\n{result.citation}")
        with pytest.raises(genscore.ServerError, match="feature_space") as error:
            client.score(real, other, "kid")
        assert error.value.status == 422
    with pytest.raises(ValueError, match="differ in feature_space"):
        client.score(FEATURES, [FEATURES, other], "kid")


def test_features_are_not_standardized_by_default(client):
    values = np.random.default_rng(1).normal(0, [1, 30, 1000], (200, 3))
    features = genscore.Features(values, "net")
    assert client.score(values[:100], values[100:])["frechet.scaling"] == "standardize"
    report = client.score(features[:100], features[100:])
    assert report["frechet.distance"] == client.score(values[:100], values[100:], "frechet")["frechet.distance"]
    assert report["precision_recall.scaling"] == "none"


def test_equal_values_in_two_feature_spaces_are_stored_separately(client):
    assert (
        client.store(genscore.Features(VALUES + 1, "a")).name != client.store(genscore.Features(VALUES + 1, "b")).name
    )


def test_selected_rows_keep_their_names_and_labels(client):
    selected = FEATURES[[4, 9]]
    assert (selected.names, selected.labels) == (["4.png", "9.png"], [0, 1])
    suspect = client.score(FEATURES, selected, "memorization")["memorization.suspects"][1]
    assert (suspect["generated"], suspect["generated_name"], suspect["real_name"]) == (1, "9.png", "9.png")
