"""A step whose samples are uploaded in parts, as they are generated."""

import uuid
import warnings
import weakref
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import convert_to_numbers, unify_dtypes
from ._batches import check_row_shapes
from ._errors import RunWarning
from ._extraction.features import Features
from ._extraction.source import STREAM_RANGE
from ._job import Job
from ._labels import convert_labels, is_label_input
from ._tables import is_table

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._run import Run

_PART_BYTES = 16 << 20
# The server's limit on a step's shards. Each rank uses an equal range of the indices.
_MAX_SHARD_COUNT = 4096

# How often this process has opened each (launch_id, run, step). All ranks count alike, without communication.
_pass_counts: Counter[tuple[str, str, int]] = Counter()


class StepWriter:
    """Uploads one step's samples batch by batch. Create one with Run.open_step.

    As a context manager it closes the step at the end of the block, unless the block raises an exception.
    """

    def __init__(self, run: "Run", step: int, members: Mapping[str, Any]) -> None:
        for name in "generated", "shard", "shard_count":
            if name in members:
                raise TypeError(f"{name}: does not apply to open_step; pass the batches to update, or call log")
        self._run, self._step = run, step
        self._extraction = replace(run._extraction, progress=False)
        self._members = self._extraction.apply(members)
        if self._extraction.extractor is not None:
            self._extraction.value_range = self._extraction.value_range or STREAM_RANGE
        self._evidence = run._create_evidence_source(self._members)
        self._batches: dict[str, list[Any]] = {}
        self._buffered_bytes = self._row_count = self._sent_row_count = self._sent_part_count = 0
        self._job: Job | None = None

        rank_members = run._refresh_rank_members()
        self._world_size = rank_members.get("world_size", 1)
        self._shards_per_rank = _MAX_SHARD_COUNT // self._world_size
        self._first_shard = rank_members.get("shard", 0) * self._shards_per_rank
        # The server joins shards within one launch_id, so each pass over a step has its own.
        self._launch_id = uuid.uuid4().hex
        if launch_id := rank_members.get("launch_id"):
            _pass_counts[launch_id, run.name, step] += 1
            self._launch_id = f"{launch_id}/{_pass_counts[launch_id, run.name, step]}"
        message = f"step {step} of run {run.name!r} was not closed, so it is not scored; call close()"
        self._unclosed_warning = weakref.finalize(self, warnings.warn, message, RunWarning)

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        if exception_type is None:
            self.close()
        self._unclosed_warning.detach()

    def update(self, generated: Any, **row_inputs: Any) -> None:
        """Adds a batch, whose first axis is its rows. Keywords are other inputs by row, such as generated_labels.

        The arrays may be reused when it returns. If it raises, the batch is not added and the earlier ones are kept.
        """
        if self._job is not None:
            raise ValueError(f"step {self._step} is closed; call open_step for another one")
        if self._buffered_bytes >= _PART_BYTES and self._sent_part_count < self._shards_per_rank - 1:
            self._send_part()
        batch = self._convert_batch({"generated": generated, **row_inputs})
        if self._evidence and isinstance(batch.get("generated"), Features):
            self._evidence.append_generated(batch["generated"])
        for name, rows in batch.items():
            self._batches.setdefault(name, []).append(rows)
            self._buffered_bytes += _estimate_bytes(rows)
        self._row_count += len(next(iter(batch.values())))

    def close(self, logged: Mapping[str, Any] | None = None) -> Job:
        """Uploads the remaining rows, and returns before the step is scored. `logged` is as in Run.log."""
        if self._job is None:
            if not self._batches:
                raise ValueError(f"step {self._step} has no samples; call update before close")
            members, expected_shards = self._build_members() | {"shard": None}, None
            if self._sent_part_count or self._world_size > 1:
                # A rank's last part has the last index of its range, which tells the others that it is complete.
                members |= self._assign_shard(self._shards_per_rank - 1)
                expected_shards = frozenset(self._shards_per_rank * (rank + 1) - 1 for rank in range(self._world_size))
            members = self._run._build_request(self._step, logged or self._members.get("logged"), members)
            self._job = self._run._submit_step(members, self._evidence, expected_shards)
            self._unclosed_warning.detach()
            self._batches, self._evidence = {}, None
        return self._job

    def _convert_batch(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Returns copies of the inputs' rows, with features in place of images and texts."""
        metrics = self._members.get("metrics") or self._run._members.get("metrics")
        extracted = self._extraction.apply(inputs | {"metrics": metrics})
        batch = {
            name: _copy_rows(name, rows) for name, rows in extracted.items() if name != "metrics" and rows is not None
        }
        row_counts = {name: len(rows) for name, rows in batch.items()}
        if len(set(row_counts.values())) != 1 or 0 in row_counts.values():
            raise ValueError(f"update: has the row counts {row_counts}; they must be equal, and at least 1")
        if self._batches and batch.keys() != self._batches.keys():
            raise ValueError(f"update: has the inputs {list(batch)}, but earlier batches had {list(self._batches)}")
        for name, earlier in self._batches.items():
            check_row_shapes(name, [earlier[0].shape, batch[name].shape])
        return batch

    def _send_part(self) -> None:
        members = self._build_members() | self._assign_shard(self._sent_part_count) | {"has_more": True}
        self._run._send_part(self._run._build_request(self._step, None, members))
        self._batches, self._buffered_bytes = {}, 0
        self._sent_row_count, self._sent_part_count = self._row_count, self._sent_part_count + 1

    def _assign_shard(self, offset: int) -> dict[str, Any]:
        if self._evidence:
            self._evidence.add_shard(self._first_shard + offset, self._sent_row_count)
        return {"shard": self._first_shard + offset, "sequence": self._sent_part_count, "launch_id": self._launch_id}

    def _build_members(self) -> dict[str, Any]:
        return self._members | {name: _join_batches(name, batches) for name, batches in self._batches.items()}


def _copy_rows(name: str, rows: Any) -> Any:
    if isinstance(rows, Features):
        return replace(rows, values=rows.values.copy())
    if is_label_input(name):
        return np.array(convert_labels(name, rows))
    if is_table(rows):
        # Polars and pyarrow tables have no copy method, and are immutable.
        return rows.copy() if hasattr(rows, "copy") else rows
    return np.array(convert_to_numbers(name, rows), ndmin=1)


def _estimate_bytes(rows: Any) -> int:
    array = rows.values if isinstance(rows, Features) else rows
    return array.nbytes if isinstance(array, np.ndarray) else 8 * rows.shape[0] * rows.shape[1]


def _join_batches(name: str, batches: list[Any]) -> Any:
    if isinstance(batches[0], Features) or is_table(batches[0]):
        return batches
    return np.concatenate(batches if is_label_input(name) else unify_dtypes(name, batches))
