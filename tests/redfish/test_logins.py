"""Each role's BMCs get their own login, and no other."""

from base64 import b64decode

import pytest

from fieldkit.actions.telemetry.bmc import Login, login_from_environment
from fieldkit.instruments.redfish.simulator import tray
from fieldkit.rules.extras.redfish.elevation import elevation
from fieldkit.rules.model.plan import Device
from tests.redfish.bmcs import plan_devices
from tests.support import add_rack, advance
from tests.tui.driver import drive

LOGINS = {"node": "a:1", "switch": "b:2", "shelf": "b:2"}


@pytest.fixture
def rack(project):
    return add_rack(project, trunks=1)


@pytest.fixture
def bmcs(project, rack, serve):
    found = {role: serve(tray(f"SN-{role}"), tls=True, login=login) for role, login in LOGINS.items()}
    plan_devices(project, rack, *(Device(r, r, bmc_address=b.url, detectors="4") for r, b in found.items()))
    return found


def sent(bmcs):
    return {
        role: " ".join({b64decode(login[6:]).decode() for _, _, login in bmc.requests if login})
        for role, bmc in bmcs.items()
    }


def test_a_terminal_asks_role_by_role(project, rack, bmcs):
    reading = project.bmcs.read_asking(rack, lambda name, last: tuple(LOGINS[name].split(":")))
    assert (sent(bmcs), [one.dry for one in reading.trays.values()]) == (LOGINS, [4, 4, 4])


def test_a_bmc_that_wants_a_login_is_not_called_silent(project, rack, bmcs):
    def words():
        rows = elevation(project.history(rack), project.bmcs.read(rack).trays)
        return {row.key: row.word for row in rows}

    bmcs["shelf"].close()
    assert words() == words() == {"node": "login", "switch": "login", "shelf": "silent"}
    project.bmcs.log_in(rack, "a", "1", ["node", "switch"])
    assert words() == {"node": "dry", "switch": "login", "shelf": "silent"}


def test_a_login_serves_its_role_in_a_rack_that_was_opened_earlier(project, rack, bmcs):
    plan_devices(project, other := add_rack(project, "A02"), project.plan(rack).devices["node"])
    project.bmcs.read(other)
    project.bmcs.read_asking(rack, lambda name, last: tuple(LOGINS[name].split(":")))
    assert project.bmcs.read(other).trays["node"].dry == 4


def test_a_role_that_is_skipped_or_refused_again_costs_no_other_its_reading(project, rack, bmcs):
    answers = {"node": None, "shelf": ("b", "wrong"), "switch": ("b", "2")}
    trays = project.bmcs.read_asking(rack, lambda name, last: answers[name]).trays
    assert {key: one.dry for key, one in trays.items()} == {"node": 0, "shelf": 0, "switch": 4}
    assert sum(bool(login) for _, path, login in bmcs["shelf"].requests if path.endswith("Chassis")) == 1


@pytest.mark.slow
async def test_the_app_asks_which_role_a_login_is_for(project, rack, bmcs):
    advance(project, rack, "servers-on")
    project.bmcs.read(rack)
    async with drive(project) as ui:
        await ui.open(rack, "servers-on")
        for user, password, choice in (("a", "1", "2"), ("b", "2", "1")):
            await ui.until(lambda user=user: ui.shows("BMC login") and ui.shows("node") == (user == "a"))
            await ui.fill(user, password)
            await ui.press(choice)
        await ui.see("12 detectors dry")
    assert sent(bmcs) == LOGINS


def test_a_role_may_differ_in_its_user_alone(monkeypatch):
    for name, value in {"USER": "root", "PASSWORD": "s3cret", "USER_POWER_SHELF": "admin"}.items():
        monkeypatch.setenv(f"FIELDKIT_BMC_{name}", value)
    assert login_from_environment("Power shelf") == Login("admin", "s3cret")
    assert login_from_environment("node") == Login("root", "s3cret")
