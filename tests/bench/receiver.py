"""Runs the receiver of receiver/main.c and reads its tally."""

import contextlib
import mmap
import os
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .options import Round
from .processes import Processes, free_port, is_listening

# The layout of `struct tally`.
COUNTS = struct.Struct("8q")
LATENCY_BYTES = 8
TALLY_BYTES = COUNTS.size + LATENCY_BYTES * 2**20

HOSTS_PER_NETWORK = 250
DOMAIN = "hooks.test"
SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"

# From the root down: each certificate's name and extension.
CHAIN = {
    "root": "basicConstraints=critical,CA:TRUE",
    "intermediate": "basicConstraints=critical,CA:TRUE",
    "leaf": f"subjectAltName=DNS:*.{DOMAIN}",
}


class Tally(NamedTuple):
    distinct: int
    repeats: int
    held: int
    refused: int
    connections: int
    resumed: int
    last_arrival_us: int
    latency_count: int


class Tls(NamedTuple):
    tickets: int  # for each connection


RESUMING = Tls(tickets=2)  # as OpenSSL and nginx do by default
NOT_RESUMING = Tls(tickets=0)


def address_of(host: int) -> str:
    network, number = divmod(host, HOSTS_PER_NETWORK)
    return f"127.0.{network}.{number + 1}"


@dataclass(frozen=True)
class Receiver:
    port: int
    memory: mmap.mmap
    authorities: Path | None  # with TLS, the bundle to trust
    environment: dict[str, str]  # for a sender, so that it finds the hosts' names

    def url(self, path: str, host: int = 0) -> str:
        if self.authorities:
            return f"https://host-{host}.{DOMAIN}:{self.port}{path}"
        return f"http://{address_of(host)}:{self.port}{path}"

    def tally(self) -> Tally:
        return Tally(*COUNTS.unpack_from(self.memory))

    def latencies_us(self, since: Tally) -> list[int]:
        count = self.tally().latency_count - since.latency_count
        offset = COUNTS.size + LATENCY_BYTES * since.latency_count
        return list(struct.unpack_from(f"{count}q", self.memory, offset))


def make_chain(folder: Path) -> tuple[Path, Path]:
    """Returns what a server needs, and the system's CA bundle with the root added."""
    issuer: list[str] = []
    for name, extension in CHAIN.items():
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
        command += ["-subj", f"/CN={name}", "-addext", extension, "-config", os.devnull]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.crt", *issuer]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        issuer = ["-CA", f"{name}.crt", "-CAkey", f"{name}.key"]

    def join(name: str, *parts: str) -> Path:
        (folder / name).write_bytes(b"".join((folder / part).read_bytes() for part in parts))
        return folder / name

    served = join("served.pem", "leaf.crt", "intermediate.crt", "leaf.key")
    return served, join("authorities.pem", SYSTEM_BUNDLE, "root.crt")


def name_hosts(turn: Round, hosts: int) -> dict[str, str]:
    """Returns the environment in which getaddrinfo knows the hosts, and no others."""
    names = turn.folder / "names"
    names.write_text("".join(f"host-{n}.{DOMAIN} 0 {address_of(n)}\n" for n in range(hosts)))
    library = turn.options.build / "tests/preload/dns.so"
    return {"LD_PRELOAD": str(library), "SHIM_DNS_FILE": str(names)}


@contextlib.contextmanager
def run_receiver(turn: Round, hosts: int = 1, tls: Tls | None = None) -> Iterator[Receiver]:
    port = free_port()
    path = turn.folder / "tally"
    command = [turn.options.build / "tests/bench/receiver/receiver", path, port, hosts]
    authorities, environment = None, {}
    if tls:
        served, authorities = make_chain(turn.folder)
        command += [served, tls.tickets]
        environment = name_hosts(turn, hosts)
    with path.open("w+b") as file, Processes(turn.folder) as processes:
        file.truncate(TALLY_BYTES)
        memory = processes.enter_context(mmap.mmap(file.fileno(), TALLY_BYTES))
        processes.start("receiver", command)
        processes.wait_until("the receiver to start", lambda: is_listening(port))
        yield Receiver(port, memory, authorities, environment)
