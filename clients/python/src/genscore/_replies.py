"""The server's replies, as Python values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._html import HTMLView

Fields = dict[str, Any]


def decode_infinities(value: Any) -> Any:
    """Converts the strings that represent infinities in JSON to floats."""
    if isinstance(value, dict):
        return {name: decode_infinities(member) for name, member in value.items()}
    if isinstance(value, list):
        return [decode_infinities(item) for item in value]
    return float(value) if value in ("Infinity", "-Infinity") else value


@dataclass(frozen=True)
class Dataset:
    """A stored set. As an input it refers to these values by id, even if its name has been reassigned."""

    id: str
    name: str
    rows: int
    dims: int
    feature_space: str | None = None

    @classmethod
    def _from_reply(cls, reply: Mapping[str, Any]) -> "Dataset":
        return cls(reply["id"], reply["name"], reply["rows"], reply["dims"], reply.get("feature_space"))


@dataclass(frozen=True)
class Note:
    """A warning or a diagnosis. Codes are stable; messages are not."""

    code: str
    message: str
    classes: tuple[str, ...] = ()
    """The worst classes, for condition_ignored."""


def parse_notes(reply: Mapping[str, Any], name: str) -> list[Note]:
    return [Note(note["code"], note["message"], tuple(note.get("classes", ()))) for note in reply.get(name) or []]


@dataclass(frozen=True)
class Result(HTMLView):
    """Scores, read as result["frechet"]["distance"] or result["frechet.distance"]."""

    id: str
    cached: bool
    metrics: dict[str, Fields]
    baseline: dict[str, Fields]
    matched: dict[str, Fields]
    """The model's scores at the baseline's sizes."""
    diagnosis: list[Note]
    warnings: list[Note]
    json: dict[str, Any] = field(repr=False)
    """The whole reply, as the server sent it."""

    @classmethod
    def _from_reply(cls, reply: dict[str, Any]) -> "Result":
        if "missing_shards" in reply:
            return cls._from_pending_shard(reply)
        scores = {name: decode_infinities(reply.get(name) or {}) for name in ("metrics", "baseline", "matched")}
        diagnosis, warnings = parse_notes(reply, "diagnosis"), parse_notes(reply, "warnings")
        return cls(id=reply["id"], cached=reply["cached"], diagnosis=diagnosis, warnings=warnings, json=reply, **scores)

    @classmethod
    def _from_pending_shard(cls, reply: dict[str, Any]) -> "Result":
        message = f"step {reply['step']} of run {reply['run']!r} is scored when all its shards have arrived"
        warnings = [Note("missing_shards", message), *parse_notes(reply, "warnings")]
        return cls(
            id="", cached=False, metrics={}, baseline={}, matched={}, diagnosis=[], warnings=warnings, json=reply
        )

    @property
    def feature_space(self) -> str | None:
        """The extractor, weights and preprocessing of all the samples, if they are known."""
        return self.json.get("feature_space")

    @property
    def citation(self) -> str | None:
        """What to report beside the scores; None without feature_space."""
        return self.json.get("citation")

    @property
    def verdict(self) -> str | None:
        """Is "pass", "fail" or "inconclusive"; None if the request had no baseline."""
        return self.json.get("verdict")

    @property
    def evidence(self) -> dict[str, list[dict[str, Any]]] | None:
        """Has the pairs of "copies", "outliers" and "uncovered"; None unless the request had evidence=True.

        A pair has distance, ratio, real and generated. The last two have row, and what is known of name, text,
        thumbnail and cells.
        """
        if "evidence" not in self.json:
            return None
        return {
            kind: [
                decode_infinities(pair)
                | {name: _describe_row(evidence, pair[name]) for name, evidence in self.json["evidence"].items()}
                for pair in pairs
            ]
            for kind, pairs in self.json["examples"].items()
        }

    def __getitem__(self, path: str) -> Any:
        return get_field(self.metrics, path)

    def __str__(self) -> str:
        lines = [f"verdict: {self.verdict}"] if self.verdict else []
        lines += map(format_note, self.diagnosis)
        for metric, fields in self.metrics.items():
            lines.append(f"{metric}: {_format_fields(fields)}")
            if metric not in self.baseline:
                continue
            matched = _format_fields(self.matched.get(metric, fields))
            if matched != _format_fields(fields):
                lines.append(f"   matched: {matched}")
            lines.append(f"  baseline: {_format_fields(self.baseline[metric])}")
        lines += map(format_note, self.warnings)
        return "\n".join([*lines, self.citation] if self.citation else lines)


def get_field(fields: Any, path: str) -> Any:
    """Follows a dotted path, in which a key such as the text label "St. Bernard" may itself have dots."""
    if path in fields:
        return fields[path]
    for key in sorted(fields, key=len, reverse=True):
        if isinstance(fields[key], dict) and path.startswith(f"{key}."):
            return get_field(fields[key], path[len(key) + 1 :])
    raise KeyError(path)


def _describe_row(evidence: Mapping[str, Any], row: int) -> dict[str, Any]:
    description = {"row": row, **evidence["rows"][str(row)]}
    if "cells" in description:
        description["cells"] = dict(zip(evidence["columns"], description["cells"]))
    return description


def _format_fields(fields: Fields) -> str:
    return ", ".join(f"{name} {value:.5g}" for name, value in fields.items() if type(value) in (int, float))


def format_note(note: Note) -> str:
    return f"[{note.code}] {note.message}"


@dataclass(frozen=True)
class Best:
    """The step of a run at which a field is nearest to its ideal."""

    step: int
    value: float
    point: dict[str, Any]
    warnings: list[Note]
    diagnosis: list[Note] = field(default_factory=list)
    verdict: str | None = None
    skipped_steps: list[int] = field(default_factory=list)
    """The steps that were not considered, because they were diagnosed with memorization."""
    tied_steps: list[int] | None = None
    """The other steps that are not significantly worse; None if the field has no standard error."""

    @classmethod
    def _from_reply(cls, reply: Mapping[str, Any]) -> "Best":
        return cls(
            step=reply["step"],
            value=decode_infinities(reply["value"]),
            point=decode_infinities(reply["point"]),
            warnings=parse_notes(reply, "warnings"),
            diagnosis=parse_notes(reply, "diagnosis"),
            verdict=reply.get("verdict"),
            skipped_steps=reply.get("skipped_steps") or [],
            tied_steps=reply.get("tied_steps"),
        )
