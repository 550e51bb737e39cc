"""Times two directories of images to FID, KID and precision/recall, against the packages that publish those scores.

    pip install './clients/python[images]' pytorch-fid clean-fid
    python bench/race_images.py --images 10000 --device cuda

Each package scores one checkpoint, which fills its cache of the reference. Then a new process scores a second
checkpoint, and is timed. pytorch-fid has only FID, and clean-fid has no precision or recall, so they do less.
All packages get the same seeded weights. The script fails if genscore's scores differ from torch-fidelity's, or with
--parity from those of any package in that package's preprocessing.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

Scores = dict[str, float]
SET_NAMES = ("real", "first", "second")
METRICS = {"frechet": {}, "kid": {}, "precision_recall": {"k": 3}}
RELATIVE_TOLERANCE = 1e-3
# What a package imports before it can start.
MODULES = {
    "genscore": ["genscore", "torch"],
    "torch-fidelity": ["torch_fidelity"],
    "pytorch-fid": ["pytorch_fid.fid_score"],
    "clean-fid": ["cleanfid.fid"],
}


def write_image(root: Path, size: int, set_index: int, index: int) -> None:
    """Writes a smooth color field with noise, which compresses about as well as a photograph."""
    rng = np.random.default_rng([set_index, index])
    side = rng.integers(2, 16 + 4 * set_index)
    field = np.asarray(Image.fromarray(rng.integers(0, 240, (side, side, 3), np.uint8)).resize((size, size)))
    pixels = np.minimum(field, 240) + rng.integers(0, 6 + set_index, field.shape, np.uint8)
    Image.fromarray(pixels).save(root / SET_NAMES[set_index] / f"{index:06}.png", compress_level=1)


def write_inputs(root: Path, image_count: int, size: int) -> None:
    with ProcessPoolExecutor() as executor:
        for set_index, name in enumerate(SET_NAMES):
            (root / name).mkdir()
            list(executor.map(partial(write_image, root, size, set_index), range(image_count), chunksize=50))
    sys.path.append(str(Path(__file__).parents[1] / "clients/python/tests/extraction"))
    importlib.import_module("inception_weights").write_inception_weights(root)


def score_with_genscore(root: Path, generated: Path, device: str, preprocessing: str | None = None) -> Scores:
    import genscore

    extractor = genscore.load_extractor(weights=root / "hub/checkpoints", preprocessing=preprocessing, device=device)
    result = genscore.score(root / "real", generated, METRICS, extractor=extractor)
    fields = {"fid": "frechet.distance", "kid": "kid.distance"}
    fields |= {"precision": "precision_recall.precision", "recall": "precision_recall.recall"}
    return {name: result[field] for name, field in fields.items()}


def score_with_torch_fidelity(root: Path, generated: Path, device: str) -> Scores:
    import torch_fidelity

    scores = torch_fidelity.calculate_metrics(
        input1=str(generated),
        input2=str(root / "real"),
        input2_cache_name="real",
        feature_extractor="inception-v3-compat",
        kid_subset_size=min(1000, len(os.listdir(generated))),
        cuda=device == "cuda",
        verbose=False,
        **dict.fromkeys(("fid", "kid", "prc"), True),
    )
    fields = {"fid": "frechet_inception_distance", "kid": "kernel_inception_distance_mean"}
    fields |= {"kid_subset_std": "kernel_inception_distance_std"}
    fields |= {"precision": "precision", "recall": "recall"}
    return {name: scores[field] for name, field in fields.items()}


def restore_sqrtm_signature() -> None:
    """pytorch-fid and clean-fid pass an argument that SciPy has removed."""
    import scipy.linalg

    sqrtm = scipy.linalg.sqrtm
    scipy.linalg.sqrtm = lambda matrix, disp=True: sqrtm(matrix) if disp else (sqrtm(matrix), None)


def score_with_pytorch_fid(root: Path, generated: Path, device: str) -> Scores:
    from pytorch_fid import fid_score

    restore_sqrtm_signature()
    options = {"batch_size": 50, "device": device, "dims": 2048, "num_workers": min(8, os.cpu_count() or 1)}
    cache_path = root / "pytorch-fid.npz"
    if not cache_path.exists():
        fid_score.save_fid_stats([str(root / "real"), str(cache_path)], **options)
        return {}
    return {"fid": fid_score.calculate_fid_given_paths([str(cache_path), str(generated)], **options)}


def score_with_clean_fid(root: Path, generated: Path, device: str) -> Scores:
    """Takes the steps of compute_fid and compute_kid with one extraction, on the package's PyTorch network."""
    from cleanfid import fid, inception_pytorch

    restore_sqrtm_signature()
    network = inception_pytorch.InceptionV3(resize_input=False, normalize_input=False).to(device).eval()

    def extract(directory: Path) -> tuple[Any, Any, Any]:
        features = fid.get_folder_features(
            str(directory), lambda batch: network((batch - 128) / 128)[0].flatten(1), device=device, verbose=False
        )
        return features, features.mean(0), np.cov(features, rowvar=False)

    cache_path = root / "clean-fid.npz"
    if not cache_path.exists():
        np.savez(cache_path, *extract(root / "real"))
        return {}
    real, *real_moments = np.load(cache_path).values()
    features, *moments = extract(generated)
    return {"fid": fid.frechet_distance(*moments, *real_moments), "kid": fid.kernel_distance(real, features)}


SCORERS = {
    "genscore": score_with_genscore,
    "torch-fidelity": score_with_torch_fidelity,
    "pytorch-fid": score_with_pytorch_fid,
    "clean-fid": score_with_clean_fid,
}
PEERS = list(SCORERS)[1:]


def run_package(flags: argparse.Namespace) -> None:
    # With Python 3.14's default, each of the peers' DataLoader workers would import PyTorch again.
    multiprocessing.set_start_method("fork")
    for module in MODULES[flags.package]:
        importlib.import_module(module)
    options = {"preprocessing": flags.preprocessing} if flags.preprocessing else {}
    start_time = time.monotonic()
    scores = SCORERS[flags.package](flags.root, flags.root / flags.checkpoint, flags.device, **options)  # type: ignore
    seconds = time.monotonic() - start_time
    peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(json.dumps({"call_seconds": seconds, "peak_mib": peak_mib} | scores, default=float))


def time_process(root: Path, device: str, package: str, checkpoint: str, *arguments: str) -> Scores:
    command = [sys.executable, __file__, f"--root={root}", f"--device={device}", f"--package={package}"]
    environment = os.environ | {"TORCH_HOME": str(root), "GENSCORE_FEATURE_CACHE": str(root / "features")}
    start_time = time.monotonic()
    process = subprocess.run(
        [*command, f"--checkpoint={checkpoint}", *arguments], env=environment, capture_output=True, check=False
    )
    if process.returncode:
        sys.exit(process.stderr.decode())
    return {"process_seconds": time.monotonic() - start_time} | json.loads(process.stdout.splitlines()[-1])


def print_row(label: str, values: Scores) -> None:
    print(f"{label:28}", ", ".join(f"{name} {value:.6g}" for name, value in values.items()), flush=True)


def find_mismatches(package: str, expected: Scores, actual: Scores, image_count: int) -> list[str]:
    tolerances = {"fid": RELATIVE_TOLERANCE * expected["fid"]}
    if "kid_subset_std" in expected:
        # Three standard errors of the peer's mean over 100 subsets.
        tolerances["kid"] = RELATIVE_TOLERANCE * abs(expected["kid"]) + 0.3 * expected["kid_subset_std"]
        # One sample on a ball's boundary may change sides.
        tolerances |= dict.fromkeys(("precision", "recall"), max(RELATIVE_TOLERANCE, 1.01 / image_count))
    return [
        f"{name}: {package} has {expected[name]:.6g}, genscore {actual[name]:.6g}"
        for name, tolerance in tolerances.items()
        if abs(actual[name] - expected[name]) > tolerance
    ]


def race_packages(root: Path, flags: argparse.Namespace) -> list[str]:
    """Prints each package's medians and their ratios to genscore's, and returns the scores that differ."""
    run = partial(time_process, root, flags.device)
    medians: dict[str, Scores] = {}
    mismatches = []
    for package in "genscore", *flags.peers:
        run(package, "first")
        runs = [run(package, "second") for _ in range(flags.repeats)]
        row = medians[package] = {name: statistics.median(scores[name] for scores in runs) for name in runs[0]}
        ours = medians["genscore"]
        ratios = {f"{scope}_ratio": row[f"{scope}_seconds"] / ours[f"{scope}_seconds"] for scope in ("process", "call")}
        print_row(package, row | ratios)
        if package == "torch-fidelity":
            mismatches += find_mismatches(package, row, ours, flags.images)
        elif package != "genscore" and flags.parity:
            ours = run("genscore", "second", f"--preprocessing={package}")
            print_row(f"genscore as {package}", {"fid": ours["fid"], "kid": ours["kid"]})
            mismatches += find_mismatches(package, row, ours, flags.images)
    return mismatches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=int, default=10_000, help="the number of images in each directory")
    parser.add_argument("--size", type=int, default=256, help="their width and height")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--repeats", type=int, default=3, help="the number of timed processes of each package")
    parser.add_argument("--parity", action="store_true", help="also score with each peer's preprocessing")
    for name in "--package", "--checkpoint", "--preprocessing":
        parser.add_argument(name, help=argparse.SUPPRESS)
    parser.add_argument("--root", type=Path, help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if flags.package:
        run_package(flags)
        return
    with tempfile.TemporaryDirectory() as directory:
        write_inputs(Path(directory), flags.images, flags.size)
        if mismatches := race_packages(Path(directory), flags):
            sys.exit("\n".join(mismatches))


if __name__ == "__main__":
    main()
