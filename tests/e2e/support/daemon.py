"""Starts, signals and watches `hookline serve`."""

import re
import signal
import subprocess

from .client import Client
from .log import Log
from .program import BINARY, assert_no_sanitizer_report, clean_environment, run_hookline
from .settings import DEFAULTS, flatten, render
from .faults.shims import Clock, Disk, Dns
from .db.sqlite import SqliteFile
from .wait import PATIENCE_S, wait_until

# Matches both log formats.
LISTENING = re.compile(r'listening.*?address"?[:=]"?([^"\s]+).*\n')


class Daemon(Client):
    """A daemon with a folder of its own, which is also a Client of it.

    settings     A dictionary, flat or by section, laid over one default: loopback receivers are
                 allowed (`"egress.allow": None` undoes that). Or a file's whole text, as it is.
    database     A PostgresDatabase, or else a SqliteFile in its folder. `self.db` is for --db.
    arguments    More arguments for `serve`.
    env          More environment variables.
    shims        "clock" and "disk" enable `self.clock` and `self.disk`. `self.dns` always works.
    listen       The value of --listen; None leaves it to the settings. Port 0 changes each start.
    descriptors  The soft and hard limit on open files.
    token, tls   As for Client. The token defaults to `server.admin_token` of a dictionary.
    """

    def __init__(
        self,
        folder,
        settings=None,
        *,
        database=None,
        arguments=(),
        env=None,
        shims=(),
        listen="127.0.0.1:0",
        descriptors=None,
        token=None,
        tls=None,
    ):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder.resolve()
        self.config = self.folder / "hookline.conf"
        self.database = database or SqliteFile(self.folder / "hookline.db")
        self.db = self.database.location
        self.log = Log(self.folder / "stderr")
        self.dns = Dns(self.folder)
        self.clock = Clock(self.folder)
        self.disk = Disk(self.folder, self.folder / "hookline.db")
        self.arguments = list(arguments)
        self.env = dict(env or {})
        self.shims = shims
        self.listen = listen
        self.descriptors = descriptors
        self.output = None  # A descriptor to write to in place of the log's file.
        self.process = None
        self.settings = dict(DEFAULTS)
        self.configure(settings or {})
        super().__init__(None, token or self.settings.get("server.admin_token"), tls)

    @property
    def url(self):
        """What a client command takes as its server."""
        if self.address.startswith("unix:"):
            return self.address
        return f"{'https' if self.tls else 'http'}://{self.address}"

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    def configure(self, settings):
        """Rewrites the settings file: with changes from a dictionary (None removes), or as text."""
        if isinstance(settings, dict):
            self.settings.update(flatten(settings))
            settings = render(self.settings)
        self.config.write_text(settings, encoding="utf-8")

    def start(self):
        """Returns the daemon once it listens."""
        return self.wait_for_start(self.spawn())

    def wait_for_start(self, log_start):
        """The rest of `start`, after `spawn`."""
        match = self._wait(lambda: LISTENING.search(self.log.text, log_start), "it to listen")
        self.address = match[1]
        return self

    def start_refused(self):
        """Starts a daemon that should give up. Returns its exit status and what it said."""
        log_start = self.spawn()
        status = self.wait_for_exit()
        assert status > 0, f"exit status {status}:\n{self.log.text}"
        return status, self.log.text[log_start:]

    def signal(self, number):
        self.process.send_signal(number)

    def wait_for_exit(self):
        """Returns the exit status, which is negative for a signal."""
        try:
            return self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            self.process.wait()
            self.process = None
            self.disconnect()

    def stop(self):
        """SIGTERM, which must end in exit status 0."""
        self.signal(signal.SIGTERM)
        status = self.wait_for_exit()
        assert status == 0, f"exit status {status}:\n{self.log.text[-8000:]}"

    def kill(self):
        """SIGKILL."""
        self.signal(signal.SIGKILL)
        status = self.wait_for_exit()
        assert status == -signal.SIGKILL, f"it had already exited:\n{self.log.text[-8000:]}"
        self.log.drop_torn_line()

    def restart(self, settings=None):
        """Stops it if it runs, applies any changes to the settings, and starts it."""
        if self.process:
            self.stop()
        if settings is not None:
            self.configure(settings)
        return self.start()

    def reload(self, settings=None, *, accepted=True):
        """Applies any changes to the settings, sends SIGHUP, and returns what is logged."""
        if settings is not None:
            self.configure(settings)
        seen = len(self.log.entries())
        self.signal(signal.SIGHUP)
        outcomes = {"settings reloaded": True, "settings not reloaded": False}
        entry = self._wait(
            lambda: next((e for e in self.log.entries()[seen:] if e["message"] in outcomes), None),
            "the reload",
        )
        assert outcomes[entry["message"]] == accepted, entry
        return entry

    def age(self, *, minutes):
        """Lets time pass, for which it would close the idle connections of this client."""
        self.disconnect()
        self.clock.age(minutes=minutes)

    def wait_for_log(self, message=None, count=1, **fields):
        """Returns the matching log entries, once there are at least `count`."""
        return self._wait(
            lambda: len(found := self.log.entries(message, **fields)) >= count and found,
            f"{count} of {message!r} {fields} in the log",
        )

    def cli(self, *arguments, env=None, **options):
        """Runs a client command against this daemon. See run_hookline."""
        access = {"HOOKLINE_SERVER": self.url}
        if self.token:
            access["HOOKLINE_TOKEN"] = self.token
        options.setdefault("cwd", self.folder)
        return run_hookline(*arguments, env=access | self.dns.environment | (env or {}), **options)

    def sql(self, query, *parameters):
        """Rows as dictionaries, with `?` for a parameter. Works running or stopped."""
        return self.database.query(query, *parameters)

    def sql_value(self, query, *parameters):
        """The one value of a query's one row."""
        (row,) = self.sql(query, *parameters)
        (value,) = row.values()
        return value

    def finish(self):
        """The end of a test: a clean exit, no sanitizer report, a sound log and database."""
        print(f"--- the end of {self.log.path} ---\n{self.log.text[-4000:]}")
        self.disk.free()
        if self.process:
            self.stop()
        assert_no_sanitizer_report(self.log.text)
        self.log.entries()
        if self.address and self.database.exists():
            self.database.audit()

    def spawn(self):
        """Starts it without waiting. Returns where in the log's text this run starts."""
        assert self.process is None, "it is already running"
        command = [BINARY, "serve", "--config", self.config, "--db", self.db]
        command += ["--listen", self.listen] if self.listen else []
        if self.descriptors:
            command = ["/usr/bin/prlimit", f"--nofile={self.descriptors}", *command]
        controls = self.dns.environment | self.clock.environment | self.disk.environment
        log_start = len(self.log.text)
        with self.log.path.open("ab") as log:
            self.process = subprocess.Popen(
                [*map(str, command + self.arguments)],
                env=clean_environment(controls | self.env, self.shims),
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=self.output or log,
                stderr=self.output or log,
            )
        return log_start

    def _wait(self, condition, what):
        """Like wait_until, but fails at once if the daemon has exited."""

        def check():
            exited = self.process is None or self.process.poll() is not None
            value = condition()
            assert value or not exited, f"exited before {what}:\n{self.log.text[-8000:]}"
            return value

        return wait_until(check, what)
