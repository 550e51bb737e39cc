import numpy as np
from conftest import get_dataset_id, import_optional

REAL, GENERATED = np.random.default_rng(0).normal([0, 10, 20], size=(2, 90, 3))


def test_shard_files_are_joined_by_rows(client, tmp_path):
    paths = [tmp_path / f"shard{index}.npy" for index in range(3)]
    for path, shard in zip(paths, np.split(REAL, 3), strict=True):
        np.save(path, shard)
    assert get_dataset_id(client, paths) == get_dataset_id(client, REAL)
    expected = client.score(REAL, GENERATED, "frechet")["frechet.distance"]
    assert client.score([str(path) for path in paths], GENERATED, "frechet")["frechet.distance"] == expected
    with client.run("shard files", tmp_path.glob("shard0*"), "frechet") as run:
        assert run.log(0, paths).result().metrics == client.score(REAL[:30], REAL, "frechet").metrics


def test_data_frames_are_joined_by_column_name(client):
    frame = import_optional("pandas").DataFrame(REAL, columns=["id", "b", "c"])
    assert get_dataset_id(client, [frame[:40], frame[40:].iloc[:, ::-1]]) == get_dataset_id(client, REAL)
