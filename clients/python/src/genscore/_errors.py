from collections.abc import Mapping
from typing import Any


class Error(Exception):
    """The base of this package's errors."""


class Unreachable(Error, ConnectionError):
    """The server did not answer within the client's `patience` seconds."""


class ServerError(Error):
    """The server refused a request. The message is the server's."""

    def __init__(self, detail: str, status: int = 0, field: str | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.field = field


class JobError(ServerError):
    """A job failed or was cancelled."""


class RunWarning(UserWarning):
    """Something that was logged is not in its run."""


def build_job_error(job: Mapping[str, Any]) -> JobError:
    cause: dict[str, Any] = job["error"] if job["state"] == "failed" else {"detail": "the job was cancelled"}
    prefix = f"step {job['step']} of run {job['run']!r}: " if "run" in job else ""
    return JobError(prefix + cause["detail"], cause.get("status", 0), cause.get("field"))
