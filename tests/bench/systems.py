"""The systems under test. Each is a set of processes with a port that takes events."""

import contextlib
import http.client
import json
import os
import shlex
import shutil
import signal
import string
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .load import to_json
from .options import BenchError, Round
from .processes import PATIENCE_S, Processes, free_port, is_listening
from .receiver import Receiver

RIVALS = Path(__file__).with_name("rivals")

Headers = dict[str, str] | None


class System(Processes):
    warm_up_s = 1
    concurrency = 64  # deliveries at once

    def __init__(self, turn: Round) -> None:
        super().__init__(turn.folder)
        self.turn = turn
        self.port = free_port()

    def unfinished(self) -> int:
        """Deliveries that should have arrived by now, where the system can say."""
        return 0

    def profiled(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


Start = Callable[[System, Receiver], None]


class Hookline(System):
    is_meant_to_drain = True
    url = ""  # of a PostgreSQL database, in place of the file

    def __init__(self, turn: Round, database: Path | None = None, is_tuned: bool = True) -> None:
        super().__init__(turn)
        self.database = database or turn.folder / "hookline.db"
        self.tuning = [f"delivery.endpoint_concurrency={self.concurrency}"] if is_tuned else []

    def command(self, port: int, settings: Sequence[str]) -> list[object]:
        """No file of the user's applies."""
        options = self.turn.options
        command: list[object] = [self.turn.program, "serve", "--config", os.devnull]
        command += ["--db", self.url or self.database, "--listen", f"127.0.0.1:{port}"]
        command += ["--allow", "127.0.0.0/8", "--set", "server.shutdown_grace=1s"]
        for setting in [*self.tuning, *settings, *options.settings]:
            command += ["--set", setting]
        return command

    def launch(self, settings: Sequence[str] = (), preload: str = "") -> float:
        """Returns the seconds until it was ready."""
        if preload:
            libraries = self.turn.options.build / "tests/preload"
            self.environment["LD_PRELOAD"] = str(libraries / preload)
        started = time.monotonic()
        self.start("hookline", self.command(self.port, settings), signal.SIGTERM)
        self.wait_until("Hookline to be ready", self.is_ready, pause_s=0.001)
        return time.monotonic() - started

    def launch_for(self, receiver: Receiver, preload: str = "") -> None:
        self.environment |= receiver.environment
        trust = [f"delivery.ca_file={receiver.authorities}"] if receiver.authorities else []
        self.launch(trust, preload)

    def add_node(self, name: str, settings: Sequence[str]) -> None:
        self.start(name, self.command(free_port(), settings), signal.SIGTERM)

    def connect(self) -> contextlib.closing[http.client.HTTPConnection]:
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_S))

    def is_ready(self) -> bool:
        with self.connect() as connection, contextlib.suppress(ConnectionError):
            connection.request("GET", "/readyz")
            return connection.getresponse().status == 200
        return False

    def call(self, route: str, body: object = None, headers: Headers = None) -> Any:
        """A GET, or a POST if there is a body."""
        with self.connect() as connection:
            return json.loads(exchange(connection, route, body, headers))

    def deliveries(self) -> dict[str, int]:
        """The count in each state."""
        return dict(self.call("/v1/status")["deliveries"])

    def unfinished(self) -> int:
        states = self.deliveries()
        return states["pending"] + states["dead"] if self.is_meant_to_drain else 0

    def disk_bytes(self) -> int:
        files = self.database.parent.glob(f"{self.database.name}*")
        return sum(file.stat().st_size for file in files)

    @contextlib.contextmanager
    def profiled(self) -> Iterator[None]:
        options = self.turn.options
        with Processes(self.folder) as profiler:
            if options.perf:
                command: list[object] = ["perf", "record", *shlex.split(options.perf_options)]
                command += ["-o", options.output / f"{self.turn.name}.perf"]
                command += ["-p", self.children["hookline"].pid]
                profiler.start("perf", command, signal.SIGINT)
            yield
            profiler.check()


def exchange(
    connection: http.client.HTTPConnection, route: str, body: object = None, headers: Headers = None
) -> bytes:
    if body is None:
        connection.request("GET", route)
    else:
        connection.request("POST", route, to_json(body), headers or {})
    response = connection.getresponse()
    content = response.read()
    if response.status >= 300:
        raise BenchError(f"{route} answered {response.status}: {content!r}")
    return content


def start_node(system: System, script: str, store_port: int, receiver: Receiver) -> None:
    system.warm_up_s = 3  # for the JIT compiler
    system.environment |= receiver.environment
    arguments = [store_port, system.port, system.concurrency, receiver.authorities or ""]
    for role in ("worker", "intake"):
        system.start(role, ["node", RIVALS / script, role, *arguments])
        system.wait_for_log(role, "ready\n")


def start_bullmq(system: System, receiver: Receiver) -> None:
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    command += ["--appendonly", "yes", "--appendfsync", "always"]
    system.start("redis", command, signal.SIGTERM)
    system.wait_for_log("redis", "Ready to accept connections")
    start_node(system, "bullmq.js", port, receiver)


def postgres_program(name: str) -> str:
    """Debian keeps the server's programs off the PATH."""
    versions = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(versions[-1]) if versions else name


def start_postgres(system: System) -> int:
    """Returns its port."""
    port = free_port()
    data = system.folder / "postgres"
    data.mkdir(mode=0o700)
    account: dict[str, Any] = {}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        account = {"user": "postgres", "group": "postgres", "extra_groups": []}
        shutil.chown(data, "postgres", "postgres")
    initdb = [postgres_program("initdb"), "--auth=trust", "--no-sync", "-U", "postgres", str(data)]
    subprocess.run(initdb, cwd=data, stdout=subprocess.DEVNULL, check=True, **account)
    command = [postgres_program("postgres"), "-D", data, "-p", port, "-h", "127.0.0.1", "-k", ""]
    command += ["--fsync=on", "--synchronous_commit=on", "--jit=off", "--max_wal_size=4GB"]
    command += ["--autovacuum_naptime=1s", "--lc_messages=C"]
    system.start("postgres", command, signal.SIGQUIT, **account)
    system.wait_for_log("postgres", "ready to accept connections")
    return port


def start_graphile(system: System, receiver: Receiver) -> None:
    start_node(system, "graphile.js", start_postgres(system), receiver)


def nginx_program() -> str:
    return shutil.which("nginx") or "/usr/sbin/nginx"


def start_nginx(system: System, receiver: Receiver) -> None:
    template = string.Template((RIVALS / "nginx.conf").read_text())
    text = template.safe_substitute(intake_port=system.port, receiver_port=receiver.port)
    (system.folder / "nginx.conf").write_text(text)
    command = [nginx_program(), "-e", "stderr", "-p", system.folder, "-c", "nginx.conf"]
    system.start("nginx", command, signal.SIGTERM)
    system.wait_until("nginx to start", lambda: is_listening(system.port))
