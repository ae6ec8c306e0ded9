"""A microscope's verdicts on a trunk's two ends, as stored with an attempt and judged again from it.

They are kept beside the readings, since release 0.1 rejects a form's answer that it did not ask for.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.step import Step
from fieldkit.rules.model.verdict import Judgement

ENDS = ("A", "B")
BOTH = "AB"
PASS, FAIL, UNCLEAR = "pass", "fail", "unclear"


@dataclass(frozen=True)
class EndFace:
    """What one picture, report or table row says of a trunk's end."""

    end: str  # A, B, AB for both, or empty if it does not say
    verdict: str  # pass, fail, unclear, or empty if it gives none
    by: str  # where the verdict is from: name, report, table or person
    file: str
    sha256: str
    row: str = ""  # in a table: identifies the row in any later export
    serial: str = ""  # the microscope's
    cleaned: bool = False  # a fail that the technician says came before the pass

    def covers(self, end: str) -> bool:
        """Whether it bears on this end. A fail that names no end bears on both, and such a pass on none."""
        return end in self.end or (not self.end and self.verdict != PASS)

    def to_data(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name in ("end", "verdict")}


def takes_microscope(step: Step) -> bool:
    """Whether this is the step at which end faces are inspected."""
    return step.id == "inspect-clean" and step.is_form and step.each == "trunk"


def faces_in(data: Mapping[str, Any]) -> list[EndFace]:
    """The end faces in an attempt's data. Malformed ones, which pass nothing, are left out."""
    try:
        return _faces(data.get("scope", {}))
    except (TypeError, AttributeError):
        return []


def _faces(scope: Mapping[str, Any]) -> list[EndFace]:
    def text(face: Mapping[str, Any], name: str) -> str:
        return str(face.get(name, ""))

    names = ("end", "verdict", "by", "file", "sha256", "row", "serial")
    return [
        EndFace(**{name: text(face, name) for name in names}, cleaned=face.get("cleaned") is True)
        for face in scope.get("ends", ())
    ]


def deciding(faces: Iterable[EndFace], end: str) -> EndFace | None:
    """The worst verdict that stands at an end. Cleaning sets a fail aside only if a pass follows it."""
    here = [face for face in faces if face.verdict and face.covers(end)]
    failed = {face.sha256 for face in here if face.verdict != PASS and not face.row}
    if any(face.verdict == PASS and face.sha256 not in failed for face in here):
        here = [face for face in here if not face.cleaned]
    return min(here, key=lambda face: {FAIL: 0, PASS: 2}.get(face.verdict, 1), default=None)


def standing_fails(attempts: Sequence[Attempt]) -> dict[str, EndFace]:
    """A trunk's ends that the microscope failed and has not passed since, each with its last such result."""
    found = {}
    for end in ENDS:
        results = [(a, face) for a in attempts if not a.void and (face := deciding(faces_in(a.data), end))]
        passes = [attempt for attempt, face in results if face.verdict == PASS and attempt.counts]
        for attempt, face in results:
            if face.verdict == FAIL and not any(attempt.bit & later.seen for later in passes):
                found[end] = face
    return found


def fails_in_words(fails: Mapping[str, EndFace]) -> str:
    """Such as "End B failed under the microscope (T03_B.jpg)"."""
    ends = [end for end, face in fails.items() if face.end]
    which = "Both ends" if len(ends) > 1 else f"End {ends[0]}" if ends else "An end"
    files = ", ".join(dict.fromkeys(face.file for face in fails.values()))
    return f"{which} failed under the microscope ({files})"


def with_scope(judgement: Judgement, scope: Mapping[str, Any]) -> Judgement:
    """Add the microscope's verdicts to a form's judgement. Unless `ticked`, both ends need a pass."""
    if not scope:
        return judgement
    faces, fails, doubts, words = _faces(scope), list[str](), list[str](), []
    for end in ENDS:
        face = deciding(faces, end)
        words.append(f"end {end} {face.verdict.upper() if face else 'no verdict'}")
        if face is None:
            if scope.get("ticked") is not True:
                doubts.append(f"End {end} has no verdict. Add its result, or tick the trunk.")
            continue
        which = f"End {end}" if face.end else "An end"
        if face.verdict == FAIL:
            fails.append(f"{which} failed under the microscope ({face.file}).")
        elif face.verdict != PASS:
            doubts.append(f"{which} has no plain verdict in {face.file}. Inspect it again.")
        elif any(other.cleaned and other.covers(end) for other in faces):
            words[-1] += " after cleaning"
    own = Judgement.of(
        fails=dict.fromkeys(fails),
        doubts=() if fails else dict.fromkeys(doubts),
        facts={"summary": f"Microscope: {', '.join(words)}."},
    )
    verdict = judgement.verdict.worst((judgement.verdict, own.verdict))
    return Judgement(verdict, (*own.reasons, *judgement.reasons), own.facts)
