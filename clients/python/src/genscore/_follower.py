"""A background thread that waits for a run's steps, then completes their evidence and writes them to the trackers."""

import atexit
import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._errors import Error, JobError, RunWarning, ServerError, Unreachable
from ._evidence import EvidenceSource
from ._job import Job
from ._replies import decode_infinities
from ._trackers import Tracker, select_scores
from ._transport import Transport, build_path

_MIN_POLL_SECONDS = 0.25
_MAX_POLL_SECONDS = 10.0


@dataclass(eq=False)
class PendingStep:
    step: int
    job_id: str
    evidence: EvidenceSource | None
    shard: int | None
    expected_shards: frozenset[int] | None
    """The shards of a complete step, or None if they are unknown."""
    is_final: bool = False
    """Whether to stop expecting shards that have not arrived."""


class StepFollower:
    def __init__(self, transport: Transport, run_name: str, trackers: Sequence[Tracker]) -> None:
        self.trackers = trackers
        self._transport, self._run_name = transport, run_name
        self._pending_steps: list[PendingStep] = []
        self._errors: list[str] = []
        self._field_names: dict[str, set[str]] = {}
        self._last_written: tuple[int, dict[str, float]] | None = None
        # The condition guards _pending_steps, _errors and _is_running.
        self._condition = threading.Condition()
        self._is_running = False

    def __reduce__(self) -> tuple[Any, ...]:
        return StepFollower, (self._transport, self._run_name, self.trackers)

    def add_step(self, added: PendingStep) -> None:
        with self._condition:
            for pending in list(self._pending_steps):
                pending.is_final |= pending.step != added.step
                # The step's point is about to hold other samples than those of the earlier request.
                if added.shard is not None and (pending.step, pending.shard) == (added.step, added.shard):
                    self._pending_steps.remove(pending)
            self._pending_steps.append(added)
            atexit.unregister(self._drain_at_exit)
            atexit.register(self._drain_at_exit)
            self._start_thread()

    def drain(self, timeout: float | None = None) -> None:
        """Waits for all steps. Raises Error for those that did not reach the trackers."""
        with self._condition:
            for pending in self._pending_steps:
                pending.is_final = True
            self._start_thread()
            if not self._condition.wait_for(lambda: not self._is_running, timeout):
                raise TimeoutError(f"the scores of run {self._run_name!r} were not forwarded within the timeout")
            if not self._pending_steps:
                atexit.unregister(self._drain_at_exit)
        if errors := self.take_errors():
            raise Error("\n".join(errors))

    def discard_steps(self) -> None:
        with self._condition:
            self._pending_steps.clear()
            self._condition.notify_all()

    def take_errors(self) -> list[str]:
        with self._condition:
            errors, self._errors = self._errors, []
        return errors

    def _drain_at_exit(self) -> None:
        try:
            self.drain()
        except (Error, RuntimeError) as error:
            steps = [pending.step for pending in self._pending_steps]
            suffix = f"; the steps {steps} were not forwarded" if steps else ""
            warnings.warn(f"run {self._run_name!r}: {error}{suffix}", RunWarning, stacklevel=1)

    def _start_thread(self) -> None:
        if self._pending_steps and not self._is_running:
            threading.Thread(target=self._process_steps, name="genscore-follower", daemon=True).start()
            self._is_running = True
        self._condition.notify_all()

    def _process_steps(self) -> None:
        is_reachable = True
        while True:
            with self._condition:
                if not self._pending_steps or not is_reachable:
                    self._is_running = False
                    self._condition.notify_all()
                    return
                pending = self._pending_steps[0]
            try:
                self._process_step(pending)
            except JobError:
                pass  # Run reports the failures of its jobs.
            except Exception as error:  # noqa: BLE001 - the caller's thread reports it.
                is_reachable = not isinstance(error, Unreachable) and getattr(error, "status", 0) not in (502, 503, 504)
                outcome = "was not forwarded" if is_reachable else "is not forwarded yet; the next log or wait retries"
                self._add_error(pending, f"{outcome}: {error}")
            with self._condition:
                if is_reachable and pending in self._pending_steps:
                    self._pending_steps.remove(pending)

    def _add_error(self, pending: PendingStep, message: str) -> None:
        with self._condition:
            # A step that was discarded or logged again has nothing to report.
            if pending in self._pending_steps:
                self._errors.append(f"step {pending.step} of run {self._run_name!r} {message}")

    def _process_step(self, pending: PendingStep) -> None:
        reply = Job(self._transport, pending.job_id, show_progress=False).result().json
        if pending.shard is not None:
            # The step's score comes from the job of its last shard, which another process may have submitted.
            if (point := self._wait_for_point(pending)) is None:
                return
            reply = self._transport.call("GET", build_path("results", point["result_ids"][-1]))
        if pending.evidence:
            pending.evidence.describe_result(reply, self._transport)
        if self.trackers:
            self._write_scores(pending, select_scores(decode_infinities(reply), self._get_field_names()))

    def _wait_for_point(self, pending: PendingStep) -> dict[str, Any] | None:
        """Returns None if the step has been logged again."""
        poll_seconds = _MIN_POLL_SECONDS
        while pending in self._pending_steps:
            # The jobs are read before the point, so that none can finish unseen between the two requests.
            is_final = pending.is_final and not self._has_unfinished_jobs(pending.step)
            point = self._find_point(pending.step)
            shards = set(point.get("shards", ()))
            if pending.shard in shards and (
                is_final or (pending.expected_shards and shards >= pending.expected_shards)
            ):
                return point if pending in self._pending_steps else None
            if is_final:
                raise Error("the server has not scored it, because shards are missing or have too few rows")
            with self._condition:
                self._condition.wait(_MIN_POLL_SECONDS if pending.is_final else poll_seconds)
            poll_seconds = min(_MAX_POLL_SECONDS, 1.5 * poll_seconds)
        return None

    def _has_unfinished_jobs(self, step: int) -> bool:
        jobs = self._transport.paginate("jobs", {"run": self._run_name, "state": "queued,running"})
        return any(job["step"] == step for job in jobs)

    def _find_point(self, step: int) -> dict[str, Any]:
        """Returns an empty point if the step has none."""
        try:
            points = self._transport.call("GET", build_path("runs", self._run_name))["points"]
        except ServerError as error:
            if error.status != 404:
                raise
            points = []
        return next((point for point in points if point["step"] == step), {})

    def _get_field_names(self) -> dict[str, set[str]]:
        if not self._field_names:
            metrics = self._transport.call("GET", build_path("estimators"))["estimators"]
            self._field_names = {metric["name"]: {field["name"] for field in metric["fields"]} for metric in metrics}
        return self._field_names

    def _write_scores(self, pending: PendingStep, scores: dict[str, float]) -> None:
        # One process may have sent several shards of the step.
        if self._last_written == (pending.step, scores):
            return
        self._last_written = pending.step, scores
        for tracker in self.trackers:
            try:
                tracker(pending.step, dict(scores))
            except Exception as error:  # noqa: BLE001 - the other trackers still get the scores.
                self._add_error(pending, f"is scored, but a tracker refused it: {error!r}")
