"""The laptops, supervisors and invitations, and what a supervisor can do about them."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult

from fieldkit.actions.project.key_files import SHORTEST, check_new_passphrase
from fieldkit.actions.sync import membership
from fieldkit.actions.sync.membership import CrewMember
from fieldkit.common.errors import BadInput
from fieldkit.common.text import age, utc
from fieldkit.files import safe_name
from fieldkit.rules.sync_report import described
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.kit import Ask, Column, KeyBinding, Label, MenuItem, Page, Rows, Shell, toned
from fieldkit.tui.screens.customer import add_witness
from fieldkit.tui.text import joined


async def invite(app: Shell) -> None:
    """Write an invitation file for another laptop."""
    project, key = app.project, await app.supervisor_if_here("Only a supervisor can invite a laptop.")
    path = await app.pick_path("Save the invitation", save_as=f"{safe_name(project.name)}.invite")
    write = partial(membership.invite, project, path, force=True)
    key = key or await app.request(lambda key: write(supervisor=key))
    await app.work("Writing the invitation", lambda report: write(supervisor=key, report=report))
    text = "On the new laptop, choose Join. Anyone with the file can join, until you revoke it."
    await app.tell("Invitation written", f"{path}\n\n{text}", "pass")


async def add_deputy(app: Shell) -> None:
    """Make another supervisor's key."""
    project, key = app.project, await app.supervisor_if_here("Only a supervisor can add another.")
    choices = [
        ("here", "A deputy who signs on this laptop", ""),
        ("away", "A deputy with another laptop", "The key goes into a file"),
        ("spare", "A recovery key", "A file for the safe"),
    ]
    use = await app.pick("Add a supervisor's key", choices)
    out = None if use == "here" else await app.pick_path("Save the key", save_as="supervisor.key")

    async def save(answers: dict[str, str]) -> None:
        if answers["passphrase"] != answers["again"]:
            raise BadInput("The two passphrases differ. Type them again.")
        add = partial(membership.add_deputy, project, answers["name"], answers["passphrase"], out, force=True)
        signer = key or await app.request(lambda key: add(supervisor=key))
        await in_thread(lambda: add(supervisor=signer))

    asks = [
        Ask("name", "Name", value="Recovery key" if use == "spare" else ""),
        Ask(
            "passphrase",
            "New passphrase",
            secret=True,
            hint=f"{SHORTEST} characters or more.",
            check=check_new_passphrase,
        ),
        Ask("again", "The same again", secret=True),
    ]
    name = (await app.form("The new key", asks, "Its passphrase cannot be reset.", verb="Add", submit=save))[
        "name"
    ]
    app.say(f"{name} is now a supervisor." + (f" The key is in {out}" if out else ""), "pass")


async def install_key(app: Shell) -> None:
    """Install a supervisor's key file on this laptop."""
    project, path = app.project, await app.pick_path("The supervisor's key file")

    async def install(answers: dict[str, str]) -> None:
        name = await in_thread(lambda: membership.install_key(project, path, answers["passphrase"]))
        app.say(f"{name} can now sign on this laptop.", "pass")

    ask = Ask("passphrase", "Passphrase", secret=True)
    await app.form("Install a key", [ask], path.name, verb="Install", confirms=False, submit=install)


async def copy_key(app: Shell) -> None:
    """Save a copy of a supervisor's key."""
    key = await app.supervisor("The passphrase says whose key to copy.")
    out = await app.pick_path("Save the copy", save_as="supervisor.key")
    membership.copy_key(app.project, out, supervisor=key, force=True)
    app.say(f"Wrote {out}. Keep it apart from its passphrase.", "pass")


class CrewPage(Page):
    """Lists the project's laptops and supervisors."""

    heading = "Crew"
    help = (
        "A laptop's records count once it has joined with an invitation. A supervisor's key signs for racks, "
        "waivers and invitations. Sync before you revoke: only what has arrived here still counts."
    )
    _version = -1

    def body(self) -> ComposeResult:
        columns = [
            Column("", 10),
            Column("Name"),
            Column("Key", 9),
            Column("Last record", 13),
            Column("", 11),
        ]
        self._rows, self._detail = Rows(columns), Label()
        yield self._rows
        yield self._detail

    def update(self) -> None:
        project = self.project
        if self._version != project.version:
            self._version, self._members = project.version, {m.key: m for m in membership.members(project)}
        now = project.clock.now()
        self._rows.show(
            (
                m.key,
                [
                    toned(m.role, "muted"),
                    toned(m.name, "plain" if m.active else "muted"),
                    m.fingerprint[:9],
                    age(m.latest, now) if m.latest else "",
                    toned(m.remark, "accent" if m.active else "fail"),
                ],
            )
            for m in self._members.values()
        )
        member = self._members[self._rows.current]
        urge = membership.NO_DEPUTY if membership.needs_deputy(project) else ""
        if not membership.has_joined(project):
            urge = "This laptop has not joined, or is revoked. Join with an invitation, or install a key."
        about = f"{member.fingerprint}, since {utc(member.since)}"
        self._detail.show(joined(toned(about, "muted"), toned(urge, "warn"), by="\n"))

    def keys(self) -> Iterable[KeyBinding]:
        from fieldkit.tui.screens.join import join

        if membership.has_joined(self.project):
            yield KeyBinding("i", "Invite", partial(invite, self.app))
            yield KeyBinding("d", "Add deputy", partial(add_deputy, self.app))
            yield KeyBinding("w", "Witness", partial(add_witness, self.app))
            yield KeyBinding("x", "Revoke", self._revoke)
        else:
            yield KeyBinding("j", "Join", partial(join, self.app))
        yield KeyBinding("k", "Key files", self._key_files)
        yield from self._rows.keys()

    async def _key_files(self) -> None:
        choices = [(install_key, "Install a supervisor's key here"), (copy_key, "Copy my key to a file")]
        await (await self.app.pick("Key files", choices))(self.app)
        self._version = -1

    async def _revoke(self) -> None:
        app, project = self.app, self.project
        member: CrewMember = self._members[self._rows.current]
        membership.check_revocable(project, member.key)
        what = described(project.state.trust_store, member.key)
        hint = "UTC, such as 2031-05-04 13:00. Disowns what it signed from then on."
        asks = [
            Ask("reason", "Reason"),
            Ask("since", "Lost since", optional=True, hint=hint, check=membership.time_in),
        ]
        text = f"{membership.EFFECT[member.role]} This cannot be undone, so sync first."
        if racks := await app.work("Reading its work", lambda _: membership.racks_in_doubt(project, member)):
            text += f" {membership.go_and_look(racks)}"

        async def revoke(answers: dict[str, str]) -> None:
            since = membership.time_in(answers["since"])
            action = partial(membership.revoke, project, member.key, answers["reason"], since=since)
            await app.supervised(
                "Only a supervisor can revoke.", lambda key: action(supervisor=key), "Revoking"
            )

        await app.supervised_form(f"Revoke {what}?", asks, text, "Revoke", revoke)
        app.say(f"Revoked {what}. Sync, so that the others learn of it.", "pass")


MENU = [
    MenuItem("Invite a laptop", invite, "Crew", "A file to start work from, with no network"),
    MenuItem(
        "Laptops and supervisors",
        lambda app: app.show(CrewPage()),
        "Crew",
        "Add a deputy, revoke what is lost",
    ),
]
