import json
import struct
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit.common.errors import BadInput
from fieldkit.instruments.simulators.sor_writer import SorHeader, encode, write_sor
from fieldkit.readers.sor import MAX_SOR_BYTES, read_sor
from fieldkit.rules.steps.fibre.connectors import LinkLayout
from fieldkit.rules.steps.fibre.loss import FibreLimits, judge_fibres
from fieldkit.rules.steps.fibre.shots import Shot
from fieldkit.rules.steps.fibre.trace import Checksum, TraceEvent

EVENTS = (TraceEvent(-15_300, -215, -46_671, "1F9999LS", 0), TraceEvent(91_400, 791, 0, "0A9999OT", 330))
GOOD = write_sor(losses_db=["0.3", "0.3"], tiny=True, seed=1, acquired_unix=0)
DIRTY = write_sor(losses_db=["0.3", "0.82"], tiny=True, seed=1, acquired_unix=0)


def passes(content):
    try:
        trace = read_sor(content, "x.sor")
    except BadInput as error:
        assert str(error).startswith("x.sor ")
        return False
    trace.curve(50, until_m=200)
    return judge_fibres(FibreLimits(750, LinkLayout(2, 30_000)), [Shot.of(trace)])[0].letter == "P"


def test_every_sample_reads_with_its_expected_values(samples):
    manifest = json.loads((samples / "sor/manifest.json").read_text("utf-8"))
    assert {entry["file"] for entry in manifest} == {path.name for path in samples.glob("sor/*.sor")}
    for entry in manifest:
        trace, expected = read_sor((samples / "sor" / entry["file"]).read_bytes()), entry["expected"]
        events = expected.pop("events") or []
        assert expected == {
            "nominal_wavelength_nm": trace.wavelength_nm,
            "acquired_unix": trace.acquired_unix,
            "point_count": trace.point_count,
            "pulse_width_ns": trace.pulse_ns,
            "group_index": float(trace.group_index),
            "user_offset_100ps": trace.offset_100ps,
            "end_to_end_loss_db": None if trace.total is None else trace.total / 1000,
        }, entry["file"]
        for event, stored in zip(trace.events or (), events, strict=True):
            assert stored == {
                "distance_m": pytest.approx(event.at_mm / 1000, abs=0.0011),
                "loss_db": event.loss / 1000,
                "reflectance_db": event.reflectance / 1000,
                "code": event.code,
            }, entry["file"]
        assert trace.checksum is not Checksum.BROKEN or "changed" in entry


@pytest.mark.parametrize("version", [100, 200])
def test_both_versions_read_back(version):
    header = SorHeader("Trunk é", "7", 1300, ("A01", "Spine"), 1_700_000_000, 10, 100_000)
    trace = read_sor(encode(header, EVENTS, version=version, tiny=True))
    assert (trace.version, trace.cable_id, trace.fibre_id, trace.wavelength_nm) == (
        version,
        "Trunk é",
        "7",
        1300,
    )
    assert (trace.locations, trace.pulse_ns, trace.checksum) == (("A01", "Spine"), 10, Checksum.VERIFIED)
    assert trace.offset_mm == pytest.approx(100_000, abs=11)
    assert [event.at_mm for event in trace.events] == pytest.approx([-15_300, 91_400], abs=11)
    assert [event[1:] for event in trace.events] == [event[1:] for event in EVENTS]
    assert [event.reflectance_db for event in trace.events] == [Decimal("-46.671"), None]


def test_text_that_is_not_utf8_and_spare_bytes_are_put_up_with():
    content = encode(SorHeader("caf?", supplier="Other", model=""), EVENTS, tiny=True)
    trace = read_sor(content.replace(b"caf?", b"caf\xe9") + bytes(40))
    assert (trace.cable_id, trace.checksum) == ("café", Checksum.UNVERIFIED)


def test_a_fingerprint_survives_saving_under_another_id():
    one, other = (read_sor(write_sor(fibre_id=n, seed=4)) for n in (1, 2))
    assert one.fingerprint == other.fingerprint != read_sor(write_sor(fibre_id=1, seed=5)).fingerprint


def test_the_curve_peaks_at_its_events():
    places, levels = read_sor(write_sor(seed=1)).curve(200, until_m=60)
    inside = [(level, place) for place, level in zip(places, levels, strict=True) if place > 10]
    assert max(inside)[1] == pytest.approx(30, abs=1.5)
    assert places[0] == pytest.approx(-100, abs=0.1) and places[-1] <= 60


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"trunk,fibre\n", "is not a SOR trace"),
        (GOOD + bytes(MAX_SOR_BYTES), "larger than the limit"),
        (GOOD.replace(struct.pack("<HH", 1, 5), struct.pack("<HH", 2, 5)), "2 pulse widths"),
    ],
    ids=["empty", "text", "large", "pulses"],
)
def test_what_cannot_be_read_says_why(content, cause):
    with pytest.raises(BadInput, match=cause):
        read_sor(content)


def test_a_trace_cut_off_anywhere_is_refused():
    assert passes(GOOD)
    for size in range(len(GOOD)):
        with pytest.raises(BadInput):
            read_sor(GOOD[:size])


@pytest.mark.parametrize("content", [GOOD, DIRTY], ids=["good", "dirty"])
def test_no_changed_byte_gives_a_pass(content):
    for at in range(len(content)):
        for flip in (1, 2, 0x80):
            assert not passes(content[:at] + bytes([content[at] ^ flip]) + content[at + 1 :]), at


@given(
    st.lists(st.tuples(st.integers(0, len(DIRTY) - 1), st.integers(0, 9), st.binary(max_size=9)), min_size=1)
)
def test_damage_never_crashes_or_passes(splices):
    content = DIRTY
    for at, removed, added in splices[:6]:
        content = content[:at] + added + content[at + removed :]
    assert not passes(content)


@given(st.data())
def test_samples_that_are_cut_off_or_damaged_never_crash_or_pass(samples, data):
    content = data.draw(st.sampled_from(sorted(samples.glob("sor/*.sor")))).read_bytes()
    with pytest.raises(BadInput):
        read_sor(content[: data.draw(st.integers(0, len(content) // 2))])
    at, noise = data.draw(st.integers(0, 1200)), data.draw(st.binary(min_size=1, max_size=8))
    assert not passes(content[:at] + noise + content[at + len(noise) :])
