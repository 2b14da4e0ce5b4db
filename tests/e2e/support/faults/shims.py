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
    """The daemon's clocks. Needs `shims=["clock"]`."""

    def __init__(self, folder):
        self._file = folder / "clock"
        self._offset_s = 0
        self._server_offset_s = 0
        self._monotonic_offset_s = 0
        self._file.write_bytes(struct.pack("qqq", 0, 0, 0))
        self.environment = {"SHIM_CLOCK_FILE": self._file}

    def step(self, *, days=0, hours=0, seconds=0, with_server=True):
        """Moves the date by whole seconds; backwards if negative.

        A node goes by its PostgreSQL server's clock, so that seems to move too unless told not to.
        """
        step_s = (days * 24 + hours) * 3600 + seconds
        self._offset_s += step_s
        self._server_offset_s += step_s if with_server else 0
        self._write()

    def age(self, *, minutes):
        """Advances the monotonic clock. A sleeping thread finds out when something wakes it."""
        self._monotonic_offset_s += minutes * 60
        self._write()

    def _write(self):
        offsets_s = self._offset_s, self._server_offset_s, self._monotonic_offset_s
        with self._file.open("r+b") as file:
            file.write(struct.pack("qqq", *offsets_s))

    def now(self):
        return time.time() + self._offset_s


def set_size(path, size_bytes):
    draft = path.with_suffix(".new")
    with draft.open("wb") as file:
        file.truncate(size_bytes)
    draft.replace(path)


class Disk:
    """The disk under the daemon's database. Needs `shims=["disk"]`."""

    def __init__(self, folder, database):
        self._file = folder / "disk"
        self._capacity = folder / "disk-capacity"
        self._broken = folder / "disk-broken"
        self._database = database
        self.environment = {
            "SHIM_DISK_FILE": self._file,
            "SHIM_DISK_CAPACITY": self._capacity,
            "SHIM_DISK_BROKEN": self._broken,
            "SHIM_DISK_PREFIX": database,
        }

    def fill(self, free_bytes=0):
        """Leaves this much free space, whatever the daemon writes or removes."""
        set_size(self._file, free_bytes)

    def fill_once(self):
        """Takes all the space that is free now. What the daemon removes, it may use again."""
        files = self._database.parent.glob(f"{self._database.name}*")
        set_size(self._capacity, sum(file.stat().st_size for file in files))

    def fail_checkpoints(self):
        """Fails each sync of the main file. For a commit's sync, see Power.fail_sync_of."""
        self._broken.symlink_to(self._database)

    def free(self):
        """Undoes all of those."""
        self._capacity.unlink(missing_ok=True)
        self._file.unlink(missing_ok=True)
        self._broken.unlink(missing_ok=True)
