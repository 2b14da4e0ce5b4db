"""Controls for the LD_PRELOAD shims of tests/preload. Changes apply to a running daemon."""

import ipaddress
import struct
import time


class Dns:
    """The only names that the daemon can resolve."""

    def __init__(self, folder):
        self._file = folder / "dns"
        self._log = folder / "dns-lookups"
        self._lines = {}
        self._log.touch()
        self.environment = {"SHIM_DNS_FILE": self._file, "SHIM_DNS_LOG": self._log}
        self.set("localhost", "127.0.0.1")

    def set(self, name, *addresses, delay_ms=0):
        """Maps a name to loopback addresses. With none, looking it up fails after the delay."""
        assert all(ipaddress.ip_address(address).is_loopback for address in addresses)
        self._lines[name] = f"{name} {delay_ms} {','.join(addresses) or '-'}\n"
        draft = self._file.with_suffix(".new")
        draft.write_text("".join(self._lines.values()))
        draft.replace(self._file)

    @property
    def lookups(self):
        """The names asked for so far."""
        return self._log.read_text().split()


class Clock:
    """The daemon's wall clock. Needs `shims=["clock"]`."""

    def __init__(self, folder):
        self._file = folder / "clock"
        self._offset_s = 0
        self._file.write_bytes(struct.pack("q", 0))
        self.environment = {"SHIM_CLOCK_FILE": self._file}

    def step(self, *, days=0, hours=0, seconds=0):
        """Moves it by whole seconds; backwards if negative."""
        self._offset_s += (days * 24 + hours) * 3600 + seconds
        with self._file.open("r+b") as file:
            file.write(struct.pack("q", self._offset_s))

    def now(self):
        return time.time() + self._offset_s


class Disk:
    """The disk under the daemon's database. Needs `shims=["disk"]`."""

    def __init__(self, folder, database):
        self._file = folder / "disk"
        self._broken = folder / "disk-broken"
        self.environment = {
            "SHIM_DISK_FILE": self._file,
            "SHIM_DISK_BROKEN": self._broken,
            "SHIM_DISK_PREFIX": database,
        }

    def fill(self, free_bytes=0):
        """Reports this much free space. At 0, the database's files also cannot grow."""
        draft = self._file.with_suffix(".new")
        with draft.open("wb") as file:
            file.truncate(free_bytes)
        draft.replace(self._file)

    def fail_syncs(self):
        self._broken.touch()

    def free(self):
        """Undoes `fill` and `fail_syncs`."""
        self._file.unlink(missing_ok=True)
        self._broken.unlink(missing_ok=True)
