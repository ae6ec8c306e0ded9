"""The fibre limit: every connector pair of every fibre of a trunk. Losses are in 0.001 dB."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from fieldkit.common.text import plural
from fieldkit.rules.model.verdict import Judgement, Verdict
from fieldkit.rules.steps.fibre.connectors import Joint, Link, link_of
from fieldkit.rules.steps.fibre.limits import FibreLimits as FibreLimits
from fieldkit.rules.steps.fibre.shots import NOTHING_STATED, Shot
from fieldkit.rules.steps.fibre.trace import decibels, metres, thousandths
from fieldkit.rules.steps.fibre.whole_link import judge_whole_link, shows_gain

PASSED, FAILED, DOUBTED, MISSING, UNUSED = "PF?M-"
WHOLE_LINK, BY_BUDGET = "whole link", "link budget"  # the methods of a loss tester

_MULTIMODE = (850, 1300)
_MARGINAL_TENTHS = 9  # of the limit
_BEND = 200  # this much more at the longer wavelength
_SAME_PLACE_MM = 3000


@dataclass
class Fibre:
    """One fibre's shots and findings."""

    number: int
    shots: list[Shot] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    fails: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unused: bool = False
    missing: bool = False
    coarse: bool = False  # its losses move in steps of over a quarter of the limit

    @property
    def verdict(self) -> Verdict:
        return Verdict.FAIL if self.fails else Verdict.INCONCLUSIVE if self.doubts else Verdict.PASS

    @property
    def letter(self) -> str:
        if self.unused or self.fails:
            return UNUSED if self.unused else FAILED
        return MISSING if self.missing else DOUBTED if self.doubts else PASSED

    @property
    def worst(self) -> int | None:
        losses = [joint.loss for link in self.links for joint in link.joints if joint.loss is not None]
        return max(losses) if losses else None

    @property
    def worst_link(self) -> Link | None:
        """The loss tester's highest reading."""
        links = (link for link in self.links if link.whole is not None)
        return max(links, key=lambda link: link.whole or 0, default=None)

    def shown(self, limit: int) -> tuple[int | None, int]:
        """The one loss to show for it, a pair's or else the whole link's, with what that may be."""
        link = self.worst_link
        if link and (self.worst is None or link.fails):
            return link.whole, link.bound or limit
        return self.worst, limit


@dataclass(frozen=True)
class LossChange:
    """How a fibre's loss changed since the baseline."""

    rise: int  # of the pair that rose most
    cautions: tuple[str, ...]  # what was set differently, and so weakens the comparison


def is_marginal(loss: int, limit: int) -> bool:
    """Whether a loss is over 90% of the limit."""
    return loss * 10 > limit * _MARGINAL_TENTHS


def spans(numbers: Iterable[int]) -> str:
    """Write numbers as ranges, such as "1-4, 7"."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def judge_fibres(limits: FibreLimits, shots: Sequence[Shot]) -> list[Fibre]:
    """Judge every fibre of a trunk from its shots."""
    marks = Counter(shot.mark for shot in shots if shot.mark)
    fibres = [Fibre(number, unused=number in limits.unused) for number in range(1, limits.fibres + 1)]
    gains = {shot.file: shot.fibre for shot in shots if _gains(shot) and shot.fibre not in limits.unused}
    for shot in shots:
        if shot.link and shot.file in gains and not (shot.flaw or shot.fibre == gains[shot.file]):
            cause = f"fibre {gains[shot.file]} shows a bad reference. Set it again, and retest every fibre"
            shot = shot if _gains(shot) else replace(shot, flaw=cause)
        if marks[shot.mark] > 1 and not shot.flaw:
            shot = replace(shot, flaw="its trace is used twice in this trunk. Retest it")
        if 1 <= shot.fibre <= limits.fibres:
            fibres[shot.fibre - 1].shots.append(shot)
    for fibre in fibres:
        if not fibre.unused:
            _judge_fibre(fibre, limits)
    return fibres


def _gains(shot: Shot) -> bool:
    return bool(shot.link and shows_gain(shot.link.loss))


def judge_continuity(limits: FibreLimits, dark: Collection[int]) -> list[Fibre]:
    """Judge every fibre from a continuity test, in which the `dark` ones passed no light."""
    return [
        Fibre(
            n, unused=n in limits.unused, fails=["no light passes"] if n in dark and n in limits.used else []
        )
        for n in range(1, limits.fibres + 1)
    ]


def verdict_on(limits: FibreLimits, fibres: Sequence[Fibre], *, continuity: bool = False) -> Judgement:
    """Combine the fibres' findings into the trunk's judgement."""
    links = [link for fibre in fibres for link in fibre.links]
    shown = [fibre.shown(limits.limit) for fibre in fibres]
    two_way = bool(links) and all(link.two_way for link in links)
    facts: dict[str, Any] = {
        "map": "".join(fibre.letter for fibre in fibres),
        "loss": [loss for loss, _ in shown],
        "method": "continuity" if continuity else "two-way" if two_way else "one-way",
    }
    losses = {fibre.number: loss for fibre in fibres if (loss := fibre.worst) is not None}
    if losses:
        worst = max(losses, key=losses.__getitem__)
        facts |= {"worst_db": thousandths(losses[worst]), "worst_fibre": worst}
        facts["summary"] = f"worst {decibels(losses[worst])} dB, on fibre {worst}; {facts['method']}"
    elif continuity:
        facts["summary"] = f"light passes {facts['map'].count(PASSED)} of {len(limits.used)} fibres"
    if any(shot.link for fibre in fibres if not fibre.unused for shot in fibre.shots):
        facts |= _of_whole_links(fibres, facts) | {"most": [most for _, most in shown]}
    idle = [] if limits.used else ["The plan leaves no fibre of this trunk in use. Correct the plan."]
    return Judgement.of(
        fails=_sentences((fibre.number, fibre.fails) for fibre in fibres),
        doubts=[*_sentences((fibre.number, fibre.doubts) for fibre in fibres), *idle],
        notes=_sentences((fibre.number, fibre.notes) for fibre in fibres),
        facts=facts,
        marginal=any(is_marginal(loss, limits.limit) for loss in losses.values())
        or any(link.bound and (link.coarse or is_marginal(link.whole or 0, link.bound)) for link in links)
        or any(fibre.coarse for fibre in fibres),
    )


def _of_whole_links(fibres: Sequence[Fibre], of_pairs: Mapping[str, Any]) -> dict[str, Any]:
    """The facts of a loss tester's readings, which are kept apart from those of pairs."""
    by_budget = any(link.by_budget for fibre in fibres for link in fibre.links)
    facts: dict[str, Any] = {"method": BY_BUDGET if by_budget else WHOLE_LINK}
    if losses := {fibre.number: link.whole or 0 for fibre in fibres if (link := fibre.worst_link)}:
        worst = max(losses, key=losses.__getitem__)
        summary = f"worst link {decibels(losses[worst])} dB, on fibre {worst}" + "; by budget" * by_budget
        facts |= {"worst_link_db": thousandths(losses[worst]), "worst_link_fibre": worst}
        facts["summary"] = "; ".join(filter(None, (of_pairs.get("summary"), summary)))
    return facts


def _sentences(remarks: Iterable[tuple[int, list[str]]]) -> list[str]:
    """Write each remark once, with all the fibres that it applies to."""
    holders: dict[str, set[int]] = {}
    for number, texts in remarks:
        for text in texts:
            holders.setdefault(text, set()).add(number)
    return [f"{plural('Fibre', len(all_))} {spans(all_)}: {text}." for text, all_ in holders.items()]


def _judge_fibre(fibre: Fibre, limits: FibreLimits) -> None:
    shot_at = sorted({shot.nm for shot in fibre.shots})
    lacking = [nm for nm in limits.wavelengths if nm not in shot_at]
    wrong = [nm for nm in shot_at if limits.wavelengths and not _same_fibre_type(nm, limits.wavelengths)]
    fibre.missing = not fibre.shots or (bool(lacking) and set(shot_at) <= set(limits.wavelengths))
    if not fibre.shots:
        fibre.doubts.append("missing")
    elif fibre.missing:
        fibre.doubts.append(f"missing at {_nanometres(lacking)}")
    elif lacking:
        fibre.doubts.append(f"tested at {_nanometres(shot_at)}, not at {_nanometres(lacking)}. Retest it")
    elif wrong:
        fibre.notes.append(f"{_nanometres(wrong)} is not for this type of fibre, and was not judged")

    for nm in shot_at:
        shots = [shot for shot in fibre.shots if shot.nm == nm]
        fibre.doubts += [shot.flaw for shot in shots if shot.flaw]
        for shot in shots:
            if shot.stated is not NOTHING_STATED and shot.stated != NOTHING_STATED:
                _judge_stated(fibre, shot, limits, judged=nm not in wrong)
        if any(event.edited for shot in shots for event in shot.events or ()):
            fibre.notes.append("events were added or moved by hand")
        if nm in wrong and lacking != list(limits.wavelengths):
            continue
        links = [link_of(shot, limits.layout) for shot in shots if not shot.link]
        ends = [shot.end for shot in shots]
        if len(set(ends)) < len(ends):
            fibre.notes.append("it has several results, and the worst decides")
        elif len(links) == 2 and (mean := _both_ways(*links)):
            links = [mean]
        for link in links:
            _judge_link(link, limits)
        for found in (judge_whole_link(shot, limits) for shot in shots if shot.link):
            links.append(found.link)
            fibre.fails += found.fails
            fibre.doubts += found.doubts
        for link in links:
            fibre.links.append(link)
            if link.fails or link.doubts or link.notes:
                at = f"at {nm} nm " if len(shot_at) > 1 else ""
                fibre.fails += [at + text for text in link.fails]
                fibre.doubts += [at + text for text in link.doubts]
                fibre.notes += [at + text for text in link.notes]
    if len({link.nm for link in fibre.links}) > 1:
        short, long = fibre.links[0], fibre.links[-1]
        fibre.notes += [
            f"{later.name} loses more at {long.nm} nm than at {short.nm} nm: look for a bend"
            for later, rise in _rises(short, long)
            if rise >= _BEND
        ]


def _judge_stated(fibre: Fibre, shot: Shot, limits: FibreLimits, *, judged: bool) -> None:
    stated, limit = shot.stated, limits.limit
    fibre.notes += [stated.note] if stated.note else []
    if stated.fail:
        source = "tester" if shot.link else "table"
        fibre.fails.append(f"the {source} itself reports a fail, with {stated.fail}")
    if not judged or shot.link:
        return
    link = link_of(shot, limits.layout)
    if stated.ignored > limit:
        fibre.doubts.append(
            f"a column that was ignored could be a loss of {decibels(stated.ignored)} dB, over the limit of "
            f"{decibels(limit)}. Clean it and retest, or export the pairs' losses alone"
        )
    if limits.budget is not None and stated.total > limits.budget:
        fibre.fails.append(
            f"the table's total loss is {decibels(stated.total)} dB, over the budget of "
            f"{decibels(limits.budget)}"
        )
    elif stated.total - link.total > limit:
        fibre.doubts.append(
            f"the table's total loss is {decibels(stated.total)} dB, but its pairs and the fibre explain "
            f"only {decibels(link.total)}. Look for the rest in a trace"
        )
    planned = limits.layout.length or 0
    if 0 < stated.length < planned - limits.length_tolerance:
        fibre.doubts.append(
            f"the table gives its length as {metres(stated.length)} m, and the plan as {metres(planned)} m. "
            "Look for a break, or correct the plan"
        )
    worst = max((loss for loss in shot.losses or () if loss is not None), default=0)
    if 4 * stated.step > limit >= worst:
        fibre.coarse = True
        cause = f"the table's losses move in steps of {decibels(stated.step)} dB"
        if worst + stated.step > limit:
            fibre.doubts.append(f"{cause}, which could hide one over the limit. Export them to 0.01 dB")
        else:
            fibre.notes.append(cause)


def _same_fibre_type(nm: int, planned: Iterable[int]) -> bool:
    return any((nm in _MULTIMODE) == (other in _MULTIMODE) for other in planned)


def _nanometres(wavelengths: Iterable[int]) -> str:
    return " and ".join(map(str, wavelengths)) + " nm"


def _counterparts(one: Link, other: Link) -> list[Joint | None]:
    """Match each joint of `one` to the other's: the ends to the ends, and the rest by position."""
    left, found = dict(enumerate(other.joints)), list[Joint | None]()
    last, other_last = len(one.joints) - 1, len(other.joints) - 1
    for place, joint in enumerate(one.joints):
        if joint.at_mm is None or any(candidate.at_mm is None for candidate in other.joints):
            match = place if last == other_last else None
        elif place in (0, last):
            match = other_last if place else 0
        else:
            gaps = {at: abs((left[at].at_mm or 0) - joint.at_mm) for at in left if 0 < at < other_last}
            match = min((at for at in gaps if gaps[at] <= _SAME_PLACE_MM), key=gaps.__getitem__, default=None)
        found.append(left.pop(match) if match in left and left[match].pairs == joint.pairs else None)
    return found


def _both_ways(one: Link, other: Link) -> Link | None:
    """Average the two directions, which cancels a gainer. None if they show different pairs."""
    partners = _counterparts(one, other)
    lone = [joint for joint in other.joints if not any(joint is partner for partner in partners)]
    unmatched = [joint for joint, partner in zip(one.joints, partners, strict=True) if partner is None]
    if not one.joints or one.fails or other.fails or any(joint.pairs for joint in (*lone, *unmatched)):
        return None
    joints, two_way = [], True
    for joint, partner in zip(one.joints, partners, strict=True):
        if partner and joint.loss is not None and partner.loss is not None:
            joints.append(replace(joint, loss=-(-(joint.loss + partner.loss) // 2)))
        else:
            joints.append(partner if partner and joint.loss is None else joint)
            two_way &= not joint.pairs
    return replace(
        one,
        joints=sorted((*joints, *lone), key=lambda joint: joint.at_mm or 0),
        in_cords=one.in_cords + other.in_cords,
        fibre_loss=max(one.fibre_loss, other.fibre_loss),
        two_way=two_way,
        doubts=one.doubts + other.doubts,
        notes=one.notes + other.notes,
    )


def _name(joints: Iterable[Joint]) -> None:
    count = 0
    for joint in joints:
        if joint.pairs > 1:
            joint.name = f"the merged event of pairs {count + 1}-{count + joint.pairs}"
        else:
            joint.name = f"pair {count + 1}" if joint.pairs else f"the event at {metres(joint.at_mm or 0)} m"
        count += joint.pairs


def _judge_link(link: Link, limits: FibreLimits) -> None:
    limit = limits.limit
    _name(link.joints)
    for joint in link.joints:
        if joint.loss is None:
            link.doubts.append(f"{joint.name} {joint.why}")
            continue
        if joint.pairs == 1 and 0 <= joint.loss <= limit:
            continue
        loses = f"{joint.name} loses {decibels(joint.loss)} dB"
        most = joint.pairs + link.hidden if joint.pairs else 1  # any hidden pair may be merged into this one
        if joint.loss > most * limit:
            times = f"{most} × " if most > 1 else ""
            link.fails.append(f"{loses}, over the limit of {times}{decibels(limit)}")
        elif joint.loss > limit:
            link.doubts.append(f"{loses}, which cannot be shared out among its pairs. Clean them, and retest")
        elif not joint.pairs:
            link.notes.append(f"{loses}, and is no planned connector")
        elif joint.pairs > 1:
            link.notes.append(f"{joint.pairs} pairs are too close to part, and are within the limit together")
        elif joint.loss < 0 and not link.two_way:
            link.notes.append(f"{joint.name} is a gainer: only a test from both ends shows its true loss")
    if link.hidden:
        link.doubts.append(
            f"{link.hidden} of the {limits.layout.pairs} pairs cannot be found: hidden or merged. "
            "Retest with a shorter pulse, or check the plan"
        )
    # A wrong length must not hide a bad connector in a stretch that it calls a cord.
    link.doubts += [
        f"a test cord loses {decibels(event.loss)} dB at {metres(event.at_mm)} m. Check the cords"
        for event in link.in_cords
        if event.loss > limit
    ]
    if limits.budget is not None and link.total > limits.budget:
        link.fails.append(
            f"the link loses {decibels(link.total)} dB, over its budget of {decibels(limits.budget)}"
        )


def _rises(before: Link, after: Link) -> list[tuple[Joint, int]]:
    return [
        (joint, joint.loss - earlier.loss)
        for joint, earlier in zip(after.joints, _counterparts(after, before), strict=True)
        if earlier and earlier.loss is not None and joint.loss is not None
    ]


def changes(before: Sequence[Fibre], after: Sequence[Fibre]) -> dict[int, LossChange]:
    """Each fibre's change in loss since the baseline, compared at the same wavelength."""
    found = {}
    for old, new in zip(before, after, strict=False):
        rises = [rise for a in old.links for b in new.links if a.nm == b.nm for _, rise in _rises(a, b)]
        if rises:
            then, now = _settings(old), _settings(new)
            found[new.number] = LossChange(max(rises), tuple(name for name in now if now[name] != then[name]))
    return found


def _settings(fibre: Fibre) -> dict[str, set[object]]:
    return {
        "pulse width": {shot.pulse for shot in fibre.shots},
        "group index": {shot.index for shot in fibre.shots},
        "direction": {shot.end for shot in fibre.shots},
        "launch cord": {round((shot.offset or shot.launch or 0) / 1000) for shot in fibre.shots},
    }
