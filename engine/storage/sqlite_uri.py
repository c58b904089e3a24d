"""The former name of `database_uri`."""

from engine.storage.database import database_uri

sqlite_uri = database_uri
