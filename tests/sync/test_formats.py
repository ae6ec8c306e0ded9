"""docs/reference/formats.md is enough to write a verifier from."""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.sync import membership, syncing
from fieldkit.actions.sync.run import header_of
from fieldkit.actions.work import corrections
from fieldkit.rules.records.kinds import Kind
from fieldkit.rules.records.record import Record
from fieldkit.rules.records.signing import SigningKey, fingerprint
from fieldkit.sync import pack
from tests.support import supervisor
from tests.sync import verifier
from tests.sync.laptops import ids, meet, packs_in

SPEC = (Path(__file__).parents[2] / "docs" / "reference" / "formats.md").read_text(encoding="utf-8")


def test_an_independent_verifier_accepts_a_place_and_an_invitation(project, other, rack, stick, tmp_path):
    corrections.note(other, rack, 'Стойка "7" \\ 😀', files=[Attachment("photo.jpg", b"a photo")])
    meet(stick, other, project)
    alone = "import sys; sys.modules['fieldkit'] = None; exec(open(sys.argv.pop(1)).read())"
    done = subprocess.run(
        [sys.executable, "-c", alone, verifier.__file__, stick], capture_output=True, check=True
    )
    founder = fingerprint(supervisor(project).public)
    assert json.loads(done.stdout) == {"records": sorted(ids(project)), "attachments": 1, "founder": founder}
    membership.invite(project, tmp_path / "crew.invite", supervisor=supervisor(project))
    assert verifier.verify(tmp_path / "crew.invite")["records"] == sorted(ids(project))


@pytest.mark.parametrize("fault", ["signature", "uninvited", "parent"])
def test_it_refuses_what_fieldkit_refuses(project, rack, stick, fault):
    syncing.sync(project, stick)
    record = Record.make(
        SigningKey() if fault == "uninvited" else project.key,
        project=project.id,
        rack=rack,
        kind="note",
        data={"text": "Fine"},
        person="Technician",
        time=project.clock.now(),
        parents=["0" * 64] if fault == "parent" else project.history(rack).dag.heads,
    )
    content = pack.encode(header_of(project), [record])
    if fault == "signature":
        content = gzip.compress(gzip.decompress(content).replace(b"Fine", b"Leak"))
    packs_in(stick)[0].with_name(f"{pack.digest(content)}.pack").write_bytes(content)
    with pytest.raises(verifier.Invalid, match=fault):
        verifier.verify(Path(stick))
    syncing.sync(project, stick)
    assert record.id not in ids(project)


def test_the_worked_example_holds_and_every_kind_is_specified():
    signature, body = re.search(r"^([0-9a-f]{100,}) (\{.*\})$", SPEC, re.MULTILINE).groups()
    assert f"`{Record.checked(body.encode(), bytes.fromhex(signature)).id}`" in SPEC
    assert [kind for kind in Kind.known if f"| `{kind}` |" not in SPEC] == []
