"""Adapters that write a step's scores to TensorBoard, MLflow, Weights & Biases or a Lightning logger."""

from collections.abc import Callable, Mapping
from typing import Any

Tracker = Callable[[int, dict[str, float]], None]

_PREFIX = "genscore/"
_WANDB_STEP_KEY = "genscore_step"


def adapt_trackers(trackers: Any) -> list[Tracker]:
    """Takes None, one tracker or a list. It imports no library that the caller has not imported."""
    items = trackers if isinstance(trackers, list | tuple) else [trackers]
    # The ranks that do not log usually hold None.
    return [_adapt_tracker(item) for item in items if item is not None]


def select_scores(point: Mapping[str, Any], field_names: Mapping[str, set[str]]) -> dict[str, float]:
    """Flattens a point or a result. field_names, by metric, excludes the options that the server echoes."""
    scores = {}
    for section, prefix in ("metrics", _PREFIX), ("baseline", f"{_PREFIX}baseline/"), ("matched", f"{_PREFIX}matched/"):
        for metric, fields in (point.get(section) or {}).items():
            for name, value in fields.items():
                if name in field_names.get(metric, ()) and type(value) in (int, float):
                    scores[f"{prefix}{metric}.{name}"] = float(value)
    if point.get("verdict"):
        scores[f"{_PREFIX}passed"] = float(point["verdict"] == "pass")
    return scores


def _adapt_tracker(tracker: Any) -> Tracker:
    library = getattr(tracker, "__name__", type(tracker).__module__).partition(".")[0]
    if library == "mlflow":
        return _adapt_mlflow(tracker)
    if library == "wandb":
        return _adapt_wandb(getattr(tracker, "run", tracker))
    if hasattr(tracker, "add_scalar"):
        return _adapt_tensorboard(tracker)
    if hasattr(tracker, "log_metrics"):
        return lambda step, scores: tracker.log_metrics(scores, step=step)
    if callable(tracker):
        callback: Tracker = tracker
        return callback
    raise TypeError(
        f"trackers: has a {type(tracker).__name__}; pass a TensorBoard SummaryWriter, an MLflow or W&B run, "
        "a Lightning logger, or a function of (step, scores)"
    )


def _adapt_tensorboard(writer: Any) -> Tracker:
    def write_scores(step: int, scores: dict[str, float]) -> None:
        for name, value in scores.items():
            writer.add_scalar(name, value, step)
        writer.flush()

    return write_scores


def _adapt_mlflow(tracker: Any) -> Tracker:
    import mlflow

    # The active run is thread-local, so it is resolved in the caller's thread.
    run = mlflow.active_run() if tracker is mlflow else tracker
    if not hasattr(run, "info"):
        raise ValueError("trackers: MLflow has no active run; pass the result of mlflow.start_run()")

    def write_scores(step: int, scores: dict[str, float]) -> None:
        mlflow.log_metrics(scores, step=step, run_id=run.info.run_id, synchronous=True)

    return write_scores


def _adapt_wandb(run: Any) -> Tracker:
    if run is None:
        raise ValueError("trackers: W&B has no active run; pass the result of wandb.init()")
    # W&B discards a row whose step is behind its own, as a score's always is, so the scores get their own x axis.
    run.define_metric(f"{_PREFIX}*", step_metric=_WANDB_STEP_KEY)
    last_row = None

    def write_scores(step: int, scores: dict[str, float]) -> None:
        nonlocal last_row
        # A commit advances W&B's step, which can discard the caller's next row. So the scores join the open row,
        # unless that already holds the scores of another step.
        if run.step == last_row:
            run.log({}, commit=True)
        last_row = run.step
        run.log({**scores, _WANDB_STEP_KEY: step}, commit=False)

    return write_scores
