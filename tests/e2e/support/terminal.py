"""Runs a client command on a pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

from .program import BINARY, assert_no_sanitizer_report, clean_environment
from .wait import PATIENCE_S, wait_until


class Terminal:
    """A context manager. `screen` is all that the command has written so far."""

    def __init__(self, daemon, *arguments, columns=100, env=None):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        environment = {"HOOKLINE_SERVER": daemon.url, "NO_COLOR": "1"} | (env or {})
        self.process = subprocess.Popen(
            [BINARY, *map(str, arguments)],
            env=clean_environment(environment),
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        self._written = b""
        self._closed = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def screen(self):
        while not self._closed and select.select([self._master], [], [], 0)[0]:
            try:
                self._written += os.read(self._master, 65536)
            except OSError:
                self._closed = True
        return self._written.decode(errors="replace").replace("\r\n", "\n")

    def wait_for(self, text):
        wait_until(lambda: text in self.screen or self._closed, repr(text))
        assert text in self.screen

    def type(self, text):
        os.write(self._master, text.encode())

    def finish(self):
        """Returns the exit status."""
        wait_until(lambda: self.screen is not None and self._closed, "the command to end")
        assert_no_sanitizer_report(self.screen)
        return self.process.wait(PATIENCE_S)
