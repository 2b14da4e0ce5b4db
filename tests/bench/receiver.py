"""Runs the receiver of receiver/main.c and reads its tally."""

import contextlib
import mmap
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .options import Round
from .processes import Processes, free_port, is_listening

# The layout of `struct tally`.
COUNTS = struct.Struct("7q")
LATENCY_BYTES = 8
TALLY_BYTES = COUNTS.size + LATENCY_BYTES * 2**20

HOSTS_PER_NETWORK = 250


class Tally(NamedTuple):
    distinct: int
    repeats: int
    held: int
    refused: int
    connections: int
    last_arrival_us: int
    latency_count: int


@dataclass(frozen=True)
class Receiver:
    port: int
    certificate: Path | None
    memory: mmap.mmap

    def url(self, path: str, host: int = 0) -> str:
        network, number = divmod(host, HOSTS_PER_NETWORK)
        scheme = "https" if self.certificate else "http"
        return f"{scheme}://127.0.{network}.{number + 1}:{self.port}{path}"

    def tally(self) -> Tally:
        return Tally(*COUNTS.unpack_from(self.memory))

    def latencies_us(self, since: Tally) -> list[int]:
        count = self.tally().latency_count - since.latency_count
        offset = COUNTS.size + LATENCY_BYTES * since.latency_count
        return list(struct.unpack_from(f"{count}q", self.memory, offset))


def make_certificate(folder: Path) -> Path:
    """One file with a self-signed certificate and its key."""
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -days 1"
        " -subj /CN=receiver -addext subjectAltName=IP:127.0.0.1"
    )
    path = folder / "receiver.pem"
    path.write_bytes(subprocess.run(command.split(), capture_output=True, check=True).stdout)
    return path


@contextlib.contextmanager
def run_receiver(turn: Round, hosts: int = 1, tls: bool = False) -> Iterator[Receiver]:
    port = free_port()
    certificate = make_certificate(turn.folder) if tls else None
    program = turn.options.build / "tests/bench/receiver/receiver"
    path = turn.folder / "tally"
    with path.open("w+b") as file, Processes(turn.folder) as processes:
        file.truncate(TALLY_BYTES)
        memory = processes.enter_context(mmap.mmap(file.fileno(), TALLY_BYTES))
        command = [program, path, port, hosts] + ([certificate] if certificate else [])
        processes.start("receiver", command)
        processes.wait_until("the receiver to start", lambda: is_listening(port))
        yield Receiver(port, certificate, memory)
