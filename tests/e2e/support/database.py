"""Read-only SQL on a daemon's database, and the audit that ends each test."""

import contextlib
import sqlite3

from .wait import PATIENCE_S

# Pending, but not in the direct lane.
WAITING = "FROM delivery WHERE state = 0 AND lane <> 9"

# Each counter table, and the same numbers counted from the rows.
COUNTERS = {
    "SELECT pending, delivered, dead, cancelled, dead_letters FROM ledger": """
        SELECT total(state = 0), total(state = 1), total(state = 2), total(state = 3),
               (SELECT count(*) FROM dead_letter)
        FROM delivery""",
    "SELECT endpoint_key, waiting FROM backlog": (
        f"SELECT endpoint_key, count(*) {WAITING} GROUP BY 1"
    ),
    "SELECT minute, waiting FROM backlog_age": (
        f"SELECT starts_ms / 60000, count(*) {WAITING} GROUP BY 1"
    ),
    "SELECT endpoint_key, reason, letters FROM dead_letter_count": (
        "SELECT endpoint_key, reason, count(*) FROM dead_letter GROUP BY 1, 2"
    ),
    "SELECT key, kept FROM endpoint WHERE kept <> 0": """
        SELECT endpoint_key, count(*) FROM delivery
        WHERE replay_of IS NULL AND event_key <= (SELECT swept_key FROM ledger) GROUP BY 1""",
}

# Rows that must not exist.
FAULTS = {
    "pending in no lane, or finished in one": """
        SELECT key FROM delivery WHERE (state = 0) <> (lane IS NOT NULL)""",
    "behind an ordering key that nothing holds": """
        SELECT key FROM delivery AS d WHERE lane = 8 AND NOT EXISTS (
            SELECT 1 FROM delivery WHERE endpoint_key = d.endpoint_key
                AND ordering_key = d.ordering_key AND state = 0 AND lane <> 8)""",
    "pending for an endpoint that is gone": """
        SELECT key FROM delivery WHERE state = 0
            AND endpoint_key NOT IN (SELECT key FROM endpoint WHERE state <> 3)""",
    "without their event": """
        SELECT key FROM delivery WHERE event_key NOT IN (SELECT key FROM event)""",
    "without their endpoint": """
        SELECT key FROM delivery WHERE endpoint_key NOT IN (SELECT key FROM endpoint)""",
    "gone, though their attempts remain": """
        SELECT delivery_key FROM attempt WHERE delivery_key NOT IN (SELECT key FROM delivery)""",
    "in the DLQ but not dead": """
        SELECT delivery_key FROM dead_letter
        WHERE delivery_key NOT IN (SELECT key FROM delivery WHERE state = 2)""",
}


def connect(path):
    """A read-only connection, as a context manager that closes it."""
    return contextlib.closing(
        sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=PATIENCE_S)
    )


def query(path, sql, parameters=()):
    """The rows as dictionaries."""
    with connect(path) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(sql, parameters)]


def audit(path):
    """Fails unless the counters equal the rows and every pending delivery can still be reached."""
    with connect(path) as database:
        database.execute("BEGIN")
        for kept_sql, counted_sql in COUNTERS.items():
            kept, counted = (sorted(database.execute(sql)) for sql in (kept_sql, counted_sql))
            assert kept == counted, f"`{kept_sql}` gives {kept}, but the rows say {counted}"
        for fault, sql in FAULTS.items():
            keys = database.execute(sql).fetchall()
            assert not keys, f"{len(keys)} deliveries are {fault}"
