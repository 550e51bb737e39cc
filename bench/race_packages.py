"""Compares metrics with their authors' packages, by value and by time, on 5,000 rows a side.

    pip install numpy scipy scikit-learn torch faiss-cpu tqdm lightning-utilities
    pip install --no-deps mauve-text torchmetrics synthcity vendi-score
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python race_packages.py URL [--rounds 3] [-k PATTERN]

The server's time is a whole HTTP call with its .npy upload, on rows that it has not seen. Peers start with their
arrays in memory. Each time is a median. The exit status is 1 if a value differs by more than its tolerance.
"""

import argparse
import ast
import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import distribution
from typing import Any

import mauve
import numpy as np
import torch
from race import Array, generate_features, post_form, upload_dataset
from sklearn.cluster import MiniBatchKMeans
from sklearn.neighbors import NearestNeighbors
from torchmetrics.image.mifid import _mifid_compute
from vendi_score import vendi

ROW_COUNT = 5000


def load_synthcity_metric() -> Callable[..., Any]:
    """Compiles AlphaPrecision.metrics alone, since importing synthcity requires an old PyTorch."""
    source = distribution("synthcity").locate_file("synthcity/metrics/eval_statistical.py").read_text()
    method = next(n for n in ast.walk(ast.parse(source)) if isinstance(n, ast.FunctionDef) and n.name == "metrics")
    method.decorator_list = []
    namespace: dict[str, Any] = {"np": np, "NearestNeighbors": NearestNeighbors}
    exec("from __future__ import annotations\n" + ast.unparse(method), namespace)  # noqa: S102
    function: Callable[..., Any] = namespace["metrics"]
    return function


SYNTHCITY_METRIC = load_synthcity_metric()


def compute_mauve(x: Array, y: Array) -> list[float]:
    result = mauve.compute_mauve(p_features=x, q_features=y)
    return [result.mauve, result.frontier_integral]


def compute_mifid(x: Array, y: Array) -> list[float]:
    a, b = torch.from_numpy(x).double(), torch.from_numpy(y).double()
    return [float(_mifid_compute(a.mean(0), torch.cov(a.T), a, b.mean(0), torch.cov(b.T), b))]


def compute_mind(x: Array, y: Array) -> list[float]:
    """The method of torch-fidelity's main branch. Release 0.4.0 lacks it."""
    directions = torch.nn.functional.normalize(torch.randn(1000, x.shape[1]))
    a, b = ((torch.from_numpy(rows) @ directions.T).sort(0).values for rows in (x, y))
    return [float(3 * x.shape[1] * (a - b).square().mean())]


def compute_clip_score(x: Array, y: Array) -> list[float]:
    """What torchmetrics does after its CLIP model."""
    a, b = (torch.nn.functional.normalize(torch.from_numpy(rows)) for rows in (x, y))
    return [max(0.0, 100 * float((a * b).sum(1).mean()))]


def compute_sample_scores(x: Array, y: Array) -> list[float]:
    """Mean realism and rarity from full distance matrices, as their authors compute them."""
    a, b = torch.from_numpy(x), torch.from_numpy(y)
    radii, distances = torch.cdist(a, a).kthvalue(6).values, torch.cdist(b, a)
    realism = (torch.where(radii <= radii.median(), radii, 0) / distances).amax(1)
    rarity = torch.where(distances <= radii, radii, torch.inf).amin(1).nan_to_num(posinf=0)
    return [float(realism.mean()), float(rarity.mean())]


def compute_curve_scores(x: Array, y: Array) -> list[float]:
    """The method of Sajjadi et al., whose code is not packaged."""
    slopes, precision = np.tan(np.linspace(1e-10, np.pi / 2 - 1e-10, 1001)), np.zeros(1001)
    for _ in range(10):
        labels = MiniBatchKMeans(20, n_init=10).fit(np.vstack([x, y])).labels_
        p, q = (np.bincount(side, minlength=20) / len(side) for side in np.split(labels, 2))
        precision += np.minimum(np.outer(slopes, p), q).sum(1) / 10
    recall = precision / slopes
    return [float(((1 + w) * precision * recall / (w * precision + recall)).max()) for w in (1 / 64, 64)]


@dataclass(frozen=True)
class Case:
    metric: str
    dims: int
    fields: str
    peer: Callable[[Array, Array], Any]
    tolerance: float | tuple[float, ...]
    """Relative to max(1, |value|), for all fields or for each. It allows for the seed, if any."""
    options: dict[str, Any] = field(default_factory=dict)
    inputs: tuple[str, ...] = ("real", "generated")
    is_stored: bool = False
    """Uploads the inputs as datasets before the timed call."""


CASES = [
    # Over seeds, the score of either side has a standard deviation of up to 0.019.
    Case("mauve", 1280, "score frontier_integral", compute_mauve, (0.07, 0.03)),
    Case("paired_cosine", 768, "clip_score", compute_clip_score, 1e-5, inputs=("generated", "conditions")),
    Case("paired_cosine", 768, "clip_score", compute_clip_score, 1e-5, {}, ("generated", "conditions"), is_stored=True),
    Case("mind", 2048, "distance", compute_mind, 0.2),
    Case("mifid", 2048, "distance", compute_mifid, 1e-5),
    Case("alpha_precision", 768, "alpha_precision beta_recall", lambda x, y: SYNTHCITY_METRIC(None, x, y)[3:5], 1e-3),
    Case("vendi", 2048, "score", lambda x, _: [vendi.score_dual(x, q=2)], 1e-4, {"order": 2}, ("generated",)),
    Case("vendi", 2048, "score", lambda x, _: [vendi.score_dual(x, q=0.5)], 1e-4, {"order": 0.5}, ("generated",)),
    Case("precision_recall", 2048, "realism rarity", compute_sample_scores, 1e-3, {"per_sample": "true"}),
    Case("precision_recall_curve", 768, "precision_f recall_f", compute_curve_scores, 0.01),
]


def time_round(url: str, case: Case) -> tuple[float, float, list[tuple[float, float]]]:
    """Returns the peer's seconds, the server's, and each field's value from the server and from the peer."""
    rng = np.random.default_rng()
    x, y = (generate_features(ROW_COUNT, case.dims, rng, generated) for generated in (False, True))
    y[: ROW_COUNT // 5] += 0.3
    start = time.perf_counter()
    expected = case.peer(x, y)
    peer_seconds = time.perf_counter() - start

    inputs: dict[str, Any] = dict(zip(case.inputs, (x, y), strict=False))
    if case.is_stored:
        inputs = {name: upload_dataset(url, f"race-{name}", rows) for name, rows in inputs.items()}
    time.sleep(0.3)  # The peers' threads busy-wait briefly after each call.
    seconds, reply = post_form(f"{url}/v1/score/{case.metric}", **inputs, **case.options, scaling="none")
    result = reply["metrics"][case.metric]
    actual = [float(np.mean(result.get("per_sample", result)[name])) for name in case.fields.split()]
    return peer_seconds, seconds, list(zip(actual, expected, strict=True))


def run_case(url: str, round_count: int, case: Case) -> bool:
    """Prints the times and the last values, and returns whether the values agree in every round."""
    peer_times, times, values = zip(*(time_round(url, case) for _ in range(round_count)), strict=True)
    peer_seconds, seconds = statistics.median(peer_times), statistics.median(times)
    actual, expected = np.moveaxis(np.array(values), -1, 0)
    agrees = bool(np.all(np.abs(actual - expected) <= np.maximum(1, np.abs(expected)) * case.tolerance))
    print(
        f"{case.metric} {case.options or ''} d={case.dims}{', stored' * case.is_stored}: "
        f"{seconds:.3f} s, peer {peer_seconds:.3f} s ({peer_seconds / seconds:.1f}x); "
        + ", ".join(f"{a:.7g} against {e:.7g}" for a, e in values[-1])
        + ("" if agrees else " DIFFERS"),
        flush=True,
    )
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("-k", dest="pattern", default="", help="a regular expression that selects metrics")
    arguments = parser.parse_args()
    if "OPENBLAS_CORETYPE" in os.environ:
        parser.error("OPENBLAS_CORETYPE can halve the peers' speed: unset it for this command")
    selected = [case for case in CASES if re.search(arguments.pattern, case.metric)]
    agreements = [run_case(arguments.url, arguments.rounds, case) for case in selected]
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
