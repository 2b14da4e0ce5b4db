"""Where the program under test is, and how to run it apart from the caller's environment."""

import os
import re
import subprocess
from pathlib import Path

from .wait import PATIENCE_S

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("HOOKLINE_BUILD", "build")
BINARY = BUILD / "hookline"

SANITIZER_REPORT = re.compile(r"^==\d+==.*Sanitizer|^\S+: runtime error: |^SUMMARY: \w+Sanitizer")


def shim_path(name):
    path = BUILD / "tests" / "preload" / f"{name}.so"
    assert path.exists(), f"{path} is missing: run `make preloads`"
    return path


def clean_environment(extra=None, shims=()):
    """An environment with only what the harness needs. The resolver is always stubbed."""
    environment = {
        name: value for name, value in os.environ.items() if re.fullmatch(r"\w+SAN_OPTIONS", name)
    }
    # The shims load ahead of the sanitizer's runtime, which by default refuses that.
    environment["ASAN_OPTIONS"] = environment.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    environment["LD_PRELOAD"] = ":".join(str(shim_path(name)) for name in ("dns", *shims))
    environment.update({name: str(value) for name, value in (extra or {}).items()})
    return environment


def assert_no_sanitizer_report(stderr):
    if any(SANITIZER_REPORT.search(line) for line in stderr.splitlines()):
        raise AssertionError(f"a sanitizer found a fault:\n{stderr[-8000:]}")


def run_hookline(*arguments, env=None, text=True, **options):
    """Runs a command to its end and returns the CompletedProcess, whatever its exit status.

    A crash or a sanitizer report fails the test. `options` go to subprocess.run: `input`, `cwd`.
    """
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("timeout", PATIENCE_S)
    result = subprocess.run(
        [BINARY, *map(str, arguments)],
        env=clean_environment(env),
        capture_output=True,
        encoding="utf-8" if text else None,
        **options,
    )
    assert_no_sanitizer_report(result.stderr if text else result.stderr.decode(errors="replace"))
    assert result.returncode >= 0, f"killed by signal {-result.returncode}: {result.stderr}"
    return result
