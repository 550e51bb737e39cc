import numpy as np

REAL, FRESH = np.random.default_rng(0).normal(size=(2, 400, 4))


def test_a_printed_result_leads_with_the_verdict_and_shows_the_baseline(client):
    result = client.score(REAL, FRESH + 3, baseline=True)
    lines = str(result).splitlines()
    assert result.verdict == "fail"
    assert lines[:2] == ["verdict: fail", f"[{result.diagnosis[0].code}] {result.diagnosis[0].message}"]
    start = next(index for index, line in enumerate(lines) if line.startswith("frechet: "))
    for line, scores in zip(lines[start:], (result.metrics, result.matched, result.baseline), strict=False):
        assert f"distance {scores['frechet']['distance']:.5g}" in line
    assert [line.split()[0] for line in lines[start + 1 : start + 3]] == ["matched:", "baseline:"]


def test_only_a_result_with_a_baseline_has_a_verdict(client):
    assert client.score(REAL, FRESH, baseline=True).verdict == "pass"
    result = client.score(REAL, FRESH, "frechet")
    assert result.verdict is None
    assert str(result).startswith("frechet: ")
