"""Starts the real command line by forking a process that has its imports loaded.

Each command is still a process of its own, with its own environment, signals, git and HTTP. Only the half second that
Python spends on imports and patterns is shared. Run as a script, this file is the process that forks.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from functools import cache

_LONGEST_REQUEST = 1 << 20
_LOADED_ON_DEMAND = (
    "github",
    "gitlab",
    "jinja2.sandbox",
    "markdown_it",
    "rich.table",
    "tenacity",
    "tree_sitter",
    "yaml",
)
_PATTERN_METHODS = ("search", "match", "fullmatch", "findall", "finditer", "split", "sub")


class Forked:
    """A running command, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, news, out, err):
        self.args, self._news, self._streams = arguments, news, (out, err)
        self.pid = int(news.recv(64))
        self.returncode = None

    def send_signal(self, number):
        os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def communicate(self, timeout=None):
        with self._news, self._streams[0], self._streams[1]:
            if not select.select([self._news], [], [], timeout)[0]:
                os.killpg(self.pid, signal.SIGKILL)
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = int(self._news.recv(64))
            for stream in self._streams:
                stream.seek(0)
            return tuple(stream.read() for stream in self._streams)


class Forker:
    """Runs the backportbot that lies in the folder `source`. It ends with the process that made it."""

    def __init__(self, source):
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lock = threading.Lock()
        env = {name: os.environ[name] for name in ("PATH", "LANG") if name in os.environ}
        with theirs:
            command = [sys.executable, "-P", __file__]
            self._process = subprocess.Popen(command, stdin=theirs, env=env | {"PYTHONPATH": str(source)})
        atexit.register(self._end)

    def start(self, arguments, cwd, env):
        news, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        out, err = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115 (`communicate` closes them)
        request = json.dumps([arguments, str(cwd), {name: str(value) for name, value in env.items()}]).encode()
        with self._lock, theirs:
            socket.send_fds(self._requests, [request], [theirs.fileno(), out.fileno(), err.fileno()])
        return Forked(arguments, news, out, err)

    def _end(self):
        self._requests.close()
        self._process.wait()


@cache
def forker(source):
    return Forker(source)


def _load():
    import backportbot

    for module in pkgutil.walk_packages(backportbot.__path__, "backportbot."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for name in _LOADED_ON_DEMAND:
        importlib.import_module(name)
    _compile_patterns()
    gc.freeze()  # so that a child's collector does not copy every page


def _compile_patterns():
    """Each command would compile anew the ones that it uses."""
    for pattern in [each for each in gc.get_objects() if type(each).__name__ == "_CompiledOnUse"]:
        for method in _PATTERN_METHODS:
            getattr(pattern, method)


def _serve():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would each command
    requests = socket.socket(fileno=os.dup(0))
    waiting = {}  # a child's pidfd: its pid, and the socket that hears how it ended
    while True:
        for ready in select.select([requests, *waiting], [], [])[0]:
            if ready is not requests:
                _tell_end(ready, *waiting.pop(ready))
                continue
            request, descriptors, *_ = socket.recv_fds(requests, _LONGEST_REQUEST, 3)
            if not request:
                return
            news, out, err = descriptors
            pid = os.fork()
            if pid == 0:
                _become(*json.loads(request), news, out, err)
            os.close(out)
            os.close(err)
            waiting[os.pidfd_open(pid)] = pid, news


def _tell_end(pidfd, pid, news):
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    os.close(pidfd)
    with socket.socket(fileno=news) as listener:
        if not select.select([listener], [], [], 0)[0]:  # readable means that nobody listens any more
            listener.send(str(code).encode())


def _become(arguments, cwd, env, news, out, err):
    """Turns this child into the command. It never returns."""
    code = 1
    try:
        os.setsid()
        os.write(news, str(os.getpid()).encode())
        for source, target in ((os.open(os.devnull, os.O_RDONLY), 0), (out, 1), (err, 2)):
            os.dup2(source, target)
        os.closerange(3, 1024)
        os.environ.clear()
        os.environ.update(env)
        os.chdir(cwd)
        time.tzset()
        tempfile.tempdir = None
        sys.argv = ["backportbot", *arguments]
        importlib.import_module("backportbot.__main__")
    except SystemExit as ending:
        code = int(ending.code or 0)
    except BaseException:
        traceback.print_exc()
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


if __name__ == "__main__":
    _load()
    _serve()
