"""A made-up dump of a practice rack's fabric. The first has two trunks swapped."""

import hashlib
from datetime import timedelta

from fieldkit.actions.extras.cabling.record import Evidence, give_with_logs
from fieldkit.actions.project.project import Project
from fieldkit.actions.steps.shared.protocol import Recorded
from fieldkit.common.errors import Refused
from fieldkit.readers.dump_files import in_bytes
from fieldkit.readers.node_logs import SYNTHETIC_MARK
from fieldkit.rules.cabling.spelling import planned_keys
from fieldkit.rules.extras.cabling import attempts_in
from fieldkit.rules.model.plan import End


def give_practice_dump(project: Project, rack: str, *, swap: bool = True) -> Recorded:
    if not project.practice:
        raise Refused("Only a practice project takes a synthetic dump. Dump the real fabric.")
    progress = project.progress(rack)
    links = [list(cable.new_ends) for cable in progress.plan.trunks.values()]
    if swap and len(links) > 1 and not attempts_in(progress):
        links[0][0], links[-1][0] = links[-1][0], links[0][0]
    when = project.clock.now() + timedelta(seconds=project.version % 3600, microseconds=project.version)
    lines = [
        f"# {SYNTHETIC_MARK}, made {when.isoformat()}. No machine produced it.",
        f"#### fieldkit host=practice time={when:%Y-%m-%dT%H:%M:%SZ} run: ibnetdiscover -p",
        *(
            f"{_end(near)} 4x {_speed(project, rack)} - {_end(far)} ( '{_name(near)}' - '{_name(far)}' )"
            for a, b in links
            for near, far in ((a, b), (b, a))
        ),
        "#### fieldkit end status=0",
        "#### fieldkit done\n",
    ]
    return give_with_logs(
        project, rack, Evidence(in_bytes("practice-dump.log", "\n".join(lines).encode())), None
    )


def _speed(project: Project, rack: str) -> str:
    return "XDR" if (project.plan(rack).number("port_gbps") or 0) > 400 else "NDR"


def _switch_port(end: End) -> str:
    return dict(planned_keys(end.port)).get("switch", "")


def _name(end: End) -> str:
    return end.device if _switch_port(end) else f"{end.device} {end.port}"


def _end(end: End) -> str:
    guid = hashlib.sha256(f"{end.rack} {_name(end)}".encode()).hexdigest()[:16]
    return f"SW 1 {port} 0x{guid}" if (port := _switch_port(end)) else f"CA 1 1 0x{guid}"
