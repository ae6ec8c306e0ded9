"""Verifies the customer's acceptance: its PDF alone, or those in an as-built pack."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from fieldkit.actions.verify.findings import Findings, among, trusted
from fieldkit.rules.engine.progress import RackProgress
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.witnessing import REASON, Acceptance, acceptances, attestations

if TYPE_CHECKING:
    from fieldkit.writers.pdf.pades import Opened

_DECLARED = "was only declared, on the crew's laptop. No key proves it."


def check(opened: "Opened", progress: RackProgress, findings: Findings) -> None:
    """Check an acceptance's PDF, whose signature and records are sound."""
    history = progress.history
    dag, project_state = history.dag, history.project_state
    last = (one for one in acceptances(progress) if dag.rank(one.record)[0] == len(dag.records) - 1)
    found = next((one for one in last if opened.reason == REASON + one.record.id), None)
    if found is None or opened.key != (found.key or found.record.key):
        findings.problems.append("The records do not end in an acceptance by the key that signed the PDF.")
        return
    revision = found.revision
    findings.subject = f"{found.title} by {found.who}{', PRACTICE' if project_state.practice else ''}"
    if not found.current:
        why = found.invalid or revision.lapsed
        findings.problems.append(f"Its own records do not support the acceptance. {why}")
        return
    signer = project_state.trust_store.supervisors[revision.signer].name
    findings.checked.append(f"It accepts the sign-off by {signer} whose PDF has the SHA-256 {found.sha256}.")
    _who(found, findings)
    if found.remark:
        findings.checked.append(f"Its remark: {found.remark}")
    findings.facts |= {
        "project": project_state.name,
        "practice": project_state.practice,
        "rack": revision.rack,
        "stage": revision.stage,
        "revision": revision.number,
        "code": ids.code(revision.id),
        "supervisor": fingerprint(revision.signer),
        "records": len(dag.records),
        "acceptance": _facts(found),
    }


def check_trust(findings: Findings, trust: Sequence[str]) -> None:
    """The supervisor's key proves whose project it is. Only the witness's own proves who accepted."""
    accepted = findings.facts["acceptance"]
    assert isinstance(accepted, dict)
    prints = {"supervisor": findings.facts["supervisor"], "witness": accepted["fingerprint"]}
    proved = [role for role, one in prints.items() if one and among(str(one), trust)]
    listed = " and ".join(f"the {role}'s is {one}" for role, one in prints.items() if one)
    findings.facts["trusted"] = bool(proved)
    findings.checked += (f"The {role} has a trusted key." for role in proved)
    if not trust:
        findings.notes.append(f"Identity is proved only with --trust: anyone can make a key. Here {listed}.")
    elif not proved:
        findings.problems.append(f"No key here is the trusted one: {listed}.")
    elif prints["witness"] and "witness" not in proved:
        findings.notes.append("Only a supervisor says whose the witness's key is. Add theirs to --trust.")


def check_in_pack(
    progress: RackProgress,
    folder: str,
    inside: Mapping[str, str],
    check_pdf: Callable[[str, Findings], object],
    findings: Findings,
) -> None:
    """Check one rack's acceptances. `inside` has its files' paths by hash, and `check_pdf` takes one."""
    for one in acceptances(progress):
        name = inside.get(one.document["sha256"]) if one.document else None
        if name is None:
            if one.current:
                findings.problems.append(f"{one.title} has no PDF.")
            continue
        own = Findings("")
        check_pdf(name, own)
        findings.problems += (f"{name}: {problem}" for problem in own.problems)
        proved = own.facts.get("acceptance")
        if own.ok and not (isinstance(proved, dict) and proved["record"] == one.record.id):
            findings.problems.append(f"{name} is not the PDF of {one.title}.")
        if not one.current and name.rpartition("/")[0] == folder:
            findings.problems.append(f"{name} is filed as current. {one.invalid or one.revision.lapsed}")


def report(progress: RackProgress, findings: Findings, trust: Sequence[str]) -> None:
    """Add one rack's acceptances and witnessed holds to a pack's findings."""
    history = progress.history
    for one in acceptances(progress):
        listed = findings.facts.setdefault("acceptances", [])
        assert isinstance(listed, list)
        listed.append({"rack": progress.name, "revision": one.revision.number, **_facts(one)})
        key = f" Key {fingerprint(one.key)}{', trusted' * trusted(one.key, trust)}." if one.key else ""
        (findings.checked if one.current else findings.warnings).append(one.told(history) + key)
    findings.checked += witnessed(progress)


def witnessed(progress: RackProgress) -> list[str]:
    return [
        f"A hold of {progress.name} ({one.attempt.verdict}) was witnessed by {one.told(progress.history)}."
        for one in attestations(progress)
        if not one.invalid
    ]


def _who(found: Acceptance, findings: Findings) -> None:
    if found.key:
        findings.checked.append(f"{found.who} signed with a witness's key, which a supervisor admitted.")
    else:
        findings.notes.append(f"The name {found.who} {_DECLARED}")


def _facts(one: Acceptance) -> dict[str, object]:
    return {
        "person": one.name,
        "company": one.company,
        "remark": one.remark,
        "sha256": one.sha256,
        "state": one.standing,
        "declared": one.key is None,
        "fingerprint": one.key and fingerprint(one.key),
        "time": one.record.time,
        "record": one.record.id,
    }
