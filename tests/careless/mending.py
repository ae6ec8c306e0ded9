"""Repairs, and the ways on that must take an honest crew from any muddle to the signature."""

import os
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest import mock

from fieldkit.actions.plans import editing
from fieldkit.actions.work import corrections
from fieldkit.cli import main
from fieldkit.rules.engine.states import State
from tests.careless.hands import Hands
from tests.careless.site import PASSPHRASE, RACKS
from tests.compat.evidence import SLOTS

OTHER_RACKS_LOGS = "another rack's fresh node logs"
MARKED_PASS = "record marked pass, whose readings fail"


def mend(hands, fault):
    """Put it right at the rack, and record the repair where this laptop will take it."""
    if fault.sort == "shock" and not hands.waive("receive", "Inspected in full: no damage."):
        return
    hands.say(f"mends the {fault}")
    del hands.truth.faults[fault.sort, fault.where]
    if fault.sort == "leak" and hands.reach("new-seals"):
        hands.do("new-seals")
    elif fault.sort == "dirt":
        clean(hands, [fault.where])
    elif fault.sort in ("volts", "slot"):
        correct_the_plan(hands)


def clean(hands, trunks):
    if trunks and not hands.progress.obstacles("inspect-clean"):
        hands.record("inspect-clean", {}, trunks, what=f"cleans {' and '.join(trunks)}", again=True)


def correct_the_plan(hands):
    truth, rack = hands.truth, hands.rack
    figures = {} if truth.fault("volts", rack) else {"new_volts": "415"}
    figures |= {} if truth.fault("slot", rack) else {"new_position": SLOTS[rack]}
    hands.tried("", editing.set_figures, hands.id, figures, supervisor=hands.site.supervisor)


def enter_node(hands):
    server = hands.site.world.nodes[hands.rack]
    device = {"name": server.host, "role": "node", "serial": server.serial}
    hands.tried(f"plans {server.host} as {server.serial}", editing.put_device, hands.id, server.host, device)


def finish(site):
    """Everything is mended. Then each rack must be signed, and stay so on every laptop."""
    site.say("the crew mends everything and works honestly")
    laptop = site.chance.choice(list(site.laptops.values()))
    crew = [Hands(site, laptop, rack) for rack in RACKS]
    site.truth.faults.clear()
    for hands in crew:
        _put_right(hands)
    for _ in range(3):  # work on the trunk that they share may reopen the other rack
        for hands in site.chance.sample(crew, 2):
            _work_through(hands)
        site.sync_all()
        unsigned = [
            hands
            for hands in crew
            if not all(one.progress(hands.id).signature("moved") for one in site.laptops.values())
        ]
        if not unsigned:
            return
    hands = unsigned[0]
    step = hands.progress.next
    site.find(f"dead end at {step.id}", f"{hands}: {step.id} is {step.state}. {hands.said}")


def _put_right(hands):
    if any(record.rack == hands.id for record in hands.laptop.store.records.waiting()):
        _set_aside(hands)
    correct_the_plan(hands)
    if hands.progress.plan.devices:
        enter_node(hands)
    for attempt in list(hands.progress.history.attempts.values()):
        claim = hands.truth.claims.get(attempt.id)
        if claim and claim.name in (OTHER_RACKS_LOGS, MARKED_PASS) and attempt.passed:
            hands.tried(f"voids {attempt.step}", corrections.void, hands.id, attempt.id, "Not a true pass")


def _set_aside(hands):
    command = ["waiting", hands.rack, "--set-aside", "--reason", "That laptop is lost."]
    with (
        mock.patch.dict(os.environ, FIELDKIT_PASSPHRASE=PASSPHRASE),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(out),
    ):
        status = main([*command, "--data", str(hands.laptop.folder)])
    hands.say(f"sets the waiting records aside: exit {status}. {out.getvalue().strip()}")


def _work_through(hands):
    receive = hands.progress["receive"]
    if not receive.done and any(not attempt.passed for attempt in receive.attempts):
        hands.waive("receive", "Inspected in full: no damage.")
    if hands.progress["otdr"].attempts:
        progress = hands.progress
        cells = progress["otdr"].cells.items()
        clean(
            hands, [progress.plan.item_name(item) for item, cell in cells if cell.state is not State.PASSED]
        )
    hands.work()
