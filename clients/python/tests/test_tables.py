import datetime
import decimal

import numpy as np
import pytest
from conftest import get_dataset_id, import_optional

import genscore

VALUES = np.random.default_rng(0).normal([0, 50, 100], size=(30, 3)).astype("f4")
COLUMNS = dict(zip(["id", 'größe,"θ"\'\\', "3"], VALUES.T, strict=True))

TABLE_TYPES = {
    "pandas": lambda columns: import_optional("pandas").DataFrame(columns),
    "polars": lambda columns: import_optional("polars").DataFrame(columns),
    "polars_lazy": lambda columns: import_optional("polars").LazyFrame(columns),
    "pyarrow": lambda columns: import_optional("pyarrow").table(columns),
    "pyarrow_batch": lambda columns: import_optional("pyarrow").record_batch(columns),
    "structured_array": lambda columns: np.rec.fromarrays(
        list(columns.values()), dtype=[(name, values.dtype) for name, values in columns.items()]
    ),
}


@pytest.fixture(params=TABLE_TYPES)
def create_table(request):
    return TABLE_TYPES[request.param]


def assert_same_rows(client, real, generated):
    assert client.score(real, generated, "frechet")["frechet.distance"] == pytest.approx(0, abs=1e-6)


def test_columns_are_paired_by_name(client, create_table):
    assert get_dataset_id(client, create_table(COLUMNS)) == get_dataset_id(client, VALUES)
    reversed_table = create_table(dict(reversed(COLUMNS.items())))
    assert_same_rows(client, create_table(COLUMNS), reversed_table)
    assert_same_rows(client, client.store(create_table(COLUMNS)).name, reversed_table)
    with pytest.raises(genscore.ServerError, match="generated: its column names do not match"):
        client.score(create_table(COLUMNS), create_table(dict(zip("xyz", VALUES.T, strict=True))))


def assert_same_id_as_csv(client, table, text, tmp_path):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    assert get_dataset_id(client, table) == get_dataset_id(client, tmp_path / "table.csv")


def test_large_integers_are_never_rounded(client, create_table, tmp_path):
    table = create_table({"key": np.array([2**60 + 1, 2**60 + 3]), "x": np.array([0.5, 1.5])})
    assert_same_id_as_csv(client, table, f"key,x\n{2**60 + 1},0.5\n{2**60 + 3},1.5\n", tmp_path)


def test_text_booleans_and_nan_equal_their_csv(client, create_table, tmp_path):
    columns = {"city": np.array(["Köln", " NA ", ""]), "x": np.array([0.5, np.nan, 2]), "ok": np.arange(3) > 0}
    assert_same_id_as_csv(client, create_table(columns), "city,x,ok\nKöln,0.5,False\nNA,,True\n,2,True\n", tmp_path)


def create_typed_arrow_table():
    pyarrow = import_optional("pyarrow")
    moment = datetime.datetime(2024, 3, 1, 12, 30, 5, 250000)
    zoned = moment.replace(tzinfo=datetime.timezone.utc)
    return pyarrow.table(
        {
            "text": ["b", None, "a"],
            "category": pyarrow.array(["z", "y", None]).dictionary_encode(),
            "flag": [True, None, False],
            "count": [None, 3, -4],
            "key": [2**60 + 1, None, 7],
            "price": [decimal.Decimal("1.10"), None, decimal.Decimal("-0.35")],
            "naive": pyarrow.array([moment, None, moment.replace(year=1950)], pyarrow.timestamp("ns")),
            "zoned": pyarrow.array([None, zoned, zoned], pyarrow.timestamp("ms", "Asia/Tokyo")),
            "day": [moment.date(), datetime.date(1969, 12, 31), None],
            "clock": [moment.time(), None, datetime.time()],
            "wait": [datetime.timedelta(seconds=1.5), datetime.timedelta(days=2), None],
            "nothing": pyarrow.nulls(3),
        }
    )


@pytest.mark.parametrize("library", ["pyarrow", "polars", "pandas", "pandas_arrow"])
def test_typed_columns_equal_their_parquet_and_arrow_files(client, library, tmp_path):
    frame = table = create_typed_arrow_table()
    if library == "polars":
        frame = import_optional("polars").from_arrow(table)
    elif library == "pandas":
        frame = table.to_pandas(types_mapper={table["key"].type: import_optional("pandas").Int64Dtype()}.get)
    elif library == "pandas_arrow":
        frame = table.to_pandas(types_mapper=import_optional("pandas").ArrowDtype)
    import_optional("pyarrow.parquet").write_table(table, tmp_path / "table.parquet")
    import_optional("pyarrow.feather").write_feather(table, tmp_path / "table.feather")
    sources = (frame, tmp_path / "table.parquet", tmp_path / "table.feather")
    assert len({get_dataset_id(client, source) for source in sources}) == 1


@pytest.mark.parametrize("library", ["pyarrow", "polars", "pandas", "pandas_arrow"])
def test_repeated_texts_and_categories_equal_their_parquet_file(client, library, tmp_path):
    pyarrow = import_optional("pyarrow")
    texts = np.random.default_rng(1).choice(np.array(["z", None, " z", "", "a\0b", "a\0c", "é"]), (2, 40)).tolist()
    chunks = [pyarrow.array(chunk) for chunk in texts]
    frame = table = pyarrow.table(
        {
            "text": pyarrow.chunked_array(chunks),
            "category": pyarrow.chunked_array([chunk.dictionary_encode() for chunk in chunks]),
            "missing": pyarrow.nulls(80, pyarrow.string()),
        }
    )
    import_optional("pyarrow.parquet").write_table(table, tmp_path / "table.parquet")
    if library == "polars":
        frame = import_optional("polars").from_arrow(table)
    elif library != "pyarrow":
        frame = table.to_pandas(types_mapper=import_optional("pandas").ArrowDtype if "arrow" in library else None)
    assert get_dataset_id(client, frame) == get_dataset_id(client, tmp_path / "table.parquet")


def test_a_column_of_objects_is_named(client):
    frame = import_optional("pandas").DataFrame({"x": [1.0, 2.0], "other": [{"a": 1}, {"a": 2}]})
    with pytest.raises(TypeError, match="real: column 'other': "):
        client.score(frame, VALUES)


def test_labels_beside_an_embedding_are_left_out(client):
    frame = import_optional("pandas").DataFrame({"embedding": VALUES.tolist(), "label": 1, "caption": "a cat"})
    with pytest.warns(UserWarning, match=r"\['label', 'caption'\] are left out"):
        assert get_dataset_id(client, frame) == get_dataset_id(client, VALUES)


@pytest.mark.parametrize("labels", [[("a", "x"), ("a", 1), ("b", "x")], [2019, 2020, "total"], [0, 1, 2]])
def test_pandas_labels_of_any_type_are_names(client, labels):
    pandas = import_optional("pandas")
    row_index = pandas.MultiIndex.from_product([["u", "v"], range(15)])
    frame = pandas.DataFrame(VALUES, index=row_index, columns=pandas.Index(labels))
    assert get_dataset_id(client, frame) == get_dataset_id(client, VALUES)
    assert_same_rows(client, frame, frame.iloc[:, [2, 0, 1]])


def test_a_multiindex_frame_pairs_with_its_arrow_table_and_parquet_file(client, tmp_path):
    pandas, pyarrow = import_optional("pandas"), import_optional("pyarrow")
    columns = pandas.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")])
    frame = pandas.DataFrame(VALUES, index=np.arange(30)[::-1] ** 2, columns=columns)
    frame.to_parquet(tmp_path / "frame.parquet")
    assert_same_rows(client, frame.iloc[:, ::-1], pyarrow.Table.from_pandas(frame))
    assert_same_rows(client, frame.iloc[:, ::-1], tmp_path / "frame.parquet")


@pytest.mark.parametrize("table_type", ["pandas", "polars", "pyarrow"])
def test_a_column_of_embeddings_is_expanded(client, table_type):
    create_table = TABLE_TYPES[table_type]
    expected_id = get_dataset_id(client, VALUES)
    assert get_dataset_id(client, create_table({"embedding": VALUES.tolist()})) == expected_id
    assert get_dataset_id(client, create_table({"pair": VALUES[:, :2].tolist(), "last": VALUES[:, 2]})) == expected_id


def test_numpy_writes_the_structured_arrays_that_the_server_reads(client, tmp_path):
    table = TABLE_TYPES["structured_array"]({"größe": VALUES[:, 0], "it's": VALUES[:, 1]})
    np.save(tmp_path / "table.npy", table)
    assert_same_rows(client, tmp_path / "table.npy", table[["it's", "größe"]])
