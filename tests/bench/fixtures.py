"""Large databases. The daemon creates each, and the scripts in sql/ fill it."""

import contextlib
import datetime
import hashlib
import os
import shutil
import sqlite3
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from .options import BenchError, Options, Round
from .receiver import Receiver, run_receiver
from .systems import Hookline

SCRIPTS = Path(__file__).with_name("sql")
MIGRATIONS = Path(__file__).parents[2] / "migrations/sqlite"

PLAN = """
    CREATE TEMP TABLE plan AS
    SELECT :events AS events, :endpoints AS endpoints, :active AS active, :now_ms AS now_ms,
           :is_history AS is_history, key AS first_endpoint, last_key + :endpoints AS first_event
    FROM endpoint, ledger WHERE id = 'customer-0'"""


@dataclass(frozen=True)
class Fixture:
    script: str
    events: int
    endpoints: int
    active: int  # the endpoints that have events

    def shrunk(self, divisor: int) -> "Fixture":
        sizes = (self.events, self.endpoints, self.active)
        return Fixture(self.script, *(max(1, size // divisor) for size in sizes))

    def __str__(self) -> str:
        return f"{self.script}-{self.events}-for-{self.active}-of-{self.endpoints}"


FIXTURES = {
    "crowded": Fixture("waiting", 1_000_000, endpoints=1, active=1),
    "few-1x": Fixture("waiting", 1_000_000, endpoints=10_000, active=1000),
    "few-10x": Fixture("waiting", 10_000_000, endpoints=100_000, active=1000),
    "all-1x": Fixture("waiting", 1_000_000, endpoints=10_000, active=10_000),
    "all-10x": Fixture("waiting", 10_000_000, endpoints=100_000, active=100_000),
    "history-1x": Fixture("history", 100_000, endpoints=100, active=100),
    "history-10x": Fixture("history", 1_000_000, endpoints=100, active=100),
}


def fixture_of(turn: Round) -> Fixture:
    return FIXTURES[turn.name].shrunk(turn.options.shrink)


def folder_of(options: Options) -> Path:
    """It changes with the schema and the scripts, and daily, so that nothing in it expires."""
    digest = hashlib.sha256()
    for path in sorted([*MIGRATIONS.glob("*.sql"), *SCRIPTS.glob("*.sql")]):
        digest.update(path.read_bytes())
    return options.output / "databases" / f"{datetime.date.today()}-{digest.hexdigest()[:8]}"


@contextlib.contextmanager
def keeping_fixtures(options: Options) -> Iterator[None]:
    """Removes stale databases first, and the rest afterwards unless some run asked to keep them."""
    folder = folder_of(options)
    for stale in set(folder.parent.glob("*")) - {folder}:
        shutil.rmtree(stale)
    is_kept = options.keep or options.prepare or folder.exists()
    try:
        yield
    finally:
        if not is_kept:
            shutil.rmtree(folder.parent, ignore_errors=True)


def connect(path: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def fill(path: Path, fixture: Fixture) -> None:
    facts = {"now_ms": time.time_ns() // 10**6, "is_history": fixture.script == "history"}
    with connect(path) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        database.execute(PLAN, vars(fixture) | facts)
        for script in ("events", fixture.script):
            database.executescript((SCRIPTS / f"{script}.sql").read_text())
        database.execute("PRAGMA journal_mode = WAL")


def prepare(turn: Round) -> Path:
    """The scenario's database, made unless it is there."""
    path = folder_of(turn.options) / f"{fixture_of(turn)}.db"
    if not path.exists():
        print(f"Making {path.name}", file=sys.stderr)
        draft = turn.folder / "draft.db"
        with run_receiver(turn) as receiver, Hookline(turn, draft) as daemon:
            daemon.launch()
            daemon.call("/v1/endpoints", {"id": "customer-0", "url": receiver.url("/dead")})
        fill(draft, fixture_of(turn))
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft, path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
        os.sync()
    return path


def aim_endpoints(path: Path, receiver: Receiver, open_for_ms: int = 0) -> None:
    """Points them at this round's receiver, and may open the breakers of those with a backlog."""
    url = receiver.url("/dead")
    with connect(path) as database:
        database.execute("UPDATE endpoint SET url = ?, host = ?", (url, urlsplit(url).netloc))
        if open_for_ms:
            database.execute(
                "UPDATE endpoint SET breaker_until_ms = ?, breaker_cooldown_ms = ?"
                " WHERE key IN (SELECT endpoint_key FROM backlog)",
                (time.time_ns() // 10**6 + open_for_ms, open_for_ms),
            )
    os.sync()


def check_waiting(turn: Round, daemon: Hookline) -> None:
    pending = daemon.deliveries()["pending"]
    if pending < fixture_of(turn).events:
        raise BenchError(f"only {pending} deliveries of {fixture_of(turn)} are waiting")
