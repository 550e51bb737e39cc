import numpy as np
import pytest

import genscore

REAL, LATENTS = np.random.default_rng(0).standard_normal((2, 400, 3))
GOOD, WORSE = LATENTS + 0.3, LATENTS + 0.301


@pytest.fixture(autouse=True)
def use_test_binary(binary, monkeypatch):
    monkeypatch.setenv("GENSCORE_BINARY", str(binary))


def test_local_server_and_job_agree(client):
    local = genscore.compare(REAL, GOOD, WORSE, paired=True)
    assert local.better == local["frechet.distance"]["better"] == "generated"
    assert local["kid.distance.difference"] < 0
    assert "generated is better on" in str(local)
    assert client.compare(REAL, GOOD, WORSE, paired=True).differences == local.differences
    job = client.submit(client.store(REAL), GOOD, other_generated=WORSE, paired=True)
    assert job.comparison().differences == local.differences
    with pytest.raises(genscore.Error, match=r"comparison\(\)"):
        job.result()


def test_small_difference_needs_pairing(client):
    assert client.compare(real=REAL, generated=GOOD, other_generated=WORSE, metrics="kid").better is None


def test_paired_sets_must_have_equal_lengths():
    with pytest.raises(genscore.ServerError, match="equal length") as raised:
        genscore.compare(REAL, GOOD, WORSE[:-1], paired=True)
    assert (raised.value.status, raised.value.field) == (422, "paired")
