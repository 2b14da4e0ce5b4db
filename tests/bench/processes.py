"""Starts and stops a system's processes, and reads what they cost."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

from .options import BenchError

PATIENCE_S = 120
TICK_US = 1e6 / os.sysconf("SC_CLK_TCK")

# Positions in /proc/PID/stat after the name. Each time includes that of finished children.
PARENT = 1
USER_TICKS = (11, 13)
SYSTEM_TICKS = (12, 14)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def read_proc(pid: int, name: str) -> str:
    """Empty if the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def read_stat(pid: int, name: str = "stat") -> list[str]:
    return read_proc(pid, name).rpartition(")")[2].split()


class Processes(contextlib.ExitStack):
    """Processes that are measured together and, on leaving, stopped in reverse order."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        # A machine's own OpenSSL settings may prefer a much slower key exchange than the default.
        self.environment = {"PATH": os.environ["PATH"], "OPENSSL_CONF": os.devnull}

    def __exit__(self, *exception: Any) -> Literal[False]:
        """Tells the type checker that no exception is swallowed."""
        super().__exit__(*exception)
        return False

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def start(
        self, name: str, command: list[object], stop: int = signal.SIGKILL, **popen: Any
    ) -> None:
        with self.log(name).open("wb") as log:
            child = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=self.environment,
                **popen,
            )
        self.children[name] = child
        self.callback(child.wait)
        self.callback(child.send_signal, stop)

    def check(self) -> None:
        for name, child in self.children.items():
            if child.poll() is not None:
                tail = self.log(name).read_text(errors="replace")[-1000:]
                raise BenchError(f"{name} ended with status {child.returncode}: {tail}")

    def wait_until(self, what: str, is_true: Callable[[], bool], pause_s: float = 0.02) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not is_true():
            self.check()
            if time.monotonic() > deadline:
                raise BenchError(f"waited {PATIENCE_S} s for {what}")
            time.sleep(pause_s)

    def wait_for_log(self, name: str, text: str) -> None:
        self.wait_until(f"{name} to start", lambda: text in self.log(name).read_text())

    def family(self) -> Iterator[int]:
        """The children and all their descendants."""
        offspring: dict[int, list[int]] = {}
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            if stat := read_stat(pid):
                offspring.setdefault(int(stat[PARENT]), []).append(pid)
        waiting = [child.pid for child in self.children.values()]
        while waiting:
            pid = waiting.pop()
            waiting += offspring.get(pid, [])
            yield pid

    def cpu_us(self) -> tuple[float, float]:
        """User and system time so far."""
        stats = [stat for pid in self.family() if (stat := read_stat(pid))]
        user, system = (
            sum(int(stat[at]) for stat in stats for at in positions)
            for positions in (USER_TICKS, SYSTEM_TICKS)
        )
        return user * TICK_US, system * TICK_US

    def thread_ticks(self) -> Counter[int]:
        """The CPU time so far of each living thread of the children, by its id."""
        ticks: Counter[int] = Counter()
        for child in self.children.values():
            for thread in os.listdir(f"/proc/{child.pid}/task"):
                if stat := read_stat(child.pid, f"task/{thread}/stat"):
                    ticks[int(thread)] = int(stat[USER_TICKS[0]]) + int(stat[SYSTEM_TICKS[0]])
        return ticks

    def pss_mib(self) -> float:
        text = "".join(read_proc(pid, "smaps_rollup") for pid in self.family())
        lines = (line for line in text.splitlines() if line.startswith("Pss:"))
        return sum(int(line.split()[1]) for line in lines) / 1024
