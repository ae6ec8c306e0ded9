"""Every group of tables in one project's database."""

from fieldkit.store.attachments import Attachments
from fieldkit.store.database import Database
from fieldkit.store.derived import Index
from fieldkit.store.local import Journal, Preferences
from fieldkit.store.rack_links import LinkTables
from fieldkit.store.records import Records
from fieldkit.store.sync_state import Places


class Store:
    """The tables of one database. Only actions may use it."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.records, self.attachments = Records(database), Attachments(database)
        self.preferences, self.journal = Preferences(database), Journal(database)
        self.index, self.links = Index(database), LinkTables(database)
        self.places = Places(database)
