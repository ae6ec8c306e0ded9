"""Verifies the attachments on a remote, in bundles and loose."""

from collections.abc import Mapping
from contextlib import suppress

from fieldkit.actions.project.attachment import MAX_FILE_BYTES
from fieldkit.actions.verify.findings import Findings
from fieldkit.common.reporter import Reporter
from fieldkit.common.text import counted, some
from fieldkit.sync import bundle
from fieldkit.sync.bundle import BadBundle
from fieldkit.sync.bundle_layout import BundleLayout
from fieldkit.sync.layout import RemoteLayout
from fieldkit.sync.remote import Unreadable, Vanished

_CURE = "Sync here from a laptop that has them, with --thorough."


def check(findings: Findings, layout: RemoteLayout, named: Mapping[str, str], report: Reporter) -> None:
    """`named` has the name of each attachment that a record lists. One intact copy of each is enough."""
    bundles, lacking = BundleLayout(layout.place), set(named)
    damaged: dict[str, set[str]] = {}  # by bundle
    unlisted = []  # bundles whose indexes are lost
    for entry in bundles.bundles():
        report(len(named) - len(lacking), len(named), "Checking attachments")
        try:
            with suppress(Vanished):
                for members in bundle.batches(bundles.index(entry)):
                    intact = bundles.read(entry, members).keys()
                    lacking -= intact
                    if bad := {member.sha256 for member in members} - intact:
                        damaged.setdefault(entry.name, set()).update(bad)
        except BadBundle as error:
            unlisted.append(f"{entry.name} {error}")
    for sha256 in sorted(lacking) if layout.has_loose_files else ():
        report(len(named) - len(lacking), len(named), "Checking attachments")
        try:
            if layout.read_file(sha256, MAX_FILE_BYTES) is not None:
                lacking.remove(sha256)
        except Unreadable:
            findings.problems.append(
                f"Attachment {sha256[:12]}, {named[sha256]}, has been damaged or altered."
            )
    for name, bad in damaged.items():
        if lost := sorted(f"{sha256[:12]} ({named[sha256]})" for sha256 in bad & lacking):
            which = f"{counted(len(lost), 'attachment')}: {some(lost, 3)}"
            findings.problems.append(f"{name} has been damaged or altered, in {which}. {_CURE}")
        else:
            findings.notes.append(f"{name} is damaged, but the place lacks nothing because of it.")
    for fault in unlisted:
        if lacking:
            findings.problems.append(f"{fault} It may have held attachments that are missing. {_CURE}")
        else:
            findings.notes.append(f"{fault} Every attachment is in another file.")
    findings.facts["attachments_missing"] = len(lacking)
    if lacking:
        findings.warnings.append(
            f"It lacks {counted(len(lacking), 'attachment')}, so it is not a whole backup. "
            "Sync here from a laptop that has them."
        )
    findings.checked.append(
        f"Attachments, each with its hash: {len(named) - len(lacking):,} of {len(named):,}."
    )
