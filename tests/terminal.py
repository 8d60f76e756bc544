"""The real program in a real pseudo-terminal, and what a person would see there."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

TAB, ENTER, ESCAPE, CTRL_C, DOWN, PAGE_DOWN, BACKSPACE = "\t", "\r", "\x1b", "\x03", "\x1b[B", "\x1b[6~", "\x7f"
CTRL_A = "\x01"


class Terminal:
    def __init__(self, arguments, cwd, env, columns=80, rows=24):
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self._ours, theirs = pty.openpty()
        self.screen.write_process_input = self.type
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        command = [sys.executable, "-m", "backportbot", *map(str, arguments)]
        env = env | {"TERM": "xterm-256color", "PYTHONUTF8": "1"}
        self.process = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    @property
    def text(self):
        return "\n".join(line.rstrip() for line in self.screen.display).strip("\n")

    def type(self, keys):
        os.write(self._ours, keys.encode())
        return self

    def wait_for(self, *words):
        """Until the screen shows them all."""
        deadline = time.monotonic() + 90
        while not all(word in self.text for word in words):
            assert self._read() and time.monotonic() < deadline, f"{words} never came:\n{self.text}"
        return self

    def finish(self):
        deadline = time.monotonic() + 90
        while self._read():
            assert time.monotonic() < deadline, self.text
        assert "Traceback" not in self.text, self.text
        return self.process.wait()

    def _read(self):
        """False once the program has closed the terminal."""
        if not select.select([self._ours], [], [], 1)[0]:
            return True
        try:
            written = os.read(self._ours, 1 << 16)
        except OSError:
            return False
        self._stream.feed(written)
        return bool(written)
