"""The command that pip installs takes directories and archives."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from conftest import import_optional
from image_data import create_images, write_images

import genscore

import_optional("torch_fidelity")


@pytest.fixture
def run_score(binary, tmp_path, monkeypatch):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))
    python_path = os.pathsep.join(map(os.path.abspath, sys.path))
    (temporary_directory := tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        script = "import sys, genscore_cli; sys.exit(genscore_cli.main())"
        command = [sys.executable, "-c", script, "score", *arguments.split()]
        variables = os.environ | {"PYTHONPATH": python_path, "TMPDIR": str(temporary_directory)}
        process = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        assert not list(temporary_directory.glob("genscore-*"))
        return process

    return run


def test_directories_give_the_scores_of_the_python_function(run_score, tmp_path):
    from inception_weights import write_inception_weights

    weights = write_inception_weights(tmp_path)
    for index, name in enumerate(["real/cat", "real/dog", "generated/cat", "generated/dog"]):
        write_images(tmp_path / name, create_images(2, index))
    shutil.copy("real/dog/001.png", "generated/dog/copy.png")
    shutil.make_archive("generated", "zip", "generated")
    extractor = genscore.load_extractor(weights=weights)
    expected = genscore.score("real", "generated", ["kid", "inception_score"], extractor=extractor, evidence=True)

    flags = "--metric kid,inception_score --set evidence=true --format json"
    process = run_score(f"real generated.zip --weights {weights} {flags}")
    assert json.loads(process.stdout)["metrics"] == expected.json["metrics"], process.stderr
    assert json.loads(process.stdout)["evidence"] == expected.json["evidence"]
    copy = expected.evidence["copies"][0]
    assert (copy["generated"]["name"], copy["generated"]["thumbnail"]) == ("dog/copy.png", copy["real"]["thumbnail"])

    process = run_score(f"real generated --weights {weights} --with-labels")
    assert process.returncode == 0, process.stderr
    assert "frechet.distance" in process.stdout
    assert f"4 real samples, 5 generated samples. Features: {extractor.feature_space}." in process.stdout
    assert 'generated "dog/copy.png", of real "dog/001.png"' in process.stdout


def test_saved_features_select_their_preprocessing(run_score, tmp_path, monkeypatch):
    from inception_weights import write_inception_weights

    extractor = genscore.load_extractor(weights=write_inception_weights(tmp_path), preprocessing="clean-fid")
    genscore.extract_features(write_images(tmp_path / "images", create_images(2, 0)), extractor).save("real.npz")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    process = run_score("real.npz images --metric kid")
    assert extractor.feature_space in process.stdout, process.stderr


def test_error_is_one_line(run_score, tmp_path):
    write_images(tmp_path / "images", create_images(1, 0))
    process = run_score("images images --extractor dinov2 --preprocessing clean-fid")
    assert (process.returncode, process.stdout) == (2, "")
    assert process.stderr == "genscore: error: preprocessing: does not apply to the extractor 'dinov2'; omit it\n"
