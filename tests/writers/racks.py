"""Racks worked with real evidence, for the tests of what goes on paper."""

import math
import re
from dataclasses import replace
from decimal import Decimal
from io import BytesIO

import pypdfium2
from PIL import Image, ImageDraw

from fieldkit.actions.instruments import register
from fieldkit.actions.project.attachment import Attachment
from fieldkit.actions.steps.fibre import practice
from fieldkit.actions.steps.log import give_practice_logs
from fieldkit.actions.work import attempts, corrections
from fieldkit.actions.work.attempts import Submission
from fieldkit.readers.procedures import built_in_procedures
from fieldkit.rules.model.attempt import Source
from tests import support
from tests.support import SERIAL, do

ODD = "=SUM(A1) ../Стойка <b>é & [/]"
LEVEL = Submission(
    {
        axis: {"samples": [[Decimal(at) / 2, deg] for at in range(6)]}
        for axis, deg in (("x", "0.03"), ("y", "-0.02"))
    },
    Source.INSTRUMENT,
    instruments=[("level", SERIAL)],
)


def hold(drop, seconds=900):
    samples = [
        [s, f"{4.6 - drop * (1 - math.exp(-s / 700)) + (s * 7 % 3) / 2000:.3f}"]
        for s in range(0, seconds + 1, 5)
    ]
    return replace(support.hold_entry(), readings={"medium": "water", "samples": samples})


def picture(kind="JPEG", size=(640, 480)):
    image = Image.linear_gradient("L").resize(size).convert("RGB")
    ImageDraw.Draw(image).ellipse((size[0] * 0.3, size[1] * 0.2, size[0] * 0.7, size[1] * 0.8), "teal")
    image.save(file := BytesIO(), kind)
    return file.getvalue()


def work(project, rack, until="sign-moved", *, logs=True, tiny=True):
    """Clean passes in a practice project. Without `logs`, those steps are waived."""
    today = project.clock.now().date()
    if not project.state.register.find("otdr", practice.SERIAL):
        register.enter(
            project,
            "otdr",
            practice.SERIAL,
            "Simulator",
            today.replace(day=1),
            today.replace(today.year + 1, day=1),
        )
    with project.writing():
        while (step := project.progress(rack).next).id != until:
            if step.step.kind == "fibre":
                practice.record_synthetic(project, rack, step.id, tiny=tiny)
            elif step.step.kind == "log" and logs:
                give_practice_logs(project, rack, step.id, dead_nvlink=False)
            elif step.step.kind in ("level", "hold"):
                attempts.record(project, rack, step.id, LEVEL if step.step.kind == "level" else hold(0.03))
            else:
                do(project, rack, step.id)
            assert project.progress(rack)[step.id].done, project.progress(rack)[step.id].cells


def trouble(project, rack, *, tiny=True):
    """A waiver, a photo, a typed and marginal level, a leak, a dirty connector and a deviation."""
    work(project, rack, "receive", tiny=tiny)
    photo = Attachment("../crate.jpg", picture())
    attempts.fail(project, rack, "receive", "The shock sensor had tripped.", files=[photo])
    corrections.waive(
        project, rack, "receive", "Inspected in full: no damage.", supervisor=support.supervisor(project)
    )
    work(project, rack, "level")
    attempts.record(project, rack, "level", support.level_entry("3.1"))
    attempts.record(project, rack, "level", support.level_entry("1.4"))
    work(project, rack, "pressure-hold")
    attempts.record(project, rack, "pressure-hold", hold(0.3, 330))
    work(project, rack, "otdr")
    practice.record_synthetic(project, rack, "otdr", dirt=True, tiny=tiny)
    (dirty,) = (item for item, cell in project.progress(rack)["otdr"].cells.items() if not cell.sound)
    do(project, rack, "inspect-clean", dirty)
    corrections.note(
        project, rack, "Anchored before the floor was signed for.", step_id="anchor", deviation=True
    )
    work(project, rack, tiny=tiny)


def pages(pdf):
    """Each page's text, on one line."""
    with pypdfium2.PdfDocument(pdf) as document:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in document]


def script_names(pdf, *own):
    """The step IDs and snake_case names in a PDF's text, apart from the user's `own` texts.

    An ID of one word, such as `level`, cannot be told from plain English.
    """
    with pypdfium2.PdfDocument(pdf) as document:
        text = "\n".join(page.get_textpage().get_text_range() for page in document)
    # pdfium joins a word that is broken at a hyphen, and marks the place.
    text = re.sub(r"[\x02\ufffe]", "-", text.replace("\r", ""))
    for allowed in (*own, "gpu_burn", "all_reduce_perf"):  # programs go by their own names
        text = text.replace(allowed, "")
    ids = {step["id"] for procedure in built_in_procedures() for step in procedure["steps"]}
    names = {name for name in re.findall(r"\w+(?:[-.]\w+)*", text) if "." not in name}
    return {name for name in names if "_" in name or ("-" in name and name in ids)}
