"""The inputs and peers of race_wide.py for samplers, latent codes and the parametric densities.

As in peers.py, a peer takes a request's members and returns the main field, or None.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import peers
import torch
from arviz_stats.base import array_stats
from race import Array, generate_features, generate_noise
from scipy import special
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

Request = dict[str, Any]
Random = np.random.Generator


def generate_chains(shape: tuple[int, int, int], rng: Random) -> Request:
    """AR(1) chains, from independent to barely mixing."""
    draws, phi = rng.standard_normal(shape), np.linspace(0.99, 0, shape[2])
    for t in range(1, shape[1]):
        draws[:, t] = phi * draws[:, t - 1] + np.sqrt(1 - phi**2) * draws[:, t]
    return {"draws": draws}


def mcmc(draws: Array) -> float:
    axes = {"chain_axis": 0, "draw_axis": 1}
    array_stats.rhat(draws, **axes)
    array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    array_stats.mcse(draws, **axes)
    return float(array_stats.ess(draws, method="bulk", **axes).min())


def generate_blobs(n: int, d: int, components: int, spread: float, rng: Random) -> Array:
    """Sheared Gaussians; the smaller the spread of their centres, the more they overlap."""
    rows, assignments = rng.standard_normal((n, d), "f4"), rng.integers(0, components, n)
    for c in range(components):
        shear = np.eye(d) + 0.5 / np.sqrt(d) * rng.standard_normal((d, d))
        rows[assignments == c] = rows[assignments == c] @ shear + spread * rng.standard_normal(d)
    return rows


def generate_mixture(n: int, d: int, components: int, spread: float, covariance: str, rng: Random) -> Request:
    rows = generate_blobs(n + n // 10, d, components, spread, rng)
    return {"generated": rows[:n], "test": rows[n:], "components": components, "covariance": covariance}


def gaussian_mixture(generated: Array, test: Array, components: int, covariance: str) -> float:
    return float(GaussianMixture(components, covariance_type=covariance[:4], random_state=0).fit(generated).score(test))


def generate_classes(n: int, d: int, count: int, separation: float, rng: Random) -> Request:
    """Classes in correlated features; the smaller the separation, the more they overlap."""
    labels = rng.integers(0, count, n)
    return {
        "latents": generate_features(n, d, rng, False) + separation * rng.standard_normal((count, d), "f4")[labels],
        "labels": labels,
    }


def fit_classifier(latents: Array, labels: Array) -> float:
    """One fixed penalty, so less work than the probe does."""
    model = make_pipeline(StandardScaler(), LogisticRegression())
    return float(cross_val_score(model, latents, labels, cv=StratifiedKFold(5, shuffle=True, random_state=0)).mean())


def generate_regression(n: int, d: int, rng: Random) -> Request:
    latents = generate_features(n, d, rng, False)
    return {"latents": latents, "targets": latents[:, :3] + generate_noise(n, 3, rng, False)}


def fit_regressor(latents: Array, targets: Array) -> None:
    cross_val_score(
        make_pipeline(StandardScaler(), RidgeCV()), latents, targets, cv=KFold(5, shuffle=True, random_state=0)
    )


def generate_sequences(states: int, n: int, length: int, rng: Random) -> Request:
    return {"transitions": rng.dirichlet(np.ones(states), states), "test": rng.integers(0, states, (n, length))}


def solve_stationary_distribution(transitions: Array) -> Array:
    return np.linalg.solve(np.eye(len(transitions)) - transitions.T + 1, np.ones(len(transitions)))


def reported(log_probs: Array) -> float:
    log_probs.std()
    return float(log_probs.mean())


def markov(transitions: Array, test: Array) -> float:
    return reported(
        np.log(solve_stationary_distribution(transitions))[test[:, 0]]
        + np.log(transitions)[test[:, :-1], test[:, 1:]].sum(1)
    )


def generate_tokens(count: int, n: int, rng: Random) -> Request:
    return {"model": "categorical", "probabilities": rng.dirichlet(np.ones(count)), "test": rng.integers(0, count, n)}


def categorical(model: str, probabilities: Array, test: Array) -> float:
    return reported(np.log(probabilities)[test])


def draw_mixture(real: Array, components: int, count: int) -> None:
    GaussianMixture(components, random_state=0).fit(real).sample(count)


def draw_kde(real: Array, bandwidth: float, count: int) -> None:
    rng = np.random.default_rng()
    real[rng.integers(0, len(real), count)] + bandwidth * rng.standard_normal((count, real.shape[1]))


def draw_chain(transitions: Array, length: int, count: int) -> None:
    """Advances all sequences together, by a binary search in the concatenated cumulative sums of the rows."""
    rng, states = np.random.default_rng(), len(transitions)
    sums, drawn = (transitions.cumsum(1) + np.arange(states)[:, None]).ravel(), np.empty((length, count), np.intp)
    drawn[0] = rng.choice(states, count, p=solve_stationary_distribution(transitions))
    for t in range(1, length):
        drawn[t] = sums.searchsorted(drawn[t - 1] + rng.random(count)) % states


def plain_monte_carlo(values: Array) -> float:
    np.add.reduceat(values, np.arange(100) * len(values) // 100).cumsum()
    return reported(values)


def generate_encodings(n: int, d: int, prior: str, rng: Random) -> Request:
    return {
        "log_likelihoods": rng.normal(-90, 5, n),
        "mu": generate_noise(n, d, rng, False),
        "log_var": generate_noise(n, d, rng, False) - 2,
        "prior": prior,
    }


def encoder_elbo(log_likelihoods: Array, mu: Array, log_var: Array, prior: str) -> None:
    mu.var(0)
    if prior == "normal":
        kl = (np.square(mu) + np.exp(log_var) - 1 - log_var) / 2
    else:
        scale = np.exp(log_var / 2) * 2**0.5
        t = mu / scale
        kl = (
            scale * np.exp(-t * t) / np.pi**0.5
            + mu * torch.from_numpy(t).erf().numpy()
            - (log_var + float(np.log(np.pi * np.e / 2))) / 2
        )
    kl.mean(0)
    reported(log_likelihoods - kl.sum(1))


def inception_of_probabilities(probabilities: Array) -> float:
    p = torch.from_numpy(probabilities)
    conditional = torch.special.entr(p).sum(1)
    for rows in torch.randperm(len(p)).chunk(10):
        torch.special.entr(p[rows].mean(0)).sum() - conditional[rows].mean()
    return float((torch.special.entr(p.mean(0)).sum() - conditional.mean()).exp())


def compute_squared_error(real: Array, reconstructed: Array) -> None:
    difference = real - reconstructed
    np.einsum("ij,ij->i", difference, difference).mean()


def compute_path_length(paths: Array) -> float:
    steps = np.diff(paths, axis=1)
    return float(np.sqrt(np.einsum("ijk,ijk->ij", steps, steps)).sum(1).mean())


def generate_matrices(rng: Random, **shapes: tuple[int, int]) -> Request:
    return {name: generate_noise(*shape, rng, False) for name, shape in shapes.items()}


def build_case(
    metric: str, label: str, peer: peers.Peer, generate: Callable[..., Request], *arguments: Any
) -> tuple[str, str, Callable[[Random], Request], list[peers.Peer]]:
    return metric, label, partial(generate, *arguments), [peer]


CASES = [
    *(
        build_case("mcmc", "x".join(map(str, shape)), mcmc, generate_chains, shape)
        for shape in ((4, 1000, 1000), (3, 50_001, 1), (61, 301, 37))
    ),
    build_case(
        "log_likelihood", "mixture 100000x32 apart", gaussian_mixture, generate_mixture, 100_000, 32, 16, 3, "full"
    ),
    build_case(
        "log_likelihood", "mixture 100000x32 overlap", gaussian_mixture, generate_mixture, 100_000, 32, 16, 0.3, "full"
    ),
    build_case("log_likelihood", "mixture 70001x2", gaussian_mixture, generate_mixture, 70_001, 2, 7, 3, "full"),
    build_case("log_likelihood", "mixture 5003x200", gaussian_mixture, generate_mixture, 5_003, 200, 3, 0.3, "full"),
    build_case(
        "log_likelihood",
        "mixture 20011x300 diagonal",
        gaussian_mixture,
        generate_mixture,
        20_011,
        300,
        10,
        0.3,
        "diagonal",
    ),
    build_case("log_likelihood", "markov 27, 40009x251", markov, generate_sequences, 27, 40_009, 251),
    build_case("log_likelihood", "markov 1999, 1009x51", markov, generate_sequences, 1999, 1009, 51),
    build_case("log_likelihood", "categorical 10000019", categorical, generate_tokens, 50_257, 10_000_019),
    build_case(
        "log_likelihood", "reported 2000003", reported, lambda rng: {"log_probs": rng.normal(-90, 5, 2_000_003)}
    ),
    build_case(
        "log_likelihood", "reported 20000003", reported, lambda rng: {"log_probs": rng.normal(-90, 5, 20_000_003)}
    ),
    build_case("probe", "10000x128 apart", fit_classifier, generate_classes, 10_000, 128, 10, 0.1),
    build_case("probe", "10000x128 overlap", fit_classifier, generate_classes, 10_000, 128, 10, 0.01),
    build_case("probe", "50021x8", fit_classifier, generate_classes, 50_021, 8, 2, 0.1),
    build_case("probe", "3001x512", fit_classifier, generate_classes, 3_001, 512, 10, 0.02),
    build_case("probe", "401x2048", fit_classifier, generate_classes, 401, 2048, 5, 0.02),
    build_case("probe", "targets 9001x250", fit_regressor, generate_regression, 9_001, 250),
    build_case(
        "sample",
        "mixture 20011x16",
        draw_mixture,
        lambda rng: {"real": generate_blobs(20_011, 16, 8, 1, rng), "components": 8, "count": 50_000},
    ),
    build_case(
        "sample",
        "kde 100003x64",
        draw_kde,
        lambda rng: generate_matrices(rng, real=(5_003, 64)) | {"bandwidth": 0.2, "count": 100_003},
    ),
    build_case(
        "sample",
        "markov 20011x201",
        draw_chain,
        lambda rng: {"transitions": rng.dirichlet(np.ones(27), 27), "length": 201, "count": 20_011},
    ),
    build_case(
        "monte_carlo", "plain 20000003", plain_monte_carlo, lambda rng: {"values": rng.standard_normal(20_000_003)}
    ),
    *(
        build_case("elbo", f"{prior} 60013x128", encoder_elbo, generate_encodings, 60_013, 128, prior)
        for prior in ("normal", "laplace")
    ),
    build_case(
        "inception_score",
        "probabilities 20011x1000",
        inception_of_probabilities,
        lambda rng: {"probabilities": special.softmax(3 * generate_noise(20_011, 1000, rng, False), 1)},
    ),
    build_case("inception_score", "500009x10", peers.inception_score, partial(generate_matrices, logits=(500_009, 10))),
    build_case(
        "reconstruction",
        "no PCA 20011x784",
        compute_squared_error,
        partial(generate_matrices, real=(20_011, 784), reconstructed=(20_011, 784)),
    ),
    build_case(
        "alignment",
        "100003x16 100003x24",
        peers.alignment,
        partial(generate_matrices, latents=(100_003, 16), other_latents=(100_003, 24)),
    ),
    build_case(
        "alignment",
        "2003x768 2003x512",
        peers.alignment,
        partial(generate_matrices, latents=(2_003, 768), other_latents=(2_003, 512)),
    ),
    build_case(
        "smoothness",
        "no real 1009x33x784",
        compute_path_length,
        lambda rng: {"paths": rng.standard_normal((1009, 33, 784), "f4")},
    ),
]
