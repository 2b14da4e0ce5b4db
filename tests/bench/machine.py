"""Describes the hardware and the versions that a run used."""

import json
import os
import platform
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from .options import Options
from .results import number
from .systems import nginx_program, postgres_program


def first_match(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match.group(1) if match else "unknown"


def output_of(*command: object) -> str:
    run = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    return run.stdout + run.stderr


def sync_ms(folder: Path) -> float:
    times_s = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(50):
            started = time.monotonic()
            file.write(bytes(8192))
            os.fdatasync(file)
            times_s.append(time.monotonic() - started)
    return statistics.median(times_s) * 1000


def versions(options: Options) -> str:
    programs: dict[str, list[object]] = {
        "Hookline": [options.build / "hookline", "--version"],
        "Node.js": ["node", "--version"],
        "Redis": ["redis-server", "--version"],
        "PostgreSQL": [postgres_program("postgres"), "--version"],
        "nginx": [nginx_program(), "-v"],
    }
    found = {
        name: first_match(r"(\d+(\.\d+)+)", output_of(*command))
        for name, command in programs.items()
    }
    found |= json.loads(Path(__file__).with_name("package.json").read_text())["dependencies"]
    return ", ".join(f"{name} {version}" for name, version in found.items())


def describe_machine(options: Options) -> dict[str, str]:
    """Call it before the run, while the load is still that of others."""
    processor = first_match(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = output_of("df", "--output=fstype", options.work).split()[-1]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return {
        "Processor": f"{len(os.sched_getaffinity(0))} cores of {processor}",
        "Memory": f"{memory_gib:.0f} GiB",
        "Disk": f"{file_system}; {number(sync_ms(options.work))} ms to append 8 KiB and sync",
        "System": f"{system}, Linux {first_match(r'([0-9.]+)', platform.release())}",
        "Load average before the run": f"{os.getloadavg()[0]:.1f}",
        "Versions": versions(options),
        "Optimisation": first_match(r".* (-O\w*)", (options.build / "flags").read_text()),
    }
