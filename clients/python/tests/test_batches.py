import numpy as np
import pytest
from conftest import get_dataset_id

REAL, GENERATED = np.random.default_rng(0).normal(size=(2, 200, 8))


def test_equal_batches_on_both_sides_are_joined_by_rows(client):
    expected = client.score(REAL, GENERATED, "frechet")["frechet.distance"]
    assert client.score(np.split(REAL, 10), np.split(GENERATED, 10), "frechet")["frechet.distance"] == expected
    with client.run("batches", np.split(REAL, 10), "frechet") as run:
        assert run.log(0, iter(np.split(GENERATED, 4))).result()["frechet.distance"] == expected


@pytest.mark.parametrize(
    "shapes",
    [[(5, 8)] * 3, [(8, 8), (8, 8), (3, 8)], [(1, 1)] * 3, [(0, 8), (2, 8)], [(4, 3, 6, 6)] * 2, [(10, 6, 6)] * 2],
)
def test_batches_are_concatenated(client, shapes):
    batches = [np.random.default_rng(index).normal(size=shape) for index, shape in enumerate(shapes)]
    batches[0] = batches[0].astype("f4")
    assert get_dataset_id(client, batches) == get_dataset_id(client, np.concatenate(batches))


@pytest.mark.parametrize("shape", [(8,), (3, 6, 5), (1, 6, 6), (6, 6, 3)])
def test_rows_are_stacked(client, shape):
    rows = np.random.default_rng(0).normal(size=(7, *shape))
    assert get_dataset_id(client, list(rows)) == get_dataset_id(client, rows)


def test_nested_lists_are_never_batches(client):
    assert client.store(REAL.reshape(10, 20, 8).tolist()).rows == 10


@pytest.mark.parametrize("shape", [(8, 8), (6, 5, 3)])
def test_an_ambiguous_list_is_refused(client, shape):
    with pytest.raises(ValueError, match="real: .* could be one image or a batch.*np.stack.*np.concatenate"):
        client.score([np.ones(shape)] * 5, [np.ones(shape)] * 5)


@pytest.mark.parametrize("item_shape", [(8, 8), (5, 8)])
@pytest.mark.parametrize("is_batch", [False, True])
def test_the_other_set_decides_between_rows_and_batches(client, item_shape, is_batch):
    items = list(GENERATED.reshape(-1, *item_shape))
    real, generated = (REAL, GENERATED) if is_batch else (REAL.reshape(-1, *item_shape), np.stack(items))
    expected = client.score(real, generated, "frechet")["frechet.distance"]
    assert client.score(real, items, "frechet")["frechet.distance"] == expected
    assert client.score(client.store(real), items, "frechet")["frechet.distance"] == expected
    with client.run(f"items {item_shape} {is_batch}", real, "frechet") as run:
        assert run.log(0, items).result()["frechet.distance"] == expected


def test_a_batch_of_another_width_is_named(client):
    with pytest.raises(ValueError, match=r"generated: batch 1 has shape \(200, 7\)"):
        client.score(REAL, [GENERATED, GENERATED[:, :7]])
