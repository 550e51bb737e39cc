"""The package works without the libraries of its extras."""

import subprocess
import sys

import pytest

import genscore


def test_import_loads_no_optional_library(server):
    script = "import sys, genscore; print({'torch', 'PIL', 'tqdm', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], env=server.get_environment()).strip() == b"set()"


def test_missing_extra_is_named(client, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'genscore\[images\]'"):
        client.score(tmp_path, tmp_path, extractor=lambda images: images)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'genscore\[images\]'"):
        genscore.load_extractor("inception")
