"""Times growing inputs beside the peers, up to the sizes that people publish and tabulate.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PEERS/bin/python race_sizes.py URL CHART.svg

It needs the peers of race.py, and matplotlib. It draws precision_recall's time against the rows, and
then times the standard report on 50,000 x 2048 a side. That takes about ten minutes.
Peers start with their arrays in memory.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import peers
from interfaces import time_call
from matplotlib import rcParams
from matplotlib.figure import Figure
from race import (
    Array,
    compute_frechet_by_eigvals,
    compute_kid_on_subsets,
    generate_features,
    generate_noise,
    get_label,
    post_form,
    search_with_faiss,
)
from race_wide import DataGenerator

TABLE_ROW_COUNTS = (10_000, 100_000, 1_000_000)
precision_recall_by_tree = partial(peers.precision_recall, peers.search_kd_tree)

# The source, the dimensions, the rows of each side, and the fastest peer there.
CURVES: list[tuple[DataGenerator, int, tuple[int, ...], str, Callable[[Array, Array], float]]] = [
    (generate_features, 2048, (2_000, 5_000, 10_000, 20_000, 50_000), "faiss", search_with_faiss),
    (generate_noise, 2, TABLE_ROW_COUNTS, "KDTree", precision_recall_by_tree),
    (generate_noise, 4, TABLE_ROW_COUNTS, "KDTree", precision_recall_by_tree),
    (generate_noise, 8, TABLE_ROW_COUNTS, "KDTree", precision_recall_by_tree),
]


def generate_pair(generate: DataGenerator, rows: int, dims: int) -> tuple[Array, Array]:
    rng = np.random.default_rng()
    return generate(rows, dims, rng, False), generate(rows, dims, rng, True)


def draw_chart(url: str, path: str) -> dict[tuple[int, int], float]:
    """Returns the peers' times, by rows and dimensions."""
    times = {}
    rcParams["svg.fonttype"] = "none"
    figure = Figure((10, 3), layout="constrained")
    for axes, (generate, dims, sizes, name, peer) in zip(figure.subplots(1, len(CURVES), sharey=True), CURVES):
        peer_seconds, server_seconds = [], []
        for rows in sizes:
            real, generated = generate_pair(generate, rows, dims)
            peer_seconds.append(time_call(partial(peer, real, generated))[0])
            times[rows, dims] = peer_seconds[-1]
            time.sleep(0.3)  # the peers' threads busy-wait briefly after each call
            server_seconds.append(post_form(f"{url}/v1/score/precision_recall", real=real, generated=generated)[0])
            print(
                f"{get_label(generate)} {rows}x{dims}: {name} {peer_seconds[-1]:.3f} s, "
                f"server {server_seconds[-1]:.3f} s | {peer_seconds[-1] / server_seconds[-1]:.1f}x",
                flush=True,
            )
        axes.loglog(sizes, peer_seconds, "s--", color="grey", label=name)
        axes.loglog(sizes, server_seconds, "o-", label="genscore")
        axes.set(title=f"{get_label(generate)}, {dims} dimensions", xlabel="rows a side")
        axes.minorticks_off()
        axes.set_xticks(sizes, [f"{rows // 1000}k" for rows in sizes])
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left")
    figure.supylabel("seconds", size="medium")
    figure.savefig(path, metadata={"Date": None})
    return times


def time_report(url: str, rows: int, search_seconds: float) -> None:
    """Times all seven metrics against the peers of three. search_seconds is the peer's time for precision_recall."""
    real, generated = generate_pair(generate_features, rows, 2048)
    server_seconds, reply = post_form(f"{url}/v1/score", real=real, generated=generated)
    assert len(reply["metrics"]) == 7, reply["warnings"]
    frechet, kid = (
        time_call(partial(peer, real, generated))[0] for peer in (compute_frechet_by_eigvals, compute_kid_on_subsets)
    )
    print(
        f"report {rows}x2048: precision_recall {search_seconds:.1f} s, frechet {frechet:.1f} s, "
        f"kid {kid:.1f} s, server {server_seconds:.1f} s"
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    time_report(sys.argv[1], 50_000, draw_chart(sys.argv[1], sys.argv[2])[50_000, 2048])
