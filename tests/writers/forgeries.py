"""Good and altered documents, each with the words that the verifier's page must say about it."""

import gzip
import json
import shutil
import unicodedata
import zipfile
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from unittest import mock

from fieldkit.actions.outputs import acceptance, signoff
from fieldkit.actions.outputs.export import export
from fieldkit.actions.sync import membership, witnesses
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.workstation import Workstation
from fieldkit.rules.records import ids
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey
from fieldkit.rules.signoff.witnessing import REASON
from fieldkit.writers.asbuilt import manifest
from fieldkit.writers.asbuilt import records as ancestry
from fieldkit.writers.pdf import pades
from tests.actions.work.evidence.test_no_trust import first_rules
from tests.support import add_rack, advance, carry, do, level_entry, new_project, second_laptop
from tests.writers.racks import ODD
from tests.writers.test_proof import (
    KEY,
    WholeManifest,
    appended,
    in_records,
    resigned,
    unsigned,
    without_the_leak,
)
from tests.writers.zips import STRAYS, files_of, zipped

FROZEN = Path(__file__).parent.parent / "frozen" / "0.1"


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


class Forger:
    """Adds records before a sign-off's signature, and signs it again, with whatever keys it is given."""

    def __init__(self, pdf, laptop):
        self.pdf, self.laptop = pdf, laptop
        *self.records, self.signature = ancestry.decode(pades.open_signed(pdf).files[ancestry.NAME])

    def add(self, kind, data, *, wide=False, key=None, endorser=None):
        known = [record for record in self.records if not (wide and record.rack)]
        parents = {one.id for one in known} - {parent for one in known for parent in one.parents}
        like = self.signature
        about = {"project": like.project, "rack": None if wide else like.rack, "time": like.when}
        about |= {"kind": kind, "data": data, "person": "Technician", "parents": parents}
        self.records.append(Record.make(key or self.laptop, endorser=endorser, **about))
        return self

    def rewrite(self, change):
        """Change the last record's bytes. The laptop signs them, and nobody endorses them again."""
        self.records[-1] = Record.signed(self.laptop, change(self.records[-1].body))
        return self

    def signed(self, signer=KEY, change=lambda body: body):
        last = self.add("attempt", self.signature.data, endorser=signer).rewrite(change).records[-1]
        files = {ancestry.NAME: ancestry.encode(self.records)}
        return pades.sign(unsigned(self.pdf), signer, "Supervisor", ids.code(ids.signoff_id(last.id)), files)


def signoffs(pdfs, laptop):
    """Each is a PDF, whether it is sound, and the words."""
    pdf, old, other = pdfs[ODD], (FROZEN / "signoff.pdf").read_bytes(), SigningKey()
    clean = pades.open_signed(pdfs["A01"]).files[ancestry.NAME]

    def forger():
        return Forger(pdfs["A01"], laptop)

    def with_deputy(sponsor=KEY):
        return forger().add(
            "supervisor", {"name": "Deputy", "key": other.public}, wide=True, endorser=sponsor
        )

    def revoking(made, key, keep=(), by=KEY):
        return made.add("revoke", {"key": key.public, "keep": list(keep)}, wide=True, endorser=by)

    yield pdf, True, f"Sign-off of {ODD}: moved, revision 1"
    yield old, True, "Sign-off of A03: accepted, revision 1"
    yield flipped(old, 60_000), False, "changed after it was signed"
    yield flipped(pdf, 2000), False, "changed after it was signed"
    yield appended(pdf), False, "added to the PDF after"
    yield old + b"\n", False, "added to the PDF after"
    yield unsigned(pdf), False, "no signature"
    yield pdf[: len(pdf) // 2], False, "damaged"
    yield resigned(pdf, lambda records: None), False, "one attachment"
    yield resigned(pdf, lambda records: records[:-9]), False, "cut off"
    yield resigned(pdf, lambda records: records + gzip.compress(b"")), False, "cut off"
    yield resigned(pdf, lambda records: clean), False, "another sign-off"
    yield resigned(pdf, key=other), False, "by the key that signed the PDF"
    yield in_records(lambda text: text.replace(b'"0.820"', b'"0.720"'))(pdf), False, "bad signature"
    yield in_records(without_the_leak)(pdf), False, "is missing"

    # JavaScript rounds the number, and by itself would sort these keys in another order.
    odd = {"text": '\x00\x7f"\\\u2028', "10": 2**64 + 1, "9": -1, "\uffff": [], "😀": {}, "__proto__": None}
    yield forger().add("note", odd, endorser=KEY).signed(), True, "Sign-off of A01"
    spaced = forger().add("note", {"text": ""}).rewrite(lambda body: body.replace(b":", b": ", 1))
    yield spaced.signed(), False, "malformed"
    twice = forger().add("note", {"text": ""}).rewrite(lambda b: b.replace(b'"text"', b'"text":"x","text"'))
    yield twice.signed(), False, "malformed"
    yield forger().signed(change=lambda body: body.replace(b"Technician", b"Another")), False, "is forged"
    yield forger().add("hologram", {}).signed(), False, "newer release"
    stranger = forger()
    stranger.laptop = other
    yield stranger.signed(), False, "no supervisor invited"
    yield forger().add("note", {"text": ""}, key=other).signed(), False, "no supervisor invited"
    yield with_deputy().signed(other), True, "Deputy signed for"
    yield with_deputy(sponsor=other).signed(other), False, "never a supervisor's"
    yield revoking(with_deputy(), other).signed(other), False, "was revoked"
    founder_out = with_deputy()
    yield revoking(founder_out, KEY, [founder_out.records[-1].id], other).signed(), False, "was revoked"
    second = forger().add("join", {}, wide=True, key=other, endorser=KEY)
    work, joined, second.laptop = second.records[-2].id, second.records[-1].id, other
    yield revoking(second, laptop, [work, joined]).signed(), True, "Sign-off of A01"
    del second.records[-2:]
    passes = [one.id for one in second.records if one.kind == "attempt"]
    yield revoking(second, laptop, [passes[3], joined]).signed(), False, "key that was revoked"
    yield forger().add("void", {"attempt": passes[-1], "reason": "Wrong rack"}).signed(), False, "was voided"
    lost = revoking(forger().add("join", {}, wide=True, key=other, endorser=KEY), other)
    yield (
        lost.add("void", {"attempt": passes[-1], "reason": "Wrong"}, key=other).signed(),
        False,
        "was voided",
    )


def of_two_crews(folder):
    """As `signoffs`. Both crews passed the level, and only one had seen it fail."""
    with new_project(folder / "first", practice=True) as first:
        advance(first, rack := add_rack(first), "level")
        with second_laptop(first, folder / "second") as second:
            attempts.record(second, rack, "level", level_entry("2.01"))
            for laptop in (first, second):
                do(laptop, rack, "level")
            carry(second, first)
        advance(first, rack, "sign-moved")
        signoff.sign(first, [rack], KEY)
        yield signoff.make_report(first, rack).content, True, "Sign-off of A01: moved"


def by_the_first_rules(folder):
    """As `signoffs`. A revoked laptop had voided the level, which those rules ignore."""
    with first_rules(), new_project(folder / "earlier", practice=True) as first:
        advance(first, rack := add_rack(first), "anchor")
        with second_laptop(first, folder / "lost") as lost:
            carry(lost, first)
            corrections.void(lost, rack, lost.progress(rack)["level"].attempts[0].id, "Wrong rack")
            membership.revoke(first, lost.key.public, "Lost", supervisor=KEY)
            carry(lost, first)
        advance(first, rack, "sign-moved")
        signoff.sign(first, [rack], KEY)
        pdf = signoff.make_report(first, rack).content
    yield pdf, True, "Sign-off of A01: moved"


def acceptances(project):
    """As `signoffs`. It leaves A01 accepted, and its hold witnessed."""
    rack, key = project.rack("A01"), SigningKey()
    who = {"name": "Site manager", "company": "Example Cloud"}
    project.append(None, "setting", {"name": "witness", "value": key.public, "witness": who}, endorser=KEY)
    witness = witnesses.owner_of(project, key)
    acceptance.attest(project, acceptance.to_attest(project.progress(rack)), witness)

    def accepted(by):
        (done,) = acceptance.countersign(project, [acceptance.to_accept(project, rack)], by, "<b>Dent</b>")
        return acceptance.stored_pdf(project, done.acceptance)

    def forged(endorser=key, before=lambda made: made, **said):
        made = before(Forger(pdf, project.key))
        data = made.signature.data
        note = made.add("note", data | {"acceptance": data["acceptance"] | said}, endorser=endorser).records[
            -1
        ]
        files = {ancestry.NAME: ancestry.encode(made.records)}
        return pades.sign(unsigned(pdf), endorser, "Witness", REASON + note.id, files)

    def revoked(made):
        return made.add("revoke", {"key": key.public, "keep": []}, wide=True, endorser=KEY)

    yield (pdf := accepted(witness)), True, "was witnessed by Site manager of Example Cloud (signed"
    yield accepted(witnesses.declared("Auditor", "Example Cloud")), True, "Said to be accepted byAuditor"
    yield flipped(pdf, 2000), False, "changed after it was signed"
    yield resigned(pdf, key=project.key), False, "an acceptance by the key that signed the PDF"
    yield forged(), True, "Its remark: <b>Dent</b>"
    yield forged(name="Director"), False, "Its key is another's"
    yield forged(sha256="0" * 64), False, "names another file"
    yield forged(KEY), False, "never a witness's"
    yield forged(before=revoked), False, "was revoked"


def relisted(files, key, change):
    """A pack with files changed, or removed by None, and a manifest that is made to fit."""
    listed = WholeManifest.model_validate(json.loads(files[manifest.NAME]) | {"key": key.public})
    writer = manifest.Writer(text := BytesIO(), manifest.Head(**dict(listed)))
    for rack in listed.racks:
        own = {name: new for name, new in change.items() if name.startswith(f"{rack.folder}/")}
        rack.files = {name: old for name, old in rack.files.items() if name not in own}
        rack.files |= {name: sha256(new).hexdigest() for name, new in own.items() if new}
        writer.add(rack)
    signature = writer.sign(listed.summaries, key)
    return files | change | {manifest.SIGNATURE: signature, manifest.NAME: text.getvalue()}


def refiled(files, key, ending):
    """A pack in which a superseded PDF is filed as current."""
    name = next(name for name in files if "/superseded/" in name and name.endswith(ending))
    return relisted(files, key, {name: None, name.replace("superseded/", ""): files[name]})


def packs(exported, project, home):
    """As `signoffs`, for zipped packs. It records a leak in the project."""
    files, laptop = files_of(exported), project.key
    trace, pdf = (
        next(n for n in files if n.startswith("racks/A01/") and n.endswith(e)) for e in (".sor", ".pdf")
    )

    def as_zip(files, *method, **options):
        return zipped(BytesIO(), files, *method, **options).getvalue()

    yield as_zip(files, zipfile.ZIP_STORED), True, "2 of 2"
    from_a_mac = {unicodedata.normalize("NFD", f"Hall B/{name}"): files[name] for name in files}
    from_a_mac |= {f"Hall B/{name}": b"left behind" for name in STRAYS} | {"__MACOSX/._Hall B": b"fork"}
    yield as_zip(from_a_mac, utf8_flag=False), True, "~$readings.xlsx"
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 100):
        large = as_zip({f"pack/{name}".replace("/", "\\"): files[name] for name in files})
    yield large, True, ODD
    yield large[:-30], False, "not a whole zip"
    yield flipped(large, large.index(b"PK\1\2") + 16), False, "damaged in the zip"
    yield as_zip(files | {trace: b"a better trace"}), False, "changed or swapped"
    yield as_zip(files | {trace: None}), False, "is missing"
    yield as_zip(files | {"<img src=x>.pdf": b"x"}), False, "<img src=x>.pdf is not in the manifest"
    yield as_zip(from_a_mac | {"A01.pdf": b"x"}), False, "outside the pack"
    yield as_zip(files | {manifest.SIGNATURE: None}), False, "manifest.sig is missing"
    yield as_zip(files | {manifest.NAME: files[manifest.NAME] + b" "}), False, "changed after it was signed"
    yield as_zip(relisted(files, SigningKey(), {})), False, "not signed by a laptop of its project"
    yield as_zip(relisted(files, laptop, {trace: b"better"})), False, "not the one that its record names"
    yield as_zip(relisted(files, laptop, {pdf: appended(files[pdf])})), False, "not the one that its record"

    export(project, [rack := project.rack("A01")], home / "accepted")
    yield (
        as_zip(files_of(home / "accepted")),
        True,
        "Site manager of Example Cloud (signed with their own key)",
    )
    project.append(None, "recall", {"what": "lot:ANOTHER", "reason": "Swollen seals"}, endorser=KEY)
    export(project, [rack], home / "recalled")
    yield as_zip(files_of(home / "recalled")), True, "Recorded since it was signed: a recall"
    attempts.fail(project, rack, "pressure-hold", "A drip at the manifold.")
    export(project, [rack], home / "leaked")
    yield as_zip(leaked := files_of(home / "leaked")), True, "Not signed off"
    yield as_zip(refiled(leaked, laptop, "r1.pdf")), False, "is filed as current"
    yield as_zip(refiled(leaked, laptop, "acceptance.pdf")), False, "is filed as current"

    shutil.unpack_archive(FROZEN / "project.zip", home / "old")
    with Workstation(home / "old") as old:
        export(old, [], home / "old-pack")
    yield as_zip(files_of(home / "old-pack")), True, "accepted, revision 1"
