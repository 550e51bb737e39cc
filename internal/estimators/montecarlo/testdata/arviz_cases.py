"""Writes ArviZ's answers for awkward chains and weights: python arviz_cases.py > arviz.json"""
import json
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

rng = np.random.default_rng(0)


def autoregressive(chains: int, draws: int, phi: float) -> np.ndarray:
    x = rng.standard_normal((chains, draws))
    for t in range(1, draws):
        x[:, t] += phi * x[:, t - 1]
    return x.round(2)


def diagnose(name: str, x: np.ndarray) -> dict[str, Any]:
    found = {
        "rhat": array_stats.rhat(x),
        "ess_bulk": array_stats.ess(x, method="bulk"),
        "ess_tail": array_stats.ess(x, method="tail", prob=(0.05, 0.95)),
        "mcse": array_stats.mcse(x),
    }
    return {"name": name, "input": x.tolist(), "want": {k: float(v) for k, v in found.items() if not np.isnan(v)}}


def tail(name: str, log_weights: np.ndarray) -> dict[str, Any]:
    _, k = array_stats.psislw(-log_weights)
    return {"name": name, "input": log_weights[:, None].tolist(), "want": {"pareto_k": float(k)}}


CASES = {
    "mcmc": [
        diagnose("odd length", autoregressive(3, 41, 0.5)),
        diagnose("one chain", autoregressive(1, 90, 0.3)),
        diagnose("ties", rng.poisson(1.0, (4, 30))),
        diagnose("two values", np.tile([0, 1], (2, 10))),
        diagnose("antithetic", autoregressive(2, 100, -0.9)),
        diagnose("slow", autoregressive(2, 260, 0.995)),
        diagnose("stuck", autoregressive(3, 30, 0) * [[1], [0], [1]]),
        diagnose("unequal spread", autoregressive(2, 60, 0) * [[1], [8]]),
        diagnose("constant", np.full((2, 9), 0.5)),
        *(diagnose(f"{n} draws", autoregressive(2, n, 0.6)) for n in (4, 5, 7, 10, 12, 15)),
    ],
    "monte_carlo": [
        tail(f"{n} weights", (s * rng.standard_normal(n)).round(4)) for n, s in ((30, 1), (120, 3), (300, 0.5))
    ],
}
print(json.dumps(CASES, separators=(",", ":")))
