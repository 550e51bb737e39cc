"""Times every metric, with its default options, on irregular inputs and through every interface.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PEERS/bin/python race_wide.py URL [-k PATTERN] \\
        [--via npy,json,job,client,command] [--binary PATH]

It needs the peers of race.py, for `client` and `job` the Python client, and for `command` the binary. Unlike there, a
peer's time includes reading the same bytes, with np.load or json.loads. The server gets arrays that it has not seen.
Each time is the minimum of the rounds. A ratio in brackets has a peer under 50 ms, and is not counted. A star marks an
upload that alone takes half of the peer's time or more. The exit status is 1 if an answer differs from its peer's.
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

import numpy as np
import peers
import peers_latent
from answers import check_answer
from interfaces import Interfaces, Request, get_arrays, time_call
from race import Array, generate_features, generate_noise, get_label, load_fashion_mnist

DataGenerator = Callable[[int, int, np.random.Generator, bool], Array]

# JSON is tried up to this many values, which take about 100 MB.
MAX_JSON_VALUES = 5_000_000
MIN_PEER_SECONDS = 0.05
# A slower peer runs once.
MAX_REPEATED_SECONDS = 2


def generate_doubles(n: int, d: int, rng: np.random.Generator, generated: bool) -> Array:
    return generate_features(n, d, rng, generated) + 1e-6 * rng.standard_normal((n, d))


def generate_heavy(n: int, d: int, rng: np.random.Generator, generated: bool) -> Array:
    return rng.standard_t(1.5, (n, d)) + 0.05 * generated


def generate_repeats(n: int, d: int, rng: np.random.Generator, generated: bool) -> Array:
    """A table whose rows occur about three times each."""
    return np.round(10 * generate_features(n // 3, d, rng, generated), 1)[rng.integers(0, n // 3, n)]


def generate_images(n: int, d: int, rng: np.random.Generator, generated: bool) -> Array:
    return load_fashion_mnist()[int(generated) :: 2][rng.permutation(30_000)[:n], :d]


# The source, the rows of each side, and the dimensions.
SHAPES: list[tuple[DataGenerator, int, int, int]] = [
    (generate_doubles, 19_731, 14_919, 1),
    (generate_heavy, 21_011, 13_023, 3),
    (generate_repeats, 12_345, 6_789, 12),
    (generate_noise, 7_777, 9_001, 19),
    (generate_heavy, 5_003, 6_007, 45),
    (generate_features, 1_723, 1_511, 100),
    (generate_features, 20_011, 1_013, 160),
    (generate_doubles, 3_001, 2_503, 300),
    (generate_images, 4_999, 3_001, 784),
    (generate_features, 1_201, 997, 4096),
]


@dataclass
class Case:
    metric: str
    label: str
    build_request: Callable[[np.random.Generator], Request]
    peers: list[peers.Peer]


def generate_sets(generate: DataGenerator, dims: int, rows: dict[str, int], rng: np.random.Generator) -> Request:
    return {name: generate(count, dims, rng, name == "generated") for name, count in rows.items()}


def list_cases() -> Iterator[Case]:
    for metric in (
        *peers.NEIGHBOR_METRICS,
        "log_likelihood",
        "outliers",
        "frechet",
        "kid",
        "mmd",
        "cmmd",
        "sliced_wasserstein",
        "modes",
        "fld",
        "vendi",
    ):
        for generate, n, m, dims in SHAPES:
            rows = {"real": n, "generated": m}
            if metric == "fld":
                rows = {"real": n // 2, "generated": m // 4, "test": m // 4}
            elif metric == "vendi":
                rows = {"generated": n}
            implementations: list[peers.Peer] = [getattr(peers, metric)]
            if metric in peers.NEIGHBOR_METRICS:
                implementations = [
                    partial(implementations[0], search)
                    for search in [peers.search_flat_index] * (dims > 1) + [peers.search_kd_tree] * (dims <= 12)
                ]
            yield Case(
                metric,
                f"{get_label(generate)} {'+'.join(map(str, rows.values()))}x{dims}",
                partial(generate_sets, generate, dims, rows),
                implementations,
            )
    for scale in (1, 5):
        for metric, build_request in REQUEST_BUILDERS.items():
            label = " ".join(
                "x".join(map(str, x.shape))
                for x in build_request(scale, np.random.default_rng()).values()
                if isinstance(x, np.ndarray)
            )
            yield Case(metric, label, partial(build_request, scale), [getattr(peers, metric)])
    yield from (Case(*members) for members in peers_latent.CASES)


def generate_reconstructions(scale: int, rng: np.random.Generator) -> Request:
    real = generate_images(3_001 * scale, 784, rng, False) / np.float32(255)
    return {"real": real, "reconstructed": real + 0.1 * generate_noise(len(real), 784, rng, False), "latent_dims": 16}


def generate_latents(
    rows: int, dims: int, names: tuple[str, str], other_dims: int, rng: np.random.Generator
) -> Request:
    latents = generate_features(rows, dims, rng, False)
    return {names[0]: latents, names[1]: latents[:, :other_dims] + 0.1 * generate_noise(rows, other_dims, rng, False)}


REQUEST_BUILDERS: dict[str, Callable[[int, np.random.Generator], Request]] = {
    "inception_score": lambda scale, rng: {"logits": 3 * generate_noise(4_003 * scale, 1008, rng, False)},
    "monte_carlo": lambda scale, rng: dict(zip(("values", "log_weights"), rng.standard_normal((2, 1_000_003 * scale)))),
    "elbo": lambda scale, rng: {"log_weights": generate_noise(4_001 * scale, 997, rng, False) - 90},
    "reconstruction": generate_reconstructions,
    "disentanglement": lambda scale, rng: generate_latents(50_021 * scale, 30, ("latents", "factors"), 6, rng),
    "alignment": lambda scale, rng: generate_latents(9_001 * scale, 250, ("latents", "other_latents"), 250, rng),
    "smoothness": lambda scale, rng: {
        "paths": generate_features(1_717 * scale, 90, rng, True).reshape(-1, 17, 90),
        "real": generate_features(3_001 * scale, 90, rng, False),
    },
}


@dataclass
class Ratio:
    metric: str
    via: str
    value: float
    is_upload_bound: bool


def time_peer(peer: peers.Peer, request: Request, rounds: int) -> tuple[float, float | None]:
    with np.errstate(all="ignore"):
        runs = [time_call(partial(peer, **request))]
        if runs[0][0] < MAX_REPEATED_SECONDS:
            runs += [time_call(partial(peer, **request)) for _ in range(rounds - 1)]
    return min(runs, key=itemgetter(0))


def run_benchmark(interfaces: Interfaces, case: Case, vias: list[str], rounds: int) -> tuple[list[Ratio], str]:
    """Prints one row. Returns the ratios that count, and the outcome of check_answer."""
    rng = np.random.default_rng()
    request = case.build_request(rng)
    if case.metric == "sample":
        vias = [via for via in vias if via == "npy"]
    if sum(x.size for x in get_arrays(request).values()) > MAX_JSON_VALUES:
        vias = [via for via in vias if via != "json"]
    compute_seconds, peer_value = min((time_peer(peer, request, rounds) for peer in case.peers), key=itemgetter(0))
    was_sent = False
    line, ratios, outcome = f"{case.metric:18} {case.label:28} peer {1e3 * compute_seconds:6.0f} ms", [], ""
    for via in vias:
        peer_seconds = compute_seconds + min(interfaces.time_peer_read(via, request) for _ in range(rounds))
        is_upload_bound = via == "npy" and 2 * interfaces.time_upload(request) >= peer_seconds
        runs = []
        for _ in range(rounds):
            if was_sent and via != "command":  # The server would answer the same arrays from its cache.
                request = case.build_request(rng)
            was_sent = was_sent or via != "command"
            time.sleep(0.2)  # BLAS threads busy-wait briefly after a peer's call, and after generating the arrays
            seconds, reply = interfaces.time_request(via, case.metric, request)
            runs.append(seconds)
            outcome = outcome or check_answer(interfaces, case.metric, request, reply, peer_value)
        ratio = Ratio(case.metric, via, peer_seconds / min(runs), is_upload_bound)
        text = f"{ratio.value:4.1f}x"
        if peer_seconds >= MIN_PEER_SECONDS:
            ratios.append(ratio)
        line += f" | {via} {1e3 * min(runs):5.0f} ms " + (f" {text} " if ratio in ratios else f"[{text}]")
        line += "*" if is_upload_bound else " "
    print(line, outcome, flush=True)
    return ratios, outcome


def print_summary(ratios: list[Ratio], vias: list[str]) -> None:
    print("\nminimum and median ratios")
    for metric in dict.fromkeys(ratio.metric for ratio in ratios):
        values = {via: [r.value for r in ratios if (r.metric, r.via) == (metric, via)] for via in vias}
        print(
            f"{metric:18}", " | ".join(f"{via} {min(v):4.1f}x {np.median(v):4.1f}x" for via, v in values.items() if v)
        )
    for via in vias:
        counted = [ratio for ratio in ratios if ratio.via == via]
        print(
            f"{via}: of {len(counted)} inputs, {sum(r.value >= 2 for r in counted)} at 2x or more,",
            f"{sum(r.value < 1.2 for r in counted)} under 1.2x, {sum(r.value < 1 for r in counted)} under 1x",
            f"({sum(r.value < 1 and r.is_upload_bound for r in counted)} of them with a star)",
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("-k", default="", help="a pattern for the metric and the label")
    parser.add_argument("--via", default="npy,json,job,client,command")
    parser.add_argument("--binary", default="genscore")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    interfaces, vias = Interfaces(arguments.url.rstrip("/"), arguments.binary), arguments.via.split(",")
    results = [
        run_benchmark(interfaces, case, vias, arguments.rounds)
        for case in list_cases()
        if re.search(arguments.k, f"{case.metric} {case.label}")
    ]
    print_summary([ratio for ratios, _ in results for ratio in ratios], vias)
    outcomes = Counter(outcome.partition(":")[0] for _, outcome in results if outcome)
    print("answers:", dict(outcomes))
    return int("DIFFERS" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
