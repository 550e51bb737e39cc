import math
import tracemalloc
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from conftest import get_dataset_id, import_optional

import genscore

VALUES = np.arange(24.0).reshape(6, 4)


@pytest.fixture
def expected_id(client: genscore.Client, tmp_path: Path) -> str:
    (tmp_path / "values.json").write_text(str(VALUES.tolist()))
    return get_dataset_id(client, tmp_path / "values.json")


@pytest.mark.parametrize(
    "samples",
    [
        VALUES,
        VALUES.tolist(),
        np.asfortranarray(VALUES),
        np.repeat(VALUES, 2, axis=1)[:, ::2],
        VALUES.reshape(6, 2, 2),
        *(VALUES.astype(dtype) for dtype in (">f4", "f2", "u1", "i8", "O")),
    ],
)
def test_arrays_of_any_layout(client: genscore.Client, expected_id: str, samples: Any) -> None:
    assert get_dataset_id(client, samples) == expected_id


def test_bfloat16_in_numpy(client: genscore.Client, expected_id: str) -> None:
    assert get_dataset_id(client, VALUES.astype(import_optional("ml_dtypes").bfloat16)) == expected_id


@pytest.mark.parametrize("order", ["C", "F"])
def test_large_arrays_are_not_copied_whole(client: genscore.Client, tmp_path: Path, order: Any) -> None:
    samples = np.asarray(np.random.default_rng(0).random((20_000, 512), "f4"), order=order)
    np.save(tmp_path / "samples.npy", samples)
    tracemalloc.start()
    sent = get_dataset_id(client, samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sent == get_dataset_id(client, str(tmp_path / "samples.npy"))
    assert peak < samples.nbytes / (40 if order == "C" else 4)


def test_statistics_as_pytorch_fid_saves_them(client: genscore.Client, tmp_path: Path) -> None:
    real, generated = np.random.default_rng(0).normal(size=(2, 50, 3))
    statistics = {"mu": real.mean(axis=0), "sigma": np.cov(real, rowvar=False)}
    path = tmp_path / "statistics.npz"
    np.savez_compressed(path, mu=statistics["mu"], sigma=statistics["sigma"])
    distance = client.score(real, generated, "frechet")["frechet.distance"]
    with np.load(path) as loaded:
        for reference in (path, str(path), loaded, statistics, client.store(path)):
            assert client.score(reference, generated, "frechet")["frechet.distance"] == pytest.approx(distance)


def test_infinities_round_trip(client: genscore.Client) -> None:
    result = client.score(metrics="log_likelihood", log_probs=[-1, -math.inf], dims=np.int64(2))
    assert result["log_likelihood.mean"] == -math.inf
    assert "impossible_samples" in [warning.code for warning in result.warnings]


def test_bad_inputs_are_named(client: genscore.Client) -> None:
    with pytest.raises(TypeError, match="generated: is not an array"):
        client.score(VALUES, [[1, 2], {}])
    with pytest.raises(ValueError, match="real: has masked values"):
        client.score(np.ma.masked_equal(VALUES, 3), VALUES)
    with pytest.raises(FileNotFoundError):
        client.score("no/such.npy", VALUES)
    with pytest.raises(genscore.ServerError, match="generated: .*row 0, column 1"):
        client.score(VALUES, [[1, math.nan, 2, 3]])
    with pytest.raises(genscore.ServerError, match="generated: .*empty"):
        client.score(VALUES, np.empty((0, 4)))


@pytest.mark.parametrize(
    "samples",
    [
        [2**53 + 1, 0.5],
        [[2**53 + 1, 1], [0.5, 1]],
        [2**63 + 1, -1],
        [2**70 + 1],
        [Decimal(2**53 + 1)],
        np.array([-(2**53) - 1], dtype=object),
        [str(2**53 + 1)],
        [np.int64(2**53 + 1), np.float32(1)],
        [np.array([[2**53 + 1, 0]]), np.zeros((2, 2))],
        np.array([2**53 + 1]),
    ],
)
def test_large_integers_are_never_rounded(client, samples):
    with pytest.raises((ValueError, genscore.ServerError), match=r"^real: .*integer beyond 2\^53"):
        client.score(samples, VALUES)


def test_large_integers_in_a_table_stay_distinct(client):
    tables = [np.array([(2**53 + i, 0.5)], dtype=[("count", "i8"), ("mass", "f8")]) for i in range(2)]
    assert get_dataset_id(client, tables[0]) != get_dataset_id(client, tables[1])


def test_large_integers_that_float64_holds_are_kept(client):
    assert get_dataset_id(client, [2**60, 2**70, 0.5, 1e23]) == get_dataset_id(
        client, np.array([2.0**60, 2.0**70, 0.5, 1e23])
    )


def test_masked_values_are_found_in_lists(client, expected_id):
    assert get_dataset_id(client, np.ma.masked_equal(VALUES, -1)) == expected_id
    masked = np.ma.masked_equal(VALUES, 3)
    for samples in (list(masked), [masked[:2], masked[2:]], list(masked[0])):
        with pytest.raises(ValueError, match="real: has masked values"):
            client.score(samples, VALUES)
