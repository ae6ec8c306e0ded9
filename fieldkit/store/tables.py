"""The schema. Records and attachments are the project; every other table is derived or local.

Loading SQLModel takes longer than the rest of the app's start. So queries are plain SQL, and this module is
imported only to create or upgrade a database.
"""

from collections.abc import Iterator

from sqlalchemy.dialects.sqlite import dialect
from sqlalchemy.schema import CreateIndex, CreateTable
from sqlmodel import Field, Index, SQLModel


class RecordRow(SQLModel, table=True):
    __tablename__ = "record"
    __table_args__ = (Index("record_of_rack", "rack", "kind"),)

    seq: int | None = Field(default=None, primary_key=True)  # the order of arrival here: parents first
    id: str = Field(unique=True)
    rack: str | None
    kind: str
    body: bytes
    signature: bytes


class AttachmentRow(SQLModel, table=True):
    __tablename__ = "attachment"

    seq: int | None = Field(default=None, primary_key=True)
    sha256: str = Field(unique=True)
    size: int
    content: bytes


class WaitingRow(SQLModel, table=True):
    """A record whose parents have not arrived yet."""

    __tablename__ = "waiting"

    id: str = Field(primary_key=True)
    body: bytes
    signature: bytes


class SummaryRow(SQLModel, table=True):
    __tablename__ = "summary"

    rack: str = Field(primary_key=True)
    name: str = Field(index=True)  # folded
    data: str


class MentionRow(SQLModel, table=True):
    """Finds the racks whose records name a cable, an instrument, a lot, a sign-off or a day."""

    __tablename__ = "mention"
    __table_args__ = ({"sqlite_with_rowid": False},)

    tag: str = Field(primary_key=True)
    rack: str = Field(primary_key=True)


class EntryRow(SQLModel, table=True):
    """What other racks may need to know of one attempt, or of a rack's plan."""

    __tablename__ = "entry"
    __table_args__ = (Index("entry_of_rack", "rack", "key", unique=True),)

    id: int | None = Field(default=None, primary_key=True)
    rack: str
    key: str
    data: str | None  # None once it is withdrawn


class EntryTagRow(SQLModel, table=True):
    __tablename__ = "entry_tag"
    __table_args__ = ({"sqlite_with_rowid": False},)

    tag: str = Field(primary_key=True)
    entry: int = Field(primary_key=True)
    role: int


class LinkRow(SQLModel, table=True):
    """Another rack's entry that offers a tag which this rack wants."""

    __tablename__ = "link"
    __table_args__ = ({"sqlite_with_rowid": False},)

    rack: str = Field(primary_key=True)
    entry: int = Field(primary_key=True, index=True)


class UnprovedRow(SQLModel, table=True):
    """The passes of a rack that their readings do not support. All its others have been checked."""

    __tablename__ = "unproved"

    rack: str = Field(primary_key=True)
    attempts: str


class JournalRow(SQLModel, table=True):
    """A sample of an attempt that is under way on this laptop."""

    __tablename__ = "journal"

    seq: int | None = Field(default=None, primary_key=True)
    start: str = Field(index=True)
    entry: str


class OpenStartRow(SQLModel, table=True):
    __tablename__ = "open_start"

    start: str = Field(primary_key=True)


class PreferenceRow(SQLModel, table=True):
    __tablename__ = "preference"

    name: str = Field(primary_key=True)
    value: str


class PlaceRow(SQLModel, table=True):
    __tablename__ = "place"

    id: str = Field(primary_key=True)
    data: str


class RouteRow(SQLModel, table=True):
    """Maps addresses to remotes. A USB stick can appear at several addresses, and several at one."""

    __tablename__ = "route"

    address: str = Field(primary_key=True)
    place: str = Field(primary_key=True)
    synced: str


class PackRow(SQLModel, table=True):
    __tablename__ = "pack"
    __table_args__ = (Index("pack_state", "place", "state"),)

    place: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    stamp: str
    state: str
    message: str
    records: str | None


class ChoreRow(SQLModel, table=True):
    __tablename__ = "chore"
    __table_args__ = ({"sqlite_with_rowid": False},)

    place: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)


def definitions() -> Iterator[str]:
    """The statements that create whichever tables and indexes a database lacks."""
    for table in SQLModel.metadata.sorted_tables:
        yield str(CreateTable(table, if_not_exists=True).compile(dialect=dialect()))
        for index in table.indexes:
            yield str(CreateIndex(index, if_not_exists=True).compile(dialect=dialect()))


def columns_of(table: str) -> list[str]:
    return SQLModel.metadata.tables[table].columns.keys()
