import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._comparison import Comparison
from ._distributed import add_rank_members, get_rank_members
from ._errors import ServerError
from ._evidence import EvidenceSource, describe_evidence
from ._extraction.members import Extraction, add_row_names
from ._files import File, hash_files
from ._form import Form, build_form, is_file_member
from ._html import attach_server_view
from ._inputs import STORED_INPUT, encode_input, find_row_size
from ._job import Job
from ._progress import is_interactive
from ._replies import Dataset, Result, decode_infinities
from ._run import Run
from ._trackers import adapt_trackers
from ._transport import Transport, build_path

if TYPE_CHECKING:
    from typing_extensions import Self

Metrics = str | Sequence[str] | Mapping[str, Mapping[str, Any]]
_Reply = TypeVar("_Reply")

# Sets with fewer rows are scored before a progress bar would appear.
_MIN_PROGRESS_ROWS = 2000


class Client:
    """A genscore server. It may be shared between threads.

    An input is an array or anything that converts to one, a data frame, a file's path, a list of batches or of
    paths, a Dataset or a dataset's name, a mapping of mu and sigma, or ArviZ data. With the keyword `extractor`,
    the samples are images or texts, as for extract_features.

    Args:
        url: By default GENSCORE_URL, or else http://127.0.0.1:8080.
        token: By default GENSCORE_TOKEN.
        patience: For how many seconds to retry when the server is busy or unreachable.
        progress: Whether to show a bar while waiting; by default in terminals and notebooks.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = 600, progress: bool | None = None
    ) -> None:
        url = url or os.environ.get("GENSCORE_URL") or "http://127.0.0.1:8080"
        self._transport = Transport(url, token or os.environ.get("GENSCORE_TOKEN"), patience)
        self._show_progress = is_interactive() if progress is None else progress

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        """The server's address, which is also its dashboard's."""
        return self._transport.url

    def close(self) -> None:
        """Closes the idle connections. A later call opens a new one."""
        self._transport.close()

    def score(self, real: Any = None, generated: Any = None, metrics: Metrics | None = None, **members: Any) -> Result:
        """Scores the named metrics, or the standard report. Other keywords are inputs and options."""
        members |= {"real": real, "generated": generated, "metrics": metrics}
        members = Extraction(self._show_progress, self.dataset).apply(members)
        members = add_rank_members(members, get_rank_members())
        result = add_row_names(self._score_members(members), members)
        return describe_evidence(result, members, self._transport)

    def _score_members(self, members: Mapping[str, Any]) -> Result:
        form = build_form(members)
        if not self._show_progress or _is_small_request(form, members):
            result = Result._from_reply(self._post_form("score", form, timeout=None))
            return attach_server_view(result, result.id, self._transport)
        return self._run_job(form, Job.result)

    def submit(self, real: Any = None, generated: Any = None, metrics: Metrics | None = None, **members: Any) -> Job:
        """Is like score, but returns as soon as the server has the request on disk."""
        members |= {"real": real, "generated": generated, "metrics": metrics}
        members = Extraction(self._show_progress, self.dataset).apply(members)
        members = add_rank_members(members, get_rank_members())
        job = self._submit(members)
        job._evidence = EvidenceSource.from_members(members, copy_generated=True)
        return job

    def job(self, id: str) -> Job:
        """Returns the job with that id, whichever process submitted it."""
        return Job(self._transport, id, self._show_progress)

    def run(
        self,
        name: str,
        real: Any = None,
        metrics: Metrics | None = None,
        *,
        tags: Mapping[str, Any] | None = None,
        trackers: Any = None,
        **members: Any,
    ) -> Run:
        """Starts or resumes a run. Its arrays are stored once, and all its arguments are sent with every step.

        `trackers` receive each step's scores when they finish: a TensorBoard SummaryWriter, an MLflow or W&B run, a
        Lightning logger, a function of (step, scores), or a list of these.
        """
        trackers = adapt_trackers(trackers)
        extraction = Extraction(self._show_progress, self.dataset)
        members = extraction.apply(members | {"real": real, "metrics": metrics, "tags": tags})
        row_size = find_row_size(members)
        datasets = {
            key: self._store_files(encode_input(key, value, row_size), None)
            for key, value in members.items()
            if is_file_member(key, value)
        }
        reference = members["real"] if members.get("evidence") else None
        members |= {key: dataset.name for key, dataset in datasets.items()}
        return Run(self, name, members, row_size or find_row_size(datasets), extraction, reference, trackers)

    def store(self, samples: Any, name: str | None = None) -> Dataset:
        """Stores a set. Without a name it is named by its content, and not sent if the server has it."""
        return self._store_files(encode_input(STORED_INPUT, samples), name)

    def dataset(self, name: str) -> Dataset:
        """Returns the stored set with that name or id."""
        return Dataset._from_reply(self._transport.call("GET", build_path("datasets", name)))

    def delete_dataset(self, name: str) -> None:
        """Deletes a name, and its values if they have no other."""
        self._transport.call("DELETE", build_path("datasets", name))

    def runs(self) -> list[dict[str, Any]]:
        """Returns every run with its tags and latest point, the most recently changed first."""
        return list(self._transport.paginate("runs"))

    @overload
    def compare(
        self,
        real: Any,
        generated: Any,
        other_generated: Any,
        metrics: Metrics | None = None,
        *,
        paired: bool = False,
        **members: Any,
    ) -> Comparison: ...

    @overload
    def compare(
        self, field: str, runs: Sequence[str] = (), *, group_by: str | None = None, ideal: str | float | None = None
    ) -> Any: ...

    def compare(self, *arguments: Any, **keywords: Any) -> Any:
        """Compares two models' samples, or one field across runs.

        With `real`, `generated` and `other_generated`, it tests which model scores better, as genscore.compare does.
        With `field`, it returns that field across runs, with its mean and standard deviation for each value of the
        tag `group_by`, and whether those groups differ.
        """
        compares_models = len(arguments) > 2 or "other_generated" in keywords
        return (self._compare_models if compares_models else self._compare_runs)(*arguments, **keywords)

    def estimators(self) -> dict[str, dict[str, Any]]:
        """Returns each metric's inputs, options and fields, by its name."""
        reply = self._transport.call("GET", build_path("estimators"))
        return {metric["name"]: metric for metric in reply["estimators"]}

    def _compare_models(
        self, real: Any, generated: Any, other_generated: Any, metrics: Metrics | None = None, **members: Any
    ) -> Comparison:
        members |= {"real": real, "generated": generated, "other_generated": other_generated, "metrics": metrics}
        members = Extraction(self._show_progress, self.dataset).apply(members)
        form = build_form(members)
        if not self._show_progress or _is_small_request(form, members):
            return Comparison._from_reply(self._post_form("compare", form, timeout=None))
        return self._run_job(form, Job.comparison)

    def _compare_runs(
        self, field: str, runs: Sequence[str] = (), *, group_by: str | None = None, ideal: str | float | None = None
    ) -> Any:
        query = {"field": field, "run": runs, "group_by": group_by, "ideal": ideal}
        query = {name: value for name, value in query.items() if value is not None}
        return decode_infinities(self._transport.call("GET", build_path("compare"), query))

    def _run_job(self, form: Form, wait: Callable[[Job], _Reply]) -> _Reply:
        # Only a job reports its progress.
        job = self.job(self._post_form("jobs", form)["id"])
        try:
            return wait(job)
        except KeyboardInterrupt:
            job.cancel()
            raise

    def _submit(self, members: Mapping[str, Any], row_size: int | None = None) -> Job:
        return self.job(self._post_form("jobs", build_form(members, row_size))["id"])

    def _post_form(self, route: str, form: Form, **call_options: Any) -> Any:
        return self._transport.call("POST", build_path(route), form.query, form.body, form.content_type, **call_options)

    def _store_files(self, files: Sequence[File], name: str | None) -> Dataset:
        if name is None:
            name = "reference-" + hash_files(files)[:24]
            try:
                return self.dataset(name)
            except ServerError as error:
                if error.status != 404:
                    raise
        path = build_path("datasets", name)
        if len(files) == 1:
            return Dataset._from_reply(self._transport.call("PUT", path, files[0].params, files[0]))
        form = Form({"file": files})
        return Dataset._from_reply(self._transport.call("PUT", path, files[0].params, form.body, form.content_type))


def _is_small_request(form: Form, members: Mapping[str, Any]) -> bool:
    if any(isinstance(members[name], str) for name in ("real", "generated")):
        return False
    row_counts = [file.row_count for file in form.files]
    row_counts += [value.rows for value in members.values() if isinstance(value, Dataset)]
    return all(count is not None and count < _MIN_PROGRESS_ROWS for count in row_counts)
