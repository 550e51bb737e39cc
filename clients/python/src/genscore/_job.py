import math
import time
from typing import Any

from . import _progress
from ._comparison import Comparison
from ._errors import Error, build_job_error
from ._evidence import EvidenceSource
from ._html import attach_server_view
from ._replies import Result
from ._transport import Transport, build_path


class Job:
    """A score that the server has made durable, and finishes without this process."""

    def __init__(self, transport: Transport, id: str, show_progress: bool) -> None:
        self.id = id
        self._transport = transport
        self._show_progress = show_progress
        self._evidence: EvidenceSource | None = None

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def status(self) -> dict[str, Any]:
        """Returns the job as the server describes it now, with its state and progress."""
        return dict(self._transport.call("GET", build_path("jobs", self.id)))

    def cancel(self) -> None:
        """Stops the job, unless it has ended."""
        self._transport.call("DELETE", build_path("jobs", self.id), retry=False)

    def result(self, timeout: float | None = None) -> Result:
        """Waits for the result. Raises JobError if there will be none, or TimeoutError."""
        job = self._wait_until_done(timeout)
        if "differences" in job.get("result", ()):
            raise Error(f"job {self.id} compares two models; call comparison() instead of result()")
        if "result_id" not in job:
            return Result._from_pending_shard(job)
        # If the result has been deleted, this request raises the server's error.
        reply = job.get("result") or self._transport.call("GET", build_path("results", job["result_id"]))
        if self._evidence:
            self._evidence.describe_result(reply, self._transport)
        return attach_server_view(Result._from_reply(reply), reply["id"], self._transport)

    def comparison(self, timeout: float | None = None) -> Comparison:
        """Is like result, for a job that was submitted with `other_generated`."""
        reply = self._wait_until_done(timeout).get("result", {})
        if "differences" not in reply:
            raise Error(f"job {self.id} scores one model; call result() instead of comparison()")
        return Comparison._from_reply(reply)

    def _wait_until_done(self, timeout: float | None) -> dict[str, Any]:
        job: dict[str, Any] = {}
        deadline = math.inf if timeout is None else time.monotonic() + timeout

        def poll() -> float | None:
            # A long poll: the server replies after wait_seconds, or when the job ends.
            wait_seconds = max(0, min(_progress.MAX_POLL_SECONDS, deadline - time.monotonic()))
            job.update(self._transport.call("GET", build_path("jobs", self.id), {"wait": wait_seconds}))
            return float(job["progress"]) if job["state"] in ("queued", "running") else None

        _progress.wait_until_done(poll, "scoring", self._show_progress, timeout)
        if job["state"] != "done":
            raise build_job_error(job)
        return job
