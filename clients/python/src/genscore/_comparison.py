"""The reply to a comparison of two models."""

from dataclasses import dataclass, field
from typing import Any

from ._replies import Fields, Note, decode_infinities, format_note, get_field, parse_notes


@dataclass(frozen=True)
class Comparison:
    """Differences of two models, read as comparison["frechet.distance"]["p_value"]."""

    better: str | None
    """Is "generated" or "other_generated" if that model wins a field and the other wins none."""
    summary: str
    differences: dict[str, dict[str, Fields]]
    """By metric and field: both scores, difference, stderr, p_value, adjusted_p_value and better."""
    metrics: dict[str, dict[str, Fields]]
    """Each model's scores."""
    diagnosis: dict[str, list[Note]]
    """The models that were disqualified for copying."""
    warnings: list[Note]
    json: dict[str, Any] = field(repr=False)
    """The whole reply, as the server sent it."""

    @classmethod
    def _from_reply(cls, reply: dict[str, Any]) -> "Comparison":
        return cls(
            better=reply["better"],
            summary=reply["summary"],
            differences=decode_infinities(reply["differences"]),
            metrics=decode_infinities(reply["metrics"]),
            diagnosis={model: parse_notes(reply["diagnosis"], model) for model in reply["diagnosis"]},
            warnings=parse_notes(reply, "warnings"),
            json=reply,
        )

    def __getitem__(self, path: str) -> Any:
        return get_field(self.differences, path)

    def __str__(self) -> str:
        lines = [self.summary]
        lines += [f"{model}: {format_note(note)}" for model, notes in self.diagnosis.items() for note in notes]
        for metric, fields in self.differences.items():
            lines += [f"{metric}.{name}: {_format_difference(difference)}" for name, difference in fields.items()]
        return "\n".join([*lines, *map(format_note, self.warnings)])


def _format_difference(difference: Fields) -> str:
    if difference["p_value"] is None:
        return "not tested"
    template = (
        "{generated:.5g} against {other_generated:.5g}, "
        "difference {difference:.3g} (stderr {stderr:.2g}, adjusted p {adjusted_p_value:.2g})"
    )
    return template.format_map(difference) + (f", {difference['better']} is better" if difference["better"] else "")
