from collections.abc import Iterator
from typing import Any

from fieldkit.actions.approvals import asking
from fieldkit.actions.outputs import signoff
from fieldkit.actions.outputs.signoff import Review
from fieldkit.cli import access, console, request_output
from fieldkit.common.errors import BadInput, Refused, Requested
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.cable_checks import in_brief
from fieldkit.rules.signoff.exceptions import SignoffException
from fieldkit.rules.signoff.findings import CORRECTED, STANDING


def command(
    *racks: str, wave: str | None = None, stage: str = "moved", review: bool = False, clean: bool = False
) -> int:
    """Show a rack's exceptions, then sign it off as its supervisor. The signed PDF is stored with it.

    Parameters
    ----------
    racks
        Names or labels. One passphrase signs them all.
    wave
        Sign this wave's racks that wait for this signature, and name the others.
    stage
        moved or accepted.
    review
        Only look. With no rack, at all that wait for this signature.
    clean
        Sign every rack that waits for this signature and has no exception or corrected fail.
    """
    if clean and racks:
        raise BadInput("--clean finds the racks by itself. Name racks, or use --clean.")
    if not (racks or clean or review or wave is not None):
        raise BadInput("Name the racks to sign, or use --wave or --clean. --review lists those that wait.")
    with access.opened() as project:
        with console.counting("Reviewing") as report:
            reviews = [
                signoff.review(project, rack, stage) for rack in dict.fromkeys(map(project.rack, racks))
            ]
            unready: dict[str, str] = {}
            if wave is not None:
                ready, unready = signoff.of_wave(project, wave, stage.strip().lower(), report)
                reviews = list({one.rack: one for one in (*reviews, *ready)}.values())
            elif not reviews:
                reviews = signoff.waiting(project, stage.strip().lower(), report)
            not_signed = [f"Not signed now: {name}. {why}" for name, why in unready.items()]
            others = {} if wave is None else {"left": [{"name": k, "why": v} for k, v in unready.items()]}
            left = [one.name for one in reviews if clean and not one.clean]
            reviews = [one for one in reviews if one.clean or not clean]
            if review:
                reviews = [signoff.thorough(project, one) for one in reviews]
                lines = [line for one in reviews for line in _lines(one)] or [
                    "No rack waits for this signature."
                ]
                console.emit({"racks": list(map(_json, reviews)), **others}, *lines, *not_signed)
                return Refused.exit_status if any(one.blocks for one in reviews) else 0
            if not console.options.request:
                signoff.check(project, reviews, report)
        for line in not_signed:
            console.tell(line)
        if left:
            console.tell(
                f"These have exceptions or corrections to read, so sign each by name: {', '.join(left)}."
            )
        if not reviews:
            raise Refused(
                f"No {'clean ' * clean}rack {'of this wave ' * bool(wave)}waits for this signature. "
                "`fieldkit status` shows what is left to do."
            )
        for one in reviews:
            console.tell("\n".join(_lines(one)))
        if console.options.request:
            with project.writing():
                requests = [asking.ask_signature(project, one.rack, one.stage) for one in reviews]
            request_output.print_requests(project, requests)
            raise Requested
        key = access.supervised(project, lambda key: project.require(key, "sign off a rack"))
        results = []
        for one in reviews:
            signed = signoff.sign_reviewed(project, one, key)
            code, number = ids.code(signed.revision.id), signed.revision.number
            results.append(_json(one) | {"revision": number, "code": code, "warnings": signed.warnings})
            for warning in signed.warnings:
                console.tell(warning)
            # Said at once, since a later rack may still be refused.
            if not console.options.json:
                console.emit(None, f"Signed {one.name} as {one.stage}: revision {number}, {code}.")
        console.emit(
            {"racks": results, "fingerprint": fingerprint(key.public), **others},
            f"Your key's fingerprint is {fingerprint(key.public)}.",
            "Save a PDF with `fieldkit report RACK --out FILE`.",
        )
        return 0


def _json(review: Review) -> dict[str, Any]:
    return {
        "name": review.name,
        "stage": review.stage,
        "blocks": review.blocks,
        "worst": {one.name: one.value for one in review.worst},
        "cables": [one.to_data() for one in review.cables],
        "exceptions": [_entry(one) | {"corrected": one.corrected} for one in review.exceptions],
        "corrected": [_entry(one) | {"remedy": one.remedy} for one in review.findings.corrected],
    }


def _entry(one: SignoffException) -> dict[str, object]:
    return {"sort": one.sort, "step": one.step, "item": one.item, "text": one.text}


def _lines(review: Review) -> Iterator[str]:
    yield f"{review.name}, {review.stage}: {review.findings}"
    yield from (f"  {one}" for one in (review.out_of_scope, *review.worst) if one)
    if cables := in_brief(review.cables):
        yield f"  {cables}"
    yield from (f"  {line}" for line in review.extras)
    found = review.findings
    for title, group in ((STANDING, found.standing), (CORRECTED, found.corrected)):
        if group:
            yield f"  {title}:"
            yield from console.table(
                (f"    {one.word.upper()}", one.step, one.item, f"{one.text} {one.remedy}".strip())
                for one in group
            )
    if review.earlier and review.earlier.lapsed:
        yield f"  Revision {review.earlier.number} is superseded. {review.earlier.lapsed}"
    yield from (f"  Cannot be signed. {block}" for block in review.blocks)
