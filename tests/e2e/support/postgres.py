"""Databases on a PostgreSQL server, and SQL on them."""

import contextlib
import datetime
import secrets
from urllib.parse import quote

import psycopg2
import psycopg2.extras

from .audit import audit

# A cast that leaves JSON as the text that it is in SQLite.
JSON_AS_TEXT = psycopg2.extensions.new_type((114, 3802), "JSON", lambda text, _: text)


def as_in_sqlite(value):
    if isinstance(value, datetime.datetime):
        utc = value.astimezone(datetime.timezone.utc).replace(tzinfo=None)
        return utc.isoformat(" ", "milliseconds")
    return bytes(value) if isinstance(value, memoryview) else value


class PostgresDatabase:
    """`url` is for --db. It logs in as `name`, which owns the database and has no other rights.

    The methods are the superuser's, with `hookline` on the search path. They match SqliteFile's.
    """

    def __init__(self, folder, port, name):
        self.name = name
        self.password = secrets.token_hex(8)
        self.url = f"postgresql://{name}@/{name}?host={quote(str(folder))}&port={port}"
        self.location = self.url
        self._server = {"host": str(folder), "port": port, "user": "postgres"}

    def create(self):
        with contextlib.closing(psycopg2.connect(**self._server)) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(f"CREATE ROLE {self.name} LOGIN PASSWORD '{self.password}'")
            cursor.execute(f"CREATE DATABASE {self.name} OWNER {self.name}")
        return self

    def empty(self):
        """Makes it as good as new, in a fraction of the time that a new one takes."""
        self.write(
            f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                    WHERE datname = '{self.name}' AND pid <> pg_backend_pid();
                DROP SCHEMA IF EXISTS hookline, public CASCADE;
                CREATE SCHEMA public AUTHORIZATION {self.name}"""
        )

    def loopback_url(self, port=None):
        """With a password, for a private server: at its own port, or that of a relay to it."""
        address = f"127.0.0.1:{port or self._server['port']}"
        return f"postgresql://{self.name}:{self.password}@{address}/{self.name}"

    def connect(self):
        """A psycopg2 connection, as a context manager that closes it. It does not autocommit."""
        connection = psycopg2.connect(
            dbname=self.name, options="-c search_path=public,hookline", **self._server
        )
        psycopg2.extensions.register_type(JSON_AS_TEXT, connection)
        return contextlib.closing(connection)

    def query(self, sql, *parameters):
        """The rows as dictionaries, with times as SQLite's views give them. It commits."""
        if parameters:
            sql = sql.replace("%", "%%").replace("?", "%s")
        with self.connect() as connection, connection:
            cursor = connection.cursor(cursor_factory=psycopg2.extras.RealDictCursor)
            cursor.execute(sql, parameters or None)
            return [{name: as_in_sqlite(it) for name, it in row.items()} for row in cursor]

    def write(self, script):
        """Runs statements in one transaction."""
        with self.connect() as connection, connection:
            connection.cursor().execute(script)

    @contextlib.contextmanager
    def write_lock(self):
        """Every write transaction of a daemon begins by reading this table."""
        with self.connect() as connection:
            connection.cursor().execute("LOCK TABLE cluster")
            yield

    def exists(self):
        """Whether a daemon has made its tables."""
        return bool(self.query("SELECT 1 FROM pg_namespace WHERE nspname = 'hookline'"))

    def contents(self):
        """Every value in its tables, as bytes. What the files still hold is the server's affair."""
        with self.connect() as connection:
            cursor = connection.cursor()
            cursor.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'hookline'")
            values = []
            for (table,) in cursor.fetchall():
                cursor.execute(f"SELECT * FROM {table}")
                values += [as_in_sqlite(value) for row in cursor for value in row]
        return b" ".join(it if isinstance(it, bytes) else str(it).encode() for it in values)

    def audit(self):
        with self.connect() as connection:
            connection.set_session("REPEATABLE READ", readonly=True)
            audit(connection.cursor())


class PostgresDatabases:
    """Lends out empty databases of the server whose socket is in `folder`."""

    def __init__(self, folder, port=5432):
        self.folder = folder
        self._port = port
        self._spare = []

    def create(self):
        return PostgresDatabase(self.folder, self._port, f"test_{secrets.token_hex(6)}").create()

    @contextlib.contextmanager
    def borrow(self):
        database = self._spare.pop() if self._spare else self.create()
        yield database
        database.empty()
        self._spare.append(database)
