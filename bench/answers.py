"""Compares genscore's answer in race_wide.py with its peer's, to a relative tolerance."""

import math
from typing import Any

import numpy as np
import peers
from interfaces import Interfaces, Request

# By metric: the field that the peer returns, and the relative tolerance. Most peers compute in float32, and break ties
# arbitrarily. The tolerances of 2% and more are for peers that draw other random numbers, or fit another model.
FIELDS = {
    "precision_recall": ("coverage", 5e-3),
    "c2st": ("accuracy", 5e-3),
    "memorization": ("authenticity", 5e-3),
    "kl_divergence": ("forward", 5e-3),
    "log_likelihood": ("mean", 1e-3),
    "outliers": ("outlier_rate", 1e-2),
    "frechet": ("distance", 1e-3),
    "kid": ("distance", 1e-2),
    "mmd": ("distance", 1e-3),
    "cmmd": ("distance", 1e-2),
    "sliced_wasserstein": ("distance", 5e-2),
    "vendi": ("score", 1e-4),
    "inception_score": ("score", 1e-4),
    "monte_carlo": ("estimate", 1e-6),
    "elbo": ("iwae", 1e-6),
    "reconstruction": ("pca_mse", 1e-4),
    "disentanglement": ("mig", 1e-3),
    "alignment": ("cka", 1e-4),
    "smoothness": ("path_length", 1e-4),
    "mcmc": ("min_ess_bulk", 1e-4),
    "probe": ("accuracy", 5e-2),
}
# Two fits of a mixture can end in different local optima.
MIXTURE_TOLERANCE = 5e-2
# These values are differences of kernel means near 1, and 1,000 for cmmd, which the peer rounds to float32.
ROUNDING_ERRORS = {"mmd": 2e-6, "cmmd": 1e-4}


def is_comparable(metric: str, request: Request) -> bool:
    """Reports whether the peer estimates the same quantity."""
    if metric in ("memorization", "outliers"):  # The peers take a duplicate for a row's neighbor.
        return len(np.unique(request["real"], axis=0)) == len(request["real"])
    if metric == "probe":  # With fewer rows than columns, the peer's fixed penalty overfits.
        return bool(request["latents"].shape[0] > request["latents"].shape[1])
    if metric == "kid" and peers.uses_kid_subsets(**request):  # With heavy tails, the choice of subsets decides.
        return bool(np.abs(request["real"]).max() < 100 * np.abs(request["real"]).mean())
    return True


def check_answer(interfaces: Interfaces, metric: str, request: Request, reply: Any, peer_value: float | None) -> str:
    """Returns "agrees", "not comparable", or "DIFFERS" with both values."""
    if peer_value is None or not math.isfinite(peer_value) or not is_comparable(metric, request):
        return "not comparable"
    fields = reply["metrics"][metric]
    if fields.get("scaling", "none") != "none":  # The peers do not scale columns.
        fields = interfaces.time_request("npy", metric, request | {"scaling": "none"})[1]["metrics"][metric]
    if "bandwidth" in fields and metric in ("log_likelihood", "outliers", "mmd"):
        # The timed peer searches a coarser grid of bandwidths, or takes the median of other rows.
        peer_value = getattr(peers, metric)(**request, bandwidth=fields["bandwidth"])
    field, tolerance = FIELDS[metric]
    if "components" in request:
        tolerance = MIXTURE_TOLERANCE
    noise = ROUNDING_ERRORS.get(metric, 0)
    if metric == "kid" and peers.uses_kid_subsets(**request):
        noise = 4 * fields["stderr"]
    if fields[field] is not None and math.isclose(fields[field], peer_value, rel_tol=tolerance, abs_tol=noise):
        return "agrees"
    return f"DIFFERS: {field} is {fields[field]}, the peer's {peer_value}"
