"""Finds evidence that was voided or revoked, and lives on in another attempt.

A retest may keep the fibres, logs or pictures that it does not replace, and two racks share a trunk.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from fieldkit.rules.engine.end_faces import PASS, faces_in
from fieldkit.rules.engine.history import History
from fieldkit.rules.engine.other_racks import OtherRacks
from fieldkit.rules.model.attempt import Attempt
from fieldkit.rules.model.measurement import Measurement


def voided_evidence(history: History, other_racks: OtherRacks, attempt: Attempt) -> Iterator[str]:
    """Report each void or revocation of this attempt's evidence. After one, evidence may be given again."""
    dag, trust_store = history.dag, history.project_state.trust_store
    for other in history.attempts_at(attempt.step, attempt.item).attempts:
        saw = bool(attempt.seen & other.bit)
        adds_to_it = attempt.only_adds_evidence and other.passed and saw
        voided = other.void and other is not attempt and not attempt.seen & dag.bit[other.void.id]
        if voided and (adds_to_it or _shares(attempt, other.measurement, other.data)):
            yield "It keeps results from an attempt that was voided. Do it again in full."
        revoked = dag.mask(trust_store.revoking(other.record, dag)) if saw or other is attempt else 0
        unknown = revoked and (other is attempt or not attempt.seen & revoked)
        if unknown and (adds_to_it or _shares(attempt, other.measurement, other.data)):
            yield "It keeps results from a laptop that was revoked. Do it again in full."
    for there in other_racks.voided(attempt.step, attempt.item):
        if there.void not in attempt.elsewhere and _shares(attempt, there.measurement, there.record.data):
            how = "revoked" if there.data.get("revoked") else "voided"
            yield f"The same result was {how} at {there.rack}, its other end. Retest it."


def _shares(attempt: Attempt, measurement: Measurement | None, data: Mapping[str, Any]) -> bool:
    own = attempt.measurement
    return bool(
        (own and measurement and own.shares(measurement)) or _pictures(attempt.data) & _pictures(data)
    )


def _pictures(data: Mapping[str, Any]) -> set[tuple[str, str]]:
    return {(face.sha256, face.row) for face in faces_in(data) if face.verdict == PASS}
