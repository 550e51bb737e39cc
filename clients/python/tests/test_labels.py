import numpy as np
import pytest
from conftest import import_optional

import genscore

CLASS_NAMES = np.array(["St. Bernard", "cat/dog", "äffchen"])
CLASS_NUMBERS = np.arange(600) % 3
LABELS = CLASS_NAMES[CLASS_NUMBERS].tolist()
REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 600, 4)) + 5 * CLASS_NUMBERS[:, None]

LABEL_TYPES = {
    "list": list,
    "unicode": np.array,
    "bytes": lambda labels: np.char.encode(labels, "utf-8"),
    "object": lambda labels: np.array(labels, dtype=object),
    "batches": lambda labels: [tuple(labels[:250]), np.array(labels[250:])],
    "pandas": lambda labels: import_optional("pandas").Series(labels),
    "pandas_categorical": lambda labels: import_optional("pandas").Categorical(labels, ["unused", *CLASS_NAMES[::-1]]),
    "pandas_frame": lambda labels: import_optional("pandas").DataFrame({"label": labels}, dtype="category"),
    "polars": lambda labels: import_optional("polars").Series(labels).cast(import_optional("polars").Categorical),
    "pyarrow": lambda labels: import_optional("pyarrow").array(labels).dictionary_encode(),
}


def score_classes(client, real_labels, generated_labels):
    labels = {"real_labels": real_labels, "generated_labels": generated_labels}
    return client.score(REAL, GENERATED, "frechet", **labels)


@pytest.mark.parametrize("label_type", LABEL_TYPES)
def test_text_labels_key_the_class_scores(client, label_type):
    result = score_classes(client, LABELS, LABEL_TYPES[label_type](LABELS))
    for number, name in enumerate(CLASS_NAMES):
        expected = client.score(REAL[number::3], GENERATED[number::3], "frechet")["frechet.distance"]
        assert result[f"frechet.per_class.{name}.distance"] == pytest.approx(expected)


def test_batches_of_class_numbers_are_joined(client):
    expected = score_classes(client, CLASS_NUMBERS, CLASS_NUMBERS).metrics
    assert score_classes(client, np.split(CLASS_NUMBERS, 6), np.array_split(CLASS_NUMBERS, 7)).metrics == expected


def test_text_labels_are_stored(client):
    expected = score_classes(client, LABELS, LABELS)["frechet.per_class"]
    assert score_classes(client, client.store(LABELS), LABELS)["frechet.per_class"] == expected
    with client.run("labels", REAL, "frechet", real_labels=LABELS) as run:
        assert run.log(0, GENERATED, generated_labels=LABELS).result()["frechet.per_class"] == expected


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_label_is_not_a_class(client, missing):
    with pytest.raises(TypeError, match=f"generated_labels: item 599 is {missing}"):
        score_classes(client, LABELS, [*LABELS[:-1], missing])


def test_shuffled_labels_name_the_classes(client):
    shuffled = np.random.default_rng(1).permutation(LABELS)
    result = client.score(REAL, GENERATED, real_labels=LABELS, generated_labels=shuffled, baseline=True)
    (finding,) = (note for note in result.diagnosis if note.code == "condition_ignored")
    assert finding.classes
    assert set(finding.classes) <= set(CLASS_NAMES)


def test_text_is_refused_as_samples(client):
    with pytest.raises((TypeError, genscore.ServerError), match="generated: "):
        client.score(REAL, np.array(LABELS))
