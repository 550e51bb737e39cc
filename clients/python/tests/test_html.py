import html
import json
import pickle
import re

import pytest

import genscore

SAMPLES = {"real": [0, 1, 3, 7], "generated": [2, 3, 5, 9], "metrics": ["frechet"]}


def read_embedded_data(document):
    return json.loads(re.search(r'id="data">(.*?)</script>', document, re.DOTALL)[1])


def test_notebook_view_embeds_the_result(client, binary, monkeypatch):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))
    for result in client.score(**SAMPLES), client.submit(**SAMPLES).result(), genscore.score(**SAMPLES):
        document = html.unescape(re.search(r'srcdoc="([^"]*)"', result._repr_html_())[1])
        assert document == result.to_html()
        data = read_embedded_data(document)
        assert data["result"]["metrics"]["frechet"]["distance"] == pytest.approx(4)
        assert data["preview"]["scatter"]["axes"]


def test_pickled_result_has_no_connection(client):
    result = client.score(**SAMPLES)
    pickled = pickle.dumps(result)
    assert b"Transport" not in pickled
    assert pickle.loads(pickled) == result
    assert pickle.loads(pickled)._repr_html_() is None


def test_result_names_its_files(client, tmp_path):
    path = tmp_path / 'épo"ch.csv'
    path.write_text("2\n3\n5\n9\n")
    result = client.score(**SAMPLES | {"generated": path})
    assert result.json["inputs"]["generated"]["read"]["file_names"] == [path.name]
