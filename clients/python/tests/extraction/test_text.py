"""Text encoders equal their independent use, and text files equal lists."""

import json

import numpy as np
import pytest
from conftest import import_optional

import genscore

torch = import_optional("torch")
transformers = import_optional("transformers")
# The models' libraries use deprecated features of Python and PyTorch.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

TEXTS = ["The ferry leaves at noon.", "Café", "Rain fell on the harbor for three days, and then it stopped.", "a/b.c"]


def test_sentence_encoder(client):
    model_id = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, network = (
        loader.from_pretrained(model_id) for loader in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    with torch.no_grad():
        means = [network(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in TEXTS]
    expected = torch.nn.functional.normalize(torch.stack(means))
    np.testing.assert_allclose(genscore.extract_features(TEXTS, model_id), expected, atol=1e-5)
    result = client.score(TEXTS, ["Something new.", TEXTS[2]], "memorization", extractor=model_id)
    assert (result["memorization.suspects"][0]["generated"], result["memorization.suspects"][0]["real"]) == (1, 2)


def test_language_model_gives_the_features_of_mauve():
    model_id = "distilbert/distilgpt2"
    tokenizer, network = (
        loader.from_pretrained(model_id) for loader in (transformers.AutoTokenizer, transformers.AutoModel)
    )
    with torch.no_grad():
        expected = [
            network(tokenizer.encode(text, return_tensors="pt"), output_hidden_states=True).hidden_states[-1][0, -1]
            for text in [*TEXTS, tokenizer.eos_token]
        ]
    np.testing.assert_allclose(genscore.extract_features([*TEXTS, ""], model_id), torch.stack(expected), atol=1e-3)


def extract_lengths(inputs):
    return genscore.extract_features(
        inputs, genscore.load_extractor(lambda texts: list(map(len, texts)), modality="text")
    )


def test_text_inputs(tmp_path):
    (tmp_path / "lines.txt").write_text("\r\n".join([*TEXTS, "", ""]), encoding="utf-8-sig")
    (tmp_path / "records.jsonl").write_text("\n".join(json.dumps({"id": 1, "text": text}) for text in TEXTS))
    (tmp_path / "files").mkdir()
    for index, text in enumerate(TEXTS):
        (tmp_path / "files" / f"{index}.txt").write_text(text, encoding="utf-8")
    for inputs, name in [
        (tmp_path / "lines.txt", "lines.txt:2"),
        (tmp_path / "records.jsonl", "records.jsonl:2"),
        (tmp_path / "files", "1.txt"),
        (iter([TEXTS[:3], TEXTS[3:]]), None),
        (np.array(TEXTS), None),
    ]:
        features = extract_lengths(inputs)
        assert np.ravel(features).tolist() == list(map(len, TEXTS))
        assert (features.names and features.names[1], features.load_samples([1])) == (name, ["Café"])


def test_list_of_paths_is_joined_by_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, TEXTS[:3])))
    (tmp_path / "b.txt").write_text(TEXTS[3])
    for inputs in ["a.jsonl", "b.txt"], [tmp_path / "a.jsonl", "b.txt"], iter(["a.jsonl", "b.txt"]):
        features = extract_lengths(inputs)
        assert np.ravel(features).tolist() == list(map(len, TEXTS))
        assert (features.names[3], features.load_samples([3, 1])) == ("b.txt:1", [TEXTS[3], TEXTS[1]])
    with pytest.raises(FileNotFoundError, match="missing.jsonl"):
        extract_lengths(["a.jsonl", "missing.jsonl"])
    for texts in ["a.jsonl", "is a file"], [".", "/"], ["and/or", "See b.txt"]:
        assert np.ravel(extract_lengths(texts)).tolist() == list(map(len, texts))


def test_unreadable_text_is_named(tmp_path):
    (tmp_path / "latin.txt").write_text("Café au lait", encoding="latin-1")
    with pytest.raises(ValueError, match="latin.txt: is not UTF-8"):
        extract_lengths(tmp_path / "latin.txt")
    (tmp_path / "records.jsonl").write_text('{"text": "a"}\n{"output": "b"}\n')
    with pytest.raises(ValueError, match="records.jsonl:2"):
        extract_lengths(tmp_path / "records.jsonl")
    with pytest.raises(TypeError, match="item 1 is of type float"):
        extract_lengths(["a", float("nan")])
