"""A WSGI application that records each visit in SQLite. $SYNCHRONOUS is that pragma's value."""

import os
import sqlite3
from collections.abc import Callable

database = sqlite3.connect("visits.db", timeout=60, isolation_level=None)
database.execute(f"PRAGMA synchronous = {os.environ['SYNCHRONOUS']}")
database.execute("CREATE TABLE IF NOT EXISTS visits (path)")


def application(
    request: dict[str, str], respond: Callable[[str, list[tuple[str, str]]], object]
) -> list[bytes]:
    database.execute("INSERT INTO visits VALUES (?)", (request["PATH_INFO"],))
    respond("204 No Content", [])
    return []
