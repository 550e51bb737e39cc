"""Scoring without a server: the request's form is piped to the genscore binary, so no file is written."""

import contextlib
import json
import os
import subprocess
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode

from genscore_cli import MISSING_BINARY_MESSAGE, find_binary

from ._client import Metrics
from ._comparison import Comparison
from ._errors import Error, ServerError
from ._evidence import describe_evidence
from ._extraction.members import SAMPLE_INPUTS, Extraction, add_row_names
from ._form import Form, build_form
from ._html import attach_local_view
from ._progress import is_interactive, wait_until_done
from ._replies import Result


def score(
    real: Any = None,
    generated: Any = None,
    metrics: Metrics | None = None,
    *,
    progress: bool | None = None,
    **members: Any,
) -> Result:
    """Scores on this machine, with the arguments and the errors of Client.score.

    Without `metrics` it returns the standard report, with a baseline and a verdict unless `baseline` is False.
    `progress` shows a bar, by default in terminals and notebooks.
    """
    if metrics is None and members.get("baseline") is None:
        members["baseline"] = True
    show_progress = is_interactive() if progress is None else progress
    members |= {"real": real, "generated": generated, "metrics": metrics}
    members = _extract_samples(members, show_progress)
    message = _score_form(build_form(members), show_progress)
    result = attach_local_view(Result._from_reply(message["result"]), message["result"], message["preview"])
    return describe_evidence(add_row_names(result, members), members, None)


def compare(
    real: Any,
    generated: Any,
    other_generated: Any,
    metrics: Metrics | None = None,
    *,
    paired: bool = False,
    progress: bool | None = None,
    **members: Any,
) -> Comparison:
    """Tests on this machine whether one model's samples score better than another's.

    `paired` states that row i of both comes from the same latent or prompt. Other keywords are inputs and options.
    """
    show_progress = is_interactive() if progress is None else progress
    members |= {"real": real, "generated": generated, "other_generated": other_generated, "metrics": metrics}
    members = _extract_samples(members | {"paired": paired}, show_progress)
    return Comparison._from_reply(_score_form(build_form(members), show_progress, "--compare")["result"])


def _extract_samples(members: dict[str, Any], show_progress: bool) -> dict[str, Any]:
    # There are no stored datasets here, so a name without a slash may be a directory.
    for name in SAMPLE_INPUTS:
        if isinstance(members.get(name), str) and os.path.isdir(members[name]):
            members[name] = Path(members[name])
    return Extraction(show_progress).apply(members)


def _score_form(form: Form, show_progress: bool, *flags: str) -> Any:
    binary = find_binary()
    if binary is None:
        raise Error(f"{MISSING_BINARY_MESSAGE}; genscore.Client needs no binary")
    command = [binary, "score-form", *flags, "--", form.content_type, urlencode(form.query)]
    try:
        # In its own session the child gets no Ctrl-C from the terminal, so this process alone decides when it ends.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        )
    except OSError as error:
        raise Error(f"cannot start {binary!r}: {error.strerror}") from error
    assert process.stdin and process.stdout
    try:
        # The child stops reading at the first error, which it then reports on its output.
        with contextlib.suppress(BrokenPipeError):
            for chunk in form.body.iter_chunks():
                process.stdin.write(chunk)
            process.stdin.close()
        line = _read_final_line(process.stdout, show_progress)
        if not line.startswith(b"{") or not line.endswith(b"\n"):
            output = (line + process.stdout.read())[:2000].decode(errors="replace").strip()
            raise Error(f"{binary} ended with status {process.wait()} and no result: {output or 'no output'}")
    finally:
        process.kill()
        process.wait()
        process.stdout.close()
        with contextlib.suppress(OSError):
            process.stdin.close()
    message = json.loads(line)
    if error_details := message.get("error"):
        raise ServerError(error_details["detail"], error_details["status"], error_details.get("field"))
    return message


def _read_final_line(output: IO[bytes], show_progress: bool) -> bytes:
    """Consumes the progress messages, and returns the line that follows them."""
    line = b""

    def poll() -> float | None:
        nonlocal line
        line = output.readline()
        return json.loads(line)["progress"] if line.startswith(b'{"progress"') else None

    wait_until_done(poll, "scoring", show_progress, None)
    return line
