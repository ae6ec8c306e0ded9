"""The customer's part: accepting sign-offs, attesting a hold, and a key of their own."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from fieldkit.actions.outputs import acceptance
from fieldkit.actions.project.key_files import SHORTEST, check_new_passphrase
from fieldkit.actions.sync import witnesses
from fieldkit.actions.sync.witnesses import Witness
from fieldkit.common.errors import BadInput, Refused
from fieldkit.common.text import counted, local_time, some, wave_name
from fieldkit.files import safe_name
from fieldkit.rules.records import ids
from fieldkit.rules.records.signing import fingerprint
from fieldkit.rules.signoff.findings import findings
from fieldkit.rules.signoff.revisions import Revision, latest
from fieldkit.rules.signoff.witnessing import acceptances, since_signing
from fieldkit.tui.framework.threads import in_thread
from fieldkit.tui.kit import Ask, MenuItem, Shell

_DECLARED = "With no key, the paper says that the name was only declared."


async def _ask(
    app: Shell, title: str, text: str, verb: str, record: Callable[[Witness, str], Awaitable[None]]
) -> None:
    """Ask who speaks for the customer, then call `record(who, remark)`."""
    project, known = app.project, witnesses.with_keys(app.project)
    choices = [(public, one.name, f"{one.company}, with their key") for public, one in known.items()]
    public = await app.pick("Who is it?", [*choices, ("", "Someone with no key", "")]) if known else ""
    path = None
    if public:
        path = witnesses.key_here(project, public) or await app.pick_path("The witness's key file")
        asks = [Ask("passphrase", "Passphrase", secret=True, hint=f"Typed by {known[public].name}.")]
    else:
        asks = [Ask("name", "Name", hint=_DECLARED), Ask("company", "Company", project.state.customer)]

    async def submit(answers: dict[str, str]) -> None:
        if path:
            who = await in_thread(
                partial(witnesses.unlock, project, path, answers["passphrase"], known[public])
            )
        else:
            who = witnesses.declared(answers["name"], answers["company"])
        await record(who, answers["remark"])

    asks.append(Ask("remark", "Remark", optional=True, check=acceptance.clean_remark))
    await app.form(title, asks, text, verb, submit=submit)


async def _accept(app: Shell, shown: Sequence[Revision], text: str) -> None:
    done: list[acceptance.Accepted] = []

    async def record(who: Witness, remark: str) -> None:
        done[:] = await app.work(
            "Accepting", partial(acceptance.countersign, app.project, shown, who, remark)
        )

    what = shown[0].rack if len(shown) == 1 else counted(len(shown), "rack")
    await _ask(app, f"The customer accepts {what}", text, "Accept", record)
    made, warnings = done[0].acceptance, [warning for one in done for warning in one.warnings]
    await app.announce(f"{made.name} accepted {what}, {made.proof}.", list(dict.fromkeys(warnings)))


async def accept_rack(app: Shell, rack: str, stage: str | None = None) -> None:
    """Accept one rack's current sign-off."""
    revision = acceptance.to_accept(app.project, rack, stage)
    progress = app.project.progress(rack)
    text = f"{revision.title} ({ids.code(revision.id)}). Review: {findings(progress)}."
    await _accept(app, [revision], " ".join((text, *since_signing(progress, revision))))


async def accept_racks(app: Shell) -> None:
    """Accept the rack in view, or the signed racks of a wave or the project that nobody has accepted."""
    project = app.project

    def waiting() -> dict[str, str]:
        found = {}
        for rack in filter(lambda rack: rack.signed, project.racks()):
            progress = project.progress(rack.id)
            accepted = {one.revision.id for one in acceptances(progress) if one.current}
            if (revision := latest(progress)) and revision.id not in accepted:
                found[rack.id] = rack.wave
        return found

    waves = await app.work("Finding the signed racks", lambda _: waiting())
    scopes = [
        (wave_name(wave, "Wave"), [r for r in waves if waves[r] == wave])
        for wave in dict.fromkeys(waves.values())
        if wave
    ]
    scopes += [("All that wait", list(waves))] * (len(waves) > 1)
    signed = [rack for rack in project.racks() if rack.signed]
    choices = [(racks, title, counted(len(racks), "rack")) for title, racks in scopes if racks[1:]]
    choices += (([r.id], r.name, r.signed if r.id in waves else f"{r.signed}, countersigned") for r in signed)
    if not choices:
        raise Refused("No rack has a sign-off to accept. A supervisor signs first.")
    racks = await app.pick("What does the customer accept?", choices, current=[app.rack])
    if not racks[1:]:
        await accept_rack(app, racks[0])
        return
    shown = [acceptance.to_accept(project, rack) for rack in racks]
    text = f"The current sign-offs of {some((one.rack for one in shown), 12)}."
    progresses = zip(map(project.progress, racks), shown, strict=True)
    if odd := [
        one.rack
        for progress, one in progresses
        if findings(progress).standing or since_signing(progress, one)
    ]:
        text += f" With exceptions or later trouble: {some(odd, 12)}."
    await _accept(app, shown, text)


async def save_acceptance(app: Shell, rack: str) -> None:
    """Save one of a rack's acceptances as a PDF."""
    progress = app.project.progress(rack)
    one, every = acceptance.chosen(progress), acceptances(progress)
    if every[1:]:
        about = [f"{a.revision.stage}, revision {a.revision.number}, {a.standing}" for a in every]
        one = await app.pick("Which acceptance?", zip(every, (a.name for a in every), about, strict=True))
    out = await app.pick_path("Save the acceptance", suffixes=(".pdf",), save_as=acceptance.file_name(one))
    warnings = await app.work("Saving", lambda _: acceptance.save(app.project, one, out, force=True))
    await app.announce(f"Saved the acceptance: {out}", warnings)


async def attest_hold(app: Shell, rack: str) -> None:
    """Record that a witness watched the rack's latest hold."""
    project, progress = app.project, app.project.progress(rack)
    attempt = acceptance.to_attest(progress)
    when = local_time(attempt.record.when, project.state.zone)
    text = f"{attempt.verdict.upper()}, {when}: {attempt.facts.get('summary') or ' '.join(attempt.reasons)}"
    said: list[str] = []

    async def record(who: Witness, remark: str) -> None:
        made = acceptance.attest(project, attempt, who, remark)
        said.append(f"{made.name} attested the hold, {made.proof}.")

    await _ask(app, f"Witness the hold of {progress.name}", text, "Attest", record)
    await app.announce(said[0], acceptance.too_late(progress))


async def add_witness(app: Shell) -> None:
    """Make a key for one of the customer's people."""
    project, key = app.project, await app.supervisor_if_here("Only a supervisor can give a witness a key.")
    places = [("away", "In a file that the witness keeps", "For any laptop"), ("here", "On this laptop", "")]
    out = None
    if await app.pick("Where does the key go?", places) == "away":
        out = await app.pick_path("Save the key", save_as=f"{safe_name(project.name)}-witness.key")
    made: list[str] = []

    async def save(answers: dict[str, str]) -> None:
        if answers["passphrase"] != answers["again"]:
            raise BadInput("The two passphrases differ. Type them again.")
        who = witnesses.declared(answers["name"], answers["company"])
        add = partial(witnesses.add, project, who, answers["passphrase"], out, force=True)
        signer = key or await app.request(lambda key: add(supervisor=key))
        made.append((await in_thread(lambda: add(supervisor=signer)))[0])

    hint = f"The witness chooses it: {SHORTEST} characters or more."
    asks = [
        Ask("name", "Name"),
        Ask("company", "Company", project.state.customer),
        Ask("passphrase", "New passphrase", secret=True, hint=hint, check=check_new_passphrase),
        Ask("again", "The same again", secret=True),
    ]
    text = "It can accept a sign-off and attest a hold, and do nothing else."
    name = (await app.form("A witness's key", asks, text, verb="Add", submit=save))["name"]
    await app.tell(f"{name} has a key", f"Have them note its fingerprint:\n\n{fingerprint(made[0])}", "pass")


MENU = [
    MenuItem("Countersign", accept_racks, "Paper", "The customer accepts signed racks"),
    MenuItem(
        "Save the acceptance",
        lambda app: save_acceptance(app, app.rack or ""),
        "Paper",
        "The customer's PDF",
        True,
    ),
    MenuItem(
        "Attest the hold",
        lambda app: attest_hold(app, app.rack or ""),
        "Paper",
        "A witness watched the pressure hold",
        True,
    ),
    MenuItem("Give a witness a key", add_witness, "Crew", "For the customer to countersign with"),
]
