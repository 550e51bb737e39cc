"""For each metric, the fastest Python implementations. Each is named after its metric.

A peer takes a request's members, and returns the main field.

Where no package has the metric, or its package is slower, it is written here in NumPy, PyTorch or
faiss, in float32 where that is faster. None means a value that is not comparable: the peer
does less than the metric asks, or draws other random numbers.
"""

from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np
import torch
from race import Array, compute_frechet_by_eigvals, compute_kid_on_subsets, search_with_faiss
from scipy import special, stats
from scipy.spatial import KDTree

Search = Callable[[Array, Array, int], tuple[Array, Array]]
Peer = Callable[..., float | None]


def to_float32(x: Array) -> Array:
    return np.ascontiguousarray(x, "f4")


def search_flat_index(queries: Array, base: Array, k: int) -> tuple[Array, Array]:
    squared, rows = faiss.knn(to_float32(queries), to_float32(base), k)
    return np.sqrt(np.maximum(squared, 0)), rows


def search_kd_tree(queries: Array, base: Array, k: int) -> tuple[Array, Array]:
    return KDTree(base).query(queries, range(1, k + 1), workers=-1)


def precision_recall(search: Search, real: Array, generated: Array) -> float:
    """The three searches of race.py, without the ball tests. They suffice for coverage."""
    if search is search_flat_index:
        return search_with_faiss(to_float32(real), to_float32(generated))
    radii, tree = search(real, real, 6)[0][:, 5], KDTree(generated)
    tree.query(generated, 6, workers=-1)
    return float((tree.query(real, workers=-1)[0] <= radii).mean())


def c2st(search: Search, real: Array, generated: Array) -> float:
    both = np.concatenate([real, generated])
    is_real = search(both, both, 2)[1][:, 1] < len(real)
    return float(is_real[: len(real)].mean() + 1 - is_real[len(real) :].mean()) / 2


def memorization(search: Search, real: Array, generated: Array) -> float:
    distance, nearest = search(generated, real, 1)
    nearest_rows, inverse = np.unique(nearest, return_inverse=True)
    return float((distance.ravel() > search(real[nearest_rows], real, 2)[0][inverse.ravel(), 1]).mean())


def kl_divergence(search: Search, real: Array, generated: Array) -> float:
    def estimate_divergence(p: Array, q: Array) -> float:
        ratio = search(p, q, 5)[0][:, 4] / search(p, p, 6)[0][:, 5]
        return float(p.shape[1] * np.log(ratio).mean() + np.log(len(q) / (len(p) - 1)))

    estimate_divergence(generated, real)
    return estimate_divergence(real, generated)


def iter_squared_distances(x: Array, y: Array, symmetric: bool = False) -> Iterator[tuple[int, torch.Tensor]]:
    """Squared distances from 256 rows of x at a time; if symmetric, to the rows of y from the block's first on."""
    a, b = torch.from_numpy(to_float32(x)), torch.from_numpy(to_float32(y))
    norms = b.square().sum(1)
    for row_start in range(0, len(a), 256):
        rows, column_start = a[row_start : row_start + 256], row_start * symmetric
        yield (
            row_start,
            torch.addmm(norms[column_start:], rows, b[column_start:].T, alpha=-2).add_(rows.square().sum(1, True)),
        )


def compute_log_densities(x: Array, fitted: Array, h: float, leave_out: bool = False) -> Array:
    sums = []
    for row_start, block in iter_squared_distances(x, fitted):
        if leave_out:
            block.diagonal(row_start).fill_(np.inf)
        sums.append(torch.logsumexp(block.mul_(-0.5 / h**2), 1))
    return torch.cat(sums).numpy() - np.log(len(fitted) - leave_out) - x.shape[1] * np.log(h * np.sqrt(2 * np.pi))


def estimate_bandwidth(x: Array) -> float:
    """The best of eight, by the leave-one-out likelihood of 256 rows: far less work than a search over all."""
    block = next(iter_squared_distances(x[:256], x))[1]
    block.diagonal().fill_(np.inf)
    bandwidths = float(np.sqrt(x[:256].var(0).mean())) * 0.6 ** np.arange(8)
    return float(
        max(bandwidths, key=lambda h: torch.logsumexp(block * (-0.5 / h**2), 1).mean() - x.shape[1] * np.log(h))
    )


def log_likelihood(real: Array, generated: Array, bandwidth: float | None = None) -> float:
    return float(compute_log_densities(real, generated, bandwidth or estimate_bandwidth(generated)).mean())


def outliers(real: Array, generated: Array, bandwidth: float | None = None) -> float:
    h = bandwidth or estimate_bandwidth(real)
    threshold = np.percentile(compute_log_densities(real, real, h, leave_out=True), 5)
    return float(np.mean(compute_log_densities(generated, real, h) < threshold))


def compute_gaussian_mmd(real: Array, generated: Array, h: float, biased: bool) -> float:
    def compute_kernel_mean(x: Array, y: Array) -> float:
        total, is_symmetric = 0.0, x is y
        for _, block in iter_squared_distances(x, y, is_symmetric):
            block.mul_(-0.5 / h**2).exp_()
            total += float(2 * block.sum() - block[:, : len(block)].sum() if is_symmetric else block.sum())
        return (total - len(x)) / len(x) / (len(x) - 1) if is_symmetric and not biased else total / len(x) / len(y)

    return (
        compute_kernel_mean(real, real)
        + compute_kernel_mean(generated, generated)
        - 2 * compute_kernel_mean(real, generated)
    )


def mmd(real: Array, generated: Array, bandwidth: float | None = None) -> float:
    if bandwidth is None:
        sample = torch.from_numpy(to_float32(real[:2000]))
        bandwidth = float(np.median(torch.cdist(sample, sample).numpy()))
    return compute_gaussian_mmd(real, generated, bandwidth, biased=False)


def cmmd(real: Array, generated: Array) -> float:
    return 1000 * compute_gaussian_mmd(real, generated, 10, biased=True)


def frechet(real: Array, generated: Array) -> float:
    if real.shape[1] == 1:
        return float((real.mean() - generated.mean()) ** 2 + (real.std(ddof=1) - generated.std(ddof=1)) ** 2)
    return compute_frechet_by_eigvals(real, generated)


def uses_kid_subsets(real: Array, generated: Array) -> bool:
    return len(real) ** 2 + len(generated) ** 2 + len(real) * len(generated) >= 3e8


def kid(real: Array, generated: Array) -> float:
    """The usual 100 subsets of 1,000, or one pass over all pairs where that is less."""
    if uses_kid_subsets(real, generated):
        return compute_kid_on_subsets(to_float32(real), to_float32(generated))

    def compute_kernel_mean(u: torch.Tensor, v: torch.Tensor) -> float:
        total = 0.0
        for start in range(0, len(u), 256):
            kernel = (u[start : start + 256] @ v.T).div_(u.shape[1]).add_(1).pow_(3)
            if u is v:  # With heavy tails, subtracting the diagonal afterwards cancels in float32.
                kernel.diagonal(start).zero_()
            total += float(kernel.sum())
        return total / len(u) / (len(v) - (u is v))

    a, b = torch.from_numpy(to_float32(real)), torch.from_numpy(to_float32(generated))
    return compute_kernel_mean(a, a) + compute_kernel_mean(b, b) - 2 * compute_kernel_mean(a, b)


def sliced_wasserstein(real: Array, generated: Array) -> float:
    directions = np.random.default_rng(0).standard_normal((1000, real.shape[1]), "f4")
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    n, m = len(real), len(generated)
    steps = np.union1d(np.arange(n) * m, np.arange(m) * n)
    weights = to_float32(np.diff(steps, append=n * m) / (n * m))
    x, y, total = to_float32(real), to_float32(generated), 0.0
    for batch in np.split(directions, 20):
        p, q = np.sort(batch @ x.T), np.sort(batch @ y.T)
        total += float(np.sum(np.square(p.take(steps // m, 1) - q.take(steps // n, 1)) @ weights))
    return float(np.sqrt(total / len(directions)))


def modes(real: Array, generated: Array) -> None:
    clusters = faiss.Kmeans(real.shape[1], 20, niter=30, max_points_per_centroid=len(real), min_points_per_centroid=1)
    clusters.train(to_float32(real))
    for x in (real, generated):
        np.bincount(clusters.assign(to_float32(x))[1])


def fld(real: Array, generated: Array, test: Array) -> None:
    """The authors' two fits, on their schedule, by a gradient in closed form."""
    real, generated, test = ((x - test.mean(0)) / np.maximum(test.std(0), 1e-9) for x in (real, generated, test))
    half = min(len(generated), len(real) // 2, 10_000)
    for centers, rows in ((generated[:10_000], real), (real[:half], real[half:])):
        log_vars = fit_log_variances(centers, rows)
        for _, block in iter_squared_distances(test, centers):
            torch.logsumexp(-0.5 * real.shape[1] * log_vars - block * (0.5 * (-log_vars).exp()), 1)


def fit_log_variances(centers: Array, rows: Array) -> torch.Tensor:
    dims, blocks = rows.shape[1], [block for _, block in iter_squared_distances(rows, centers)]
    log_vars = (torch.stack([block.amin(0) for block in blocks]).amin(0).clamp_(1e-3) / dims).log()
    optimizer, losses = torch.optim.Adam([log_vars], 0.5), [0.0] * 50
    for epoch in range(50):
        rates, log_vars.grad = 0.5 * (-log_vars).exp(), torch.zeros_like(log_vars)
        for block in blocks:
            scaled = block * rates
            logs = -0.5 * dims * log_vars - scaled
            responsibilities = logs.softmax(1)
            losses[epoch] -= float((logs.amax(1) - responsibilities.amax(1).log()).sum()) / len(rows) / dims
            log_vars.grad += (responsibilities * (0.5 * dims - scaled)).sum(0)
        optimizer.step()
        log_vars.clamp_(-40, 40)
        if epoch > 5 and all(abs(losses[epoch] - previous_loss) < 5e-4 for previous_loss in losses[epoch - 4 : epoch]):
            break
    return log_vars


def vendi(generated: Array) -> float:
    x = generated / np.linalg.norm(generated, axis=1, keepdims=True)
    spectrum = np.linalg.eigvalsh((x.T @ x if len(x) > x.shape[1] else x @ x.T) / len(x))
    return float(np.exp(special.entr(np.maximum(spectrum, 0)).sum()))


def inception_score(logits: Array) -> float:
    """The method of torch-fidelity, for the whole set and ten splits."""
    x = torch.from_numpy(logits).double()
    p, log_p = x.softmax(1), x.log_softmax(1)

    def compute_score(q: torch.Tensor, log_q: torch.Tensor) -> float:
        return float((q * (log_q - q.mean(0).log())).sum(1).mean().exp())

    for rows in torch.randperm(len(p)).chunk(10):
        compute_score(p[rows], log_p[rows])
    return compute_score(p, log_p)


def monte_carlo(values: Array, log_weights: Array) -> float:
    weights = special.softmax(log_weights)
    estimate = weights @ values
    (
        np.sqrt(np.square(weights * (values - estimate)).sum()),
        1 / (weights @ weights),
        np.cumsum(weights * values) / np.cumsum(weights),
    )
    tail = np.sort(np.partition(weights, -int(3 * np.sqrt(len(weights))))[-int(3 * np.sqrt(len(weights))) :])
    np.log1p(np.outer(np.linspace(0, 1, 100), tail)).mean(1)
    return float(estimate)


def elbo(log_weights: Array) -> float:
    log_weights.mean(1, "f8").std()
    return float(torch.logsumexp(torch.from_numpy(log_weights).double(), 1).mean() - np.log(log_weights.shape[1]))


def reconstruction(real: Array, reconstructed: Array, latent_dims: int) -> float:
    np.square(real - reconstructed).mean(dtype="f8")
    return float(np.linalg.eigvalsh(np.cov(real, rowvar=False, bias=True))[:-latent_dims].sum() / real.shape[1])


def disentanglement(latents: Array, factors: Array) -> float:
    def discretize(x: Array) -> Array:
        return np.minimum((x - x.min(0)) / np.ptp(x, axis=0) * 20, 19).astype(np.intp).T.copy()

    def compute_entropy(codes: Array) -> float:
        return float(stats.entropy(np.bincount(codes)))

    np.corrcoef(latents, factors, rowvar=False)
    codes, gaps = discretize(latents), []
    entropies = [compute_entropy(code) for code in codes]
    for factor in discretize(factors):
        shifted = factor * 20
        second, first = sorted(h - compute_entropy(shifted + code) for h, code in zip(entropies, codes))[-2:]
        gaps.append((first - second) / compute_entropy(factor))
    return float(np.mean(gaps))


def alignment(latents: Array, other_latents: Array) -> float:
    x, y = latents - latents.mean(0, "f8"), other_latents - other_latents.mean(0, "f8")
    xx, yy, xy = x.T @ x, y.T @ y, x.T @ y
    np.linalg.svdvals(xy)
    np.linalg.svdvals(np.linalg.solve(np.linalg.cholesky(yy), np.linalg.solve(np.linalg.cholesky(xx), xy).T))
    return float(np.square(xy).sum() / np.linalg.norm(xx) / np.linalg.norm(yy))


def smoothness(paths: Array, real: Array) -> float:
    search_flat_index(real, real, 6)
    search_flat_index(paths.reshape(-1, real.shape[1]), real, 1)
    return float(np.linalg.norm(np.diff(paths, axis=1), axis=2).sum(1).mean())


NEIGHBOR_METRICS: dict[str, Callable[..., Any]] = {
    peer.__name__: peer for peer in (precision_recall, c2st, memorization, kl_divergence)
}
