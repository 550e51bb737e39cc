import atexit
import math
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _progress
from ._arrays import convert_to_array
from ._distributed import add_rank_members, get_rank_members
from ._errors import Error, JobError, RunWarning, ServerError, build_job_error
from ._evidence import EvidenceSource
from ._extraction.members import Extraction
from ._follower import PendingStep, StepFollower
from ._form import build_form
from ._job import Job
from ._replies import Best, decode_infinities
from ._step_writer import StepWriter
from ._trackers import Tracker
from ._transport import build_path

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._client import Client

_EXIT_TIMEOUT_SECONDS = 5.0


class Run:
    """A training run's curve. Create one with Client.run.

    As a context manager it waits for its scores at the end of the block.
    """

    def __init__(
        self,
        client: "Client",
        name: str,
        members: Mapping[str, Any],
        row_size: int | None,
        extraction: Extraction,
        reference: Any,
        trackers: Sequence[Tracker],
    ) -> None:
        self.name = name
        self._client = client
        self._transport = client._transport
        self._members = members
        self._row_size = row_size
        self._extraction = extraction
        # The real samples, if the run keeps evidence.
        self._reference = reference
        self._follower = StepFollower(self._transport, name, trackers)
        # Kept for steps that are logged after destroy_process_group.
        self._rank_members = get_rank_members()
        # The shard, or None, of each job that has not been waited for, by job id.
        self._pending_jobs: dict[str, int | None] = {}
        self._failures: dict[str, JobError] = {}

    def __repr__(self) -> str:
        return f"Run({self.name!r})"

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        if exception_type is None:
            self.wait()

    def log(self, step: int, generated: Any = None, *, logged: Mapping[str, Any] | None = None, **members: Any) -> Job:
        """Uploads a checkpoint's samples, and returns before they are scored.

        By then the server has them on disk, so the arrays may be reused and the process may exit. `logged` holds your
        own numbers, such as the loss. Other keywords are inputs and options for this step alone.

        Under torch.distributed the step's score is that of the distinct samples of all ranks that log it. Elsewhere,
        pass `shard` and `shard_count` to log a step in parts.
        """
        self._warn_of_failures()
        if generated is not None:
            members["generated"] = generated
        members = self._extraction.apply(self._build_request(step, logged, members))
        members = add_rank_members(members, self._refresh_rank_members())
        shard_count = members.get("shard_count") or members.get("world_size")
        expected_shards = frozenset(range(int(shard_count))) if shard_count else None
        return self._submit_step(members, self._create_evidence_source(members), expected_shards)

    def open_step(self, step: int, **members: Any) -> StepWriter:
        """Is like log, for samples that come in batches: the writer's update uploads them in bounded memory."""
        self._warn_of_failures()
        return StepWriter(self, step, members)

    def wait(self, timeout: float | None = None) -> None:
        """Waits until every logged step is scored and has reached the trackers.

        Raises JobError for the steps that were not scored, or Error for those that were not forwarded.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        try:
            self._wait_for_jobs(timeout)
        except JobError:
            # The steps that were scored still reach the trackers.
            try:
                self._follower.drain(_get_remaining_seconds(deadline))
            except Error as error:
                warnings.warn(str(error), RunWarning, stacklevel=2)
            raise
        self._follower.drain(_get_remaining_seconds(deadline))

    def _wait_for_jobs(self, timeout: float | None) -> None:
        # A step's final score comes from the job of its last shard, which another process may have submitted.
        is_sharded = bool(self._rank_members) or any(shard is not None for shard in self._pending_jobs.values())
        if not self._pending_jobs and not is_sharded:
            return
        max_job_count = 0

        def poll() -> float | None:
            nonlocal max_job_count
            jobs = [job for job in self._list_jobs("queued,running") if is_sharded or job["id"] in self._pending_jobs]
            max_job_count = max(max_job_count, len(jobs))
            return 1 - sum(1 - job["progress"] for job in jobs) / max_job_count if jobs else None

        _progress.wait_until_done(poll, f"scoring {self.name}", self._client._show_progress, timeout)
        self._collect_failures()
        failures, incomplete_steps = list(self._failures.values()), self._describe_incomplete_steps()
        self._clear_pending_jobs()
        for message in incomplete_steps:
            warnings.warn(message, RunWarning, stacklevel=3)
        if failures:
            raise JobError("\n".join(map(str, failures)), failures[0].status, failures[0].field)

    def points(self) -> list[dict[str, Any]]:
        """Returns the steps that are scored so far, in order."""
        return list(decode_infinities(self._get_points()))

    def best(self, field: str, ideal: str | float | None = None) -> Best:
        """Waits for the logged steps, and returns the best by a field such as "frechet.distance"."""
        self.wait()
        query = {"field": field} if ideal is None else {"field": field, "ideal": ideal}
        return Best._from_reply(self._transport.call("GET", build_path("runs", self.name, "best"), query))

    def delete(self) -> None:
        """Deletes the run, and cancels its unfinished jobs."""
        self._transport.call("DELETE", build_path("runs", self.name))
        self._clear_pending_jobs()
        self._follower.discard_steps()

    def _build_request(self, step: int, logged: Mapping[str, Any] | None, members: Mapping[str, Any]) -> dict[str, Any]:
        return {**self._members, **members, "run": self.name, "step": step, "logged": _keep_finite(logged, step)}

    def _refresh_rank_members(self) -> dict[str, Any]:
        self._rank_members = get_rank_members() or self._rank_members
        return self._rank_members

    def _create_evidence_source(self, members: Mapping[str, Any]) -> EvidenceSource | None:
        members = {**self._members, **members}
        if members.get("real") is self._members.get("real"):
            members["real"] = self._reference
        return EvidenceSource.from_members(members, copy_generated=True)

    def _send_part(self, members: Mapping[str, Any]) -> None:
        self._client._post_form("score", build_form(members, self._row_size))

    def _submit_step(
        self, members: Mapping[str, Any], evidence: EvidenceSource | None, expected_shards: frozenset[int] | None
    ) -> Job:
        job = self._client._submit(members, self._row_size)
        job._evidence = evidence
        if not self._pending_jobs:
            atexit.register(self._report_failures_at_exit)
        shard = self._pending_jobs[job.id] = members.get("shard")
        if evidence or self._follower.trackers:
            self._follower.add_step(PendingStep(int(members["step"]), job.id, evidence, shard, expected_shards))
        return job

    def _clear_pending_jobs(self) -> None:
        self._pending_jobs.clear()
        self._failures.clear()
        atexit.unregister(self._report_failures_at_exit)

    def _get_points(self, **call_options: Any) -> Any:
        return self._transport.call("GET", build_path("runs", self.name), **call_options)["points"]

    def _list_jobs(self, states: str, **call_options: Any) -> list[dict[str, Any]]:
        return list(self._transport.paginate("jobs", {"run": self.name, "state": states}, **call_options))

    def _collect_failures(self, **call_options: Any) -> list[JobError]:
        """Records and returns the failures that have not been reported."""
        failed_jobs = self._list_jobs("failed,cancelled", **call_options) if self._pending_jobs else []
        failed_jobs = [
            job for job in failed_jobs if job["id"] in self._pending_jobs and job["id"] not in self._failures
        ]
        if any(self._pending_jobs[job["id"]] is not None for job in failed_jobs):
            failed_jobs = self._drop_rescored_shards(failed_jobs, **call_options)
        failures = {job["id"]: build_job_error(job) for job in reversed(failed_jobs)}
        self._failures |= failures
        return list(failures.values())

    def _drop_rescored_shards(self, failed_jobs: list[dict[str, Any]], **call_options: Any) -> list[dict[str, Any]]:
        """Omits the jobs that failed on a step's first shards, as on too few rows, if a later job has scored them."""
        unfinished_steps = {job["step"] for job in self._list_jobs("queued,running", **call_options)}
        try:
            points = self._get_points(**call_options)
        except ServerError as error:
            if error.status != 404:
                raise
            points = []
        scored_shards = {(point["step"], shard) for point in points for shard in point.get("shards", ())}
        return [
            job
            for job in failed_jobs
            if job["step"] not in unfinished_steps and (job["step"], self._pending_jobs[job["id"]]) not in scored_shards
        ]

    def _describe_incomplete_steps(self, **call_options: Any) -> list[str]:
        """Returns the server's step_incomplete warnings for this process's shards that no job has scored since."""
        if all(shard is None for shard in self._pending_jobs.values()):
            return []
        jobs = [job for job in self._list_jobs("done", **call_options) if job["id"] in self._pending_jobs]
        jobs = self._drop_rescored_shards([job for job in jobs if "result_id" not in job], **call_options)
        # Jobs are listed newest first, and a step's newest warning has its current shard count.
        messages: dict[int, str] = {}
        for job in jobs:
            for warning in self._transport.call("GET", build_path("jobs", job["id"]), **call_options).get(
                "warnings", ()
            ):
                messages.setdefault(job["step"], f"step {job['step']} of run {self.name!r}: {warning['message']}")
        return list(messages.values())

    def _warn_of_failures(self, **call_options: Any) -> None:
        for failure in [*self._collect_failures(**call_options), *self._follower.take_errors()]:
            warnings.warn(str(failure), RunWarning, stacklevel=3)

    def _report_failures_at_exit(self) -> None:
        try:
            self._warn_of_failures(retry=False, timeout=_EXIT_TIMEOUT_SECONDS)
            for message in self._describe_incomplete_steps(retry=False, timeout=_EXIT_TIMEOUT_SECONDS):
                warnings.warn(message, RunWarning, stacklevel=1)
        except Error as error:
            message = f"run {self.name!r} was uploaded, but its jobs could not be checked: {error}"
            warnings.warn(message, RunWarning, stacklevel=1)


def _get_remaining_seconds(deadline: float | None) -> float | None:
    return None if deadline is None else max(0, deadline - time.monotonic())


def _keep_finite(logged: Mapping[str, Any] | None, step: int) -> dict[str, float] | None:
    """Omits the values that the server would refuse, so that a step with a diverged loss is still scored."""
    finite_values = {}
    for name, value in (logged or {}).items():
        array = convert_to_array(f"logged[{name!r}]", value)
        if array.size != 1:
            raise ValueError(f"logged[{name!r}]: has shape {array.shape}; log one number, such as its mean")
        number = float(array.item())
        if math.isfinite(number):
            finite_values[name] = number
        else:
            warnings.warn(f"step {step}: {name} is {number}, and is not logged", RunWarning, stacklevel=4)
    return finite_values or None
