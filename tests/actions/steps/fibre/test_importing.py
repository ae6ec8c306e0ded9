import zipfile
from dataclasses import replace
from decimal import Decimal

import pytest

from fieldkit.actions.instruments import register
from fieldkit.actions.plans import edits
from fieldkit.actions.steps.fibre.importing import NoneMatched, import_results, outstanding
from fieldkit.actions.steps.fibre.manual import record_continuity, record_losses
from fieldkit.actions.steps.fibre.practice import record_synthetic, synthetic_traces
from fieldkit.actions.steps.fibre.trunks import NeedsSerial, trace_of
from fieldkit.actions.work import attempts
from fieldkit.common.errors import BadInput, Refused
from fieldkit.instruments.simulators.sor_writer import write_sor
from fieldkit.readers.archives import ArchiveFile
from fieldkit.rules.steps.fibre import fibres_in, since_baseline
from tests.support import SERIAL, add_rack, advance, do, misjudged, state, supervisor


def sor(trunk, fibre, rack="A01", **options):
    """Known by its name alone."""
    return ArchiveFile(
        f"{rack}-T{trunk:02}_F{fibre:02}.sor", write_sor(**{"serial": SERIAL, "tiny": True} | options)
    )


def whole(trunks=(1, 2, 3), **options):
    return [sor(trunk, fibre, **options) for trunk in trunks for fibre in (1, 2, 3, 4)]


def trunk(project, rack, number):
    return list(project.plan(rack).trunks)[number - 1]


def maps(project, rack, step="otdr"):
    cells = project.progress(rack)[step].cells.values()
    return [cell.latest.facts.get("map") if cell.latest else None for cell in cells]


def listed(project, rack, imported):
    plan, found = project.plan(rack), outstanding(project.progress(rack), "otdr", imported.strays)
    return [(one.kind, one.item and plan.item_name(one.item), one.cause) for one in found]


def test_863_of_864_do_not_pass_and_the_missing_one_is_named(project):
    rack = add_rack(project, trunks=72)
    step = advance(project, rack, until="otdr")["otdr"].step
    traces = synthetic_traces(project.plan(rack), step, serial=SERIAL)
    assert len(traces) == 864
    lost = traces.pop(40 * 12 + 6)

    imported = import_results(project, rack, "otdr", traces)
    assert state(project, rack, "otdr") == "inconclusive"
    assert listed(project, rack, imported) == [("missing", "A01-T41", "Fibre 7: missing.")]

    again = import_results(project, rack, "otdr", [*traces, lost])
    assert (len(again.recorded), len(again.unchanged), state(project, rack, "otdr")) == (1, 71, "passed")
    assert not misjudged(project, rack)


def test_only_the_exceptions_are_listed(project, rack):
    traces = whole((1, 2))
    traces[5] = sor(2, 2, losses_db=["0.751", "0.2"])
    traces[0] = sor(1, 1, losses_db=["0.750", "0.2"])
    traces[7] = ArchiveFile(traces[7].name, traces[7].content[:-9])
    strangers = [
        ArchiveFile(f"copy/{traces[1].name}", traces[1].content),
        sor(9, 1),
        ArchiveFile("summary.csv", b"x"),
    ]
    found = listed(project, rack, import_results(project, rack, "otdr", traces + strangers))
    assert maps(project, rack) == ["PPPP", "PFPM", None]
    assert [one[:2] for one in found] == [
        ("failed", "A01-T02"),
        ("missing", "A01-T02"),
        ("unreadable", None),
        ("duplicate", None),
        ("unmatched", None),
        ("missing", "A01-T03"),
    ]
    assert "Fibre 2: pair 1 loses 0.751 dB" in found[0][2] and "A01-T02_F04.sor is cut off" in found[2][2]


def test_a_second_trace_of_a_fibre_is_listed_and_hides_no_fail(project, rack):
    again = ArchiveFile("A01-T01_F01 (2).sor", sor(1, 1).content)
    imported = import_results(project, rack, "otdr", [sor(1, 1, losses_db=["0.9", "0.2"]), again])
    assert maps(project, rack)[0] == "FMMM"
    assert "second result for A01-T01 fibre 1" in imported.strays[0].cause


def test_cleaning_and_retesting_one_trunk_leaves_the_rest_alone(project, rack):
    first = whole()
    first[4] = sor(2, 1, losses_db=["0.82", "0.2"])
    import_results(project, rack, "otdr", first)
    item = trunk(project, rack, 2)
    assert project.progress(rack).waits_for("connect-mpo", item)
    do(project, rack, "inspect-clean", item)

    with pytest.raises(Refused, match="before the latest rework"):
        import_results(project, rack, "otdr", first, item=item)
    # Cleaning touches every fibre of the connector, so the other three need new traces too.
    partly = import_results(project, rack, "otdr", [*first[:4], sor(2, 1), *first[5:]])
    assert (maps(project, rack)[1], [stray.kind for stray in partly.strays]) == ("PMMM", ["spent"] * 3)
    import_results(project, rack, "otdr", whole((2,))[1:])
    assert state(project, rack, "otdr") == "passed"
    assert [len(cell.attempts) for cell in project.progress(rack)["otdr"].cells.values()] == [1, 3, 1]


def test_an_old_pass_cannot_answer_a_later_fail(project, rack):
    good = whole((1,))
    import_results(project, rack, "otdr", good)
    import_results(project, rack, "otdr", [sor(1, 2, losses_db=["0.9", "0.2"])])
    import_results(project, rack, "otdr", good)
    assert maps(project, rack)[0] == "PFPP"
    import_results(project, rack, "otdr", [sor(1, 2)])
    assert project.progress(rack)["otdr"].passed_items == 1


def test_a_trace_used_twice_is_no_pass_even_when_saved_again(project, rack):
    traces = whole((1, 2))
    traces[0], traces[5] = sor(1, 1, seed=7, fibre_id=1), sor(2, 2, seed=7, fibre_id=2)
    assert traces[0].content != traces[5].content
    imported = import_results(project, rack, "otdr", traces)
    assert maps(project, rack)[:2] == ["?PPP", "P?PP"]
    assert "used twice, here and for A01-T02 fibre 2" in imported.recorded[0].reasons[0]
    import_results(project, rack, "otdr", [traces[0]])
    import_results(
        project, rack, "otdr", [ArchiveFile("A01-T03_F01.sor", traces[1].content), *whole((3,))[1:]]
    )
    import_results(project, rack, "otdr", traces[1:4])
    assert maps(project, rack) == ["?PPP", "P?PP", "?PPP"]

    other = add_rack(project, "A02", trunks=1, fibres=1)
    advance(project, other, until="otdr")
    [attempt] = import_results(
        project, other, "otdr", [ArchiveFile("A02-T01_F01.sor", traces[2].content)]
    ).recorded
    assert attempt.verdict == "inconclusive" and "rack A01" in attempt.reasons[0]
    with pytest.raises(NoneMatched, match="named for rack A01"):
        import_results(project, other, "otdr", whole((1,)))


def test_the_baseline_is_compared_and_cannot_serve_after_the_move(project):
    rack = add_rack(project, trunks=1, fibres=4)
    advance(project, rack, until="baseline-fibre")
    before = whole((1,), losses_db=["0.2", "0.3"])
    import_results(project, rack, "baseline-fibre", before)
    advance(project, rack, until="otdr")
    with pytest.raises(Refused, match="before the move"):
        import_results(project, rack, "otdr", before)

    after = whole((1,), losses_db=["0.55", "0.3"])
    [attempt] = import_results(project, rack, "otdr", after).recorded
    progress = project.progress(rack)
    fibres = fibres_in(progress, attempt)
    assert since_baseline(progress, progress["otdr"].step, attempt.item, fibres)[3].rise == 350
    assert trace_of(project, attempt, fibres[2].shots[0]).events[0].loss == 550
    assert project.store.attachments.read(attempt.record.files[2]["sha256"]) == after[2].content


def test_the_same_traces_serve_once_a_wrong_length_is_corrected(project, rack):
    traces, item = whole((1,), length_m=50), trunk(project, rack, 1)
    assert import_results(project, rack, "otdr", traces).recorded[0].verdict == "inconclusive"
    cable = replace(project.plan(rack).cables[item], new_length_m=Decimal(50))
    edits.edit(project, [edits.Edit(rack, cables={item: cable})])
    assert import_results(project, rack, "otdr", traces).recorded[0].passed


def test_a_pass_needs_a_registered_otdr_and_a_recall_keeps_nothing(project, rack):
    with pytest.raises(Refused, match="OTDR X9 is not in the register"):
        import_results(project, rack, "otdr", whole(serial="X9"), serial=SERIAL)
    nameless = whole(serial="")
    with pytest.raises(NeedsSerial):
        import_results(project, rack, "otdr", nameless)
    assert maps(project, rack) == [None] * 3
    import_results(project, rack, "otdr", nameless, serial=SERIAL)
    assert state(project, rack, "otdr") == "passed"

    old = register.registered(project, "otdr", SERIAL)
    register.enter(project, "otdr", "T2", "Model", old.calibrated, old.due)
    register.recall(project, "otdr", SERIAL, "Dropped", supervisor=supervisor(project))
    import_results(project, rack, "otdr", [sor(1, 1, serial="T2")])
    assert maps(project, rack)[0] == "PMMM"


def test_a_blocked_trunk_takes_a_fail_but_no_pass(project):
    rack = add_rack(project, trunks=3, fibres=4)
    advance(project, rack, until="inspect-clean")
    with pytest.raises(Refused, match="waits for inspect-clean"):
        import_results(project, rack, "otdr", whole())
    do(project, rack, "inspect-clean", trunk(project, rack, 1))
    imported = import_results(project, rack, "otdr", whole((1, 2)) + whole((3,), break_m=12))
    assert (maps(project, rack), [stray.kind for stray in imported.strays]) == (
        ["PPPP", None, "FFFF"],
        ["blocked"],
    )


def table(loss="0.3"):
    rows = (
        f"T{n:02},{fibre},0.2{fibre},{loss if n == 2 else '0.3'}" for n in (1, 2, 3) for fibre in (1, 2, 3, 4)
    )
    return [
        ArchiveFile(
            "results.csv", "\n".join(("trunk,fibre,pair 1,pair 2", *rows, "T09,1,0.1,0.1\n")).encode()
        )
    ]


def test_a_table_serves_many_trunks_of_one_rack(project, rack):
    imported = import_results(project, rack, "otdr", table("0.751"), serial=SERIAL)
    assert maps(project, rack) == ["PPPP", "FFFF", "PPPP"]
    assert imported.strays[0].cause == "results.csv, row 14: 'T09' is no trunk of A01."
    do(project, rack, "inspect-clean", trunk(project, rack, 2))
    assert len(import_results(project, rack, "otdr", table("0.4"), serial=SERIAL).recorded) == 1
    assert state(project, rack, "otdr") == "passed"

    other = add_rack(project, "A02", trunks=1, fibres=4)
    advance(project, other, until="otdr")
    import_results(project, other, "otdr", table("0.751"), serial=SERIAL)
    assert maps(project, other) == ["????"]


def test_typed_losses_are_marked_and_stay_marked(project, rack):
    item = trunk(project, rack, 1)
    typing = {"serial": SERIAL, "reason": "No cable"}
    with pytest.raises(BadInput, match="reason"):
        record_losses(project, rack, "otdr", item, {1: "0.3 0.3"}, serial=SERIAL, reason="")
    for text, cause in (("0.3", "each of the 2 pairs"), ("-0.9 -0.3", "negative")):
        with pytest.raises(BadInput, match=cause):
            record_losses(project, rack, "otdr", item, {1: text}, **typing)
    typed = record_losses(project, rack, "otdr", item, {1: "0,31 0,75", 2: "0.2,0.751 dB"}, **typing)
    assert (typed.source, typed.facts["map"], typed.facts["loss"][:2]) == ("typed", "PFMM", [750, 751])
    [mixed] = import_results(project, rack, "otdr", whole((1,))[1:]).recorded
    assert (mixed.passed, mixed.source, mixed.note) == (True, "typed", "No cable")


def test_a_continuity_tester_serves_only_the_baseline(project):
    rack = add_rack(project, trunks=1)
    advance(project, rack, until="baseline-fibre")
    item = trunk(project, rack, 1)
    with pytest.raises(Refused, match="not in the register"):
        record_continuity(project, rack, "baseline-fibre", item, [], "X9")
    with pytest.raises(BadInput, match="1 to 12"):
        record_continuity(project, rack, "baseline-fibre", item, [13], SERIAL)
    dark = record_continuity(project, rack, "baseline-fibre", item, [3, 4], SERIAL)
    assert (dark.verdict, dark.reasons) == ("fail", ["Fibres 3-4: no light passes."])
    assert record_continuity(project, rack, "baseline-fibre", item, [], SERIAL).passed
    advance(project, rack, until="otdr")
    with pytest.raises(BadInput, match="measures no loss"):
        record_continuity(project, rack, "otdr", item, [], SERIAL)


def test_a_real_project_takes_no_tick_and_no_practice_traces(project, rack):
    with pytest.raises(Refused, match="a tick cannot pass"):
        attempts.record(project, rack, "otdr", attempts.Submission(item=trunk(project, rack, 1)))
    with pytest.raises(Refused, match="practice"):
        record_synthetic(project, rack, "otdr")


def test_the_step_command_takes_a_zip_a_folder_or_typed_losses(project, rack, cli, tmp_path):
    def step(*words):
        return cli("--data", project.folder, "step", "A01", "otdr", "--by", "Technician", *words, "--json")

    with zipfile.ZipFile(tmp_path / "traces.zip", "w") as archive:
        for member in (*whole((1,)), sor(9, 1)):
            archive.writestr(member.name, member.content)
    part = step(f"file={tmp_path / 'traces.zip'}", "receive_m=100")
    assert (part.status, part.json["left"]) == (3, ["A01-T02", "A01-T03"])

    (tmp_path / "second").mkdir()
    for fibre in (1, 2, 3, 4):
        (tmp_path / f"second/{fibre:04}.SOR").write_bytes(sor(2, fibre, losses_db=[0.2 * fibre, 0.2]).content)
    assert step(f"file={tmp_path / 'second'}").status == 2
    for _ in range(2):  # the second time adds no record, and is no pass either
        assert step(f"file={tmp_path / 'second'}", "item=A01-T02").status == 1
    assert step("item=A01-T02", "f4=0.3 0.2", f"serial={SERIAL}", "reason=No stick").status == 0
    assert step("item=A01-T03", "colour=blue").status == 2
