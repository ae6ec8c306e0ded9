"""Recording a step on a full rack of the large project, beside a bare commit."""

from sqlmodel import Field, Session, SQLModel, create_engine, text

from fieldkit.actions.steps.form import confirm
from tests.benchmarks.projects import opened
from tests.benchmarks.timing import ratio, seconds
from tests.support import answers_for

RACKS, ROUNDS = 40, 5
STEP = "flow-control"  # the last that is ticked. A signature rests on it, which is then checked again


class Bare(SQLModel, table=True):
    id: int | None = Field(default=None, primary_key=True)
    body: bytes


def recording(projects):
    engine = create_engine(f"sqlite:///{projects.scratch / 'bare.db'}")
    ours, theirs = [], []
    with opened(projects.copy(projects.large)) as project, engine.connect() as connection:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):  # as durable as ours
            connection.execute(text(f"PRAGMA {pragma}"))
        Bare.__table__.create(connection)
        connection.commit()
        session = Session(connection)

        def commit():
            session.add(Bare(body=bytes(500)))
            session.commit()

        for rack in project.racks()[-RACKS:]:
            progress, before = project.progress(rack.id), project.version
            answers = answers_for(progress, progress[STEP].step)
            for _ in range(ROUNDS):
                ours.append(seconds(confirm, project, rack.id, STEP, answers, again=True))
                theirs.append(seconds(commit))
            assert project.version == before + ROUNDS
    engine.dispose()
    yield ratio("Recording a step on a full rack", ours, theirs, "a bare SQLModel commit", 15)
