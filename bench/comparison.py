"""Times a paired comparison that has a winner against its two scores, over HTTP with a stored reference.

    python comparison.py URL [ROWS]

Every call sends new samples, and the reference has been used once. Each time is the median of five rounds, or of as
many as take five seconds.
"""

import statistics
import sys

import numpy as np
from race import generate_features, post_form, upload_dataset

MIN_ROUND_COUNT, MIN_SECONDS = 5, 5
METRIC_LISTS = ["frechet", "kid", "precision_recall", "precision_recall,frechet,kid,c2st,log_likelihood,outliers"]


def time_round(url: str, row_count: int, dims: int, metrics: str) -> tuple[float, float]:
    """Returns the seconds of the two scores, and of the comparison."""
    rng = np.random.default_rng()
    first, second = (generate_features(row_count, dims, rng, True) for _ in range(2))
    fields = {"real": "compared", "metrics": metrics}
    scores = sum(post_form(f"{url}/v1/score", generated=rows, **fields)[0] for rows in (first, 1.2 * first))
    seconds, reply = post_form(
        f"{url}/v1/compare", generated=second, other_generated=1.2 * second, paired="true", **fields
    )
    assert any(test["better"] for tests in reply["differences"].values() for test in tests.values()), reply["summary"]
    return scores, seconds


def main(url: str, row_count: str = "5000") -> None:
    for dims in (16, 1024):
        upload_dataset(url, "compared", generate_features(int(row_count), dims, np.random.default_rng(), False))
        for metrics in METRIC_LISTS:
            time_round(url, int(row_count), dims, metrics)
            rounds: list[tuple[float, float]] = []
            while len(rounds) < MIN_ROUND_COUNT or sum(map(sum, rounds)) < MIN_SECONDS:
                rounds.append(time_round(url, int(row_count), dims, metrics))
            scores, comparison = map(statistics.median, zip(*rounds, strict=True))
            print(
                f"{dims:4} dimensions, {metrics}: scores {scores:.3f} s, comparison {comparison:.3f} s,",
                f"{comparison / scores:.2f} times",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
