"""The daemon's standard error, which is kept in a file across restarts."""

import json
import os

from .program import assert_no_sanitizer_report


class Log:
    def __init__(self, path):
        self.path = path
        self._entries = []
        self._read_bytes = 0
        path.touch()

    @property
    def text(self):
        return self.path.read_text(encoding="utf-8", errors="replace")

    def entries(self, message=None, **fields):
        """The JSON lines so far with this message and these fields, oldest first."""
        self._read_new_lines()
        if message is not None:
            fields["message"] = message
        return [
            entry
            for entry in self._entries
            if all(entry.get(name) == value for name, value in fields.items())
        ]

    def clear(self):
        """Checks the lines so far and forgets them, so that a long test does not slow down."""
        assert_no_sanitizer_report(self.text)
        self.path.write_bytes(b"")
        self._entries = []
        self._read_bytes = 0

    def drop_torn_line(self):
        """SIGKILL can end a write halfway, and the next start would go on with that line."""
        os.truncate(self.path, self.path.read_bytes().rfind(b"\n") + 1)

    def _read_new_lines(self):
        with self.path.open("rb") as file:
            file.seek(self._read_bytes)
            whole_lines, newline, _ = file.read().rpartition(b"\n")
        self._read_bytes += len(whole_lines) + len(newline)
        # Strict on purpose: a line that is not valid UTF-8 JSON fails the test.
        self._entries += [
            json.loads(line.decode()) for line in whole_lines.split(b"\n") if line.startswith(b"{")
        ]
