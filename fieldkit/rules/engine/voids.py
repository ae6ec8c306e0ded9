"""Finds voided evidence that lives on in another attempt.

A retest may keep the fibres, logs or pictures that it does not replace, and two racks share a trunk.
"""

from collections.abc import Iterator

from fieldkit.rules.engine.end_faces import PASS, faces_in
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import OtherRacks
from fieldkit.rules.model.attempt import Attempt


def voided_evidence(history: History, other_racks: OtherRacks, attempt: Attempt) -> Iterator[str]:
    """Report each void of this attempt's evidence. One that it knew of is left out: it was given again."""
    own = attempt.measurement
    for other in history.attempts_at(attempt.step, attempt.item).attempts:
        if other.void and other is not attempt and not attempt.seen & history.dag.bit[other.void.id]:
            measured = own and other.measurement and own.shares(other.measurement)
            if measured or _passed_pictures(attempt) & _passed_pictures(other):
                yield "It keeps results from an attempt that was voided. Do it again in full."
    for there in other_racks.voided(attempt.step, attempt.item):
        if (
            own
            and there.measurement
            and there.void not in attempt.elsewhere
            and own.shares(there.measurement)
        ):
            yield f"The same result was voided at {there.rack}, its other end. Retest it."


def _passed_pictures(attempt: Attempt) -> set[tuple[str, str]]:
    return {(face.sha256, face.row) for face in faces_in(attempt.data) if face.verdict == PASS}
