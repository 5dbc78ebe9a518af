"""Starts the command from a process that has done its imports and loaded the model, which is most of what a run costs.

Each run is still `main` in a process of its own, with its caller's streams, environment, folder and umask. It is forked
for a stand-in, which the caller starts in its place and which ends with its status. Our modules that only some commands
import are left for them to import, but for the model's. This is for Linux only: elsewhere such a fork is not safe.
"""

import atexit
import copy
import gc
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

# Python and the libraries that are preloaded read these as they start, which a fork cannot do again.
READ_AT_THE_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "TOKENIZERS_", "ORT_")
READ_LATER = "PYTHON_KEYRING"
LIBRARIES = "filelock importlib.metadata numpy pydantic.fields pydantic.main re2 sqlcipher3 sqlite_vec".split()
STAND_IN = """
import _socket, marshal, posix, sys
line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
line.connect(sys.argv[1])
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
order = marshal.dumps((sys.argv[2:], posix.environ, posix.getcwd(), posix.umask(0)))
line.sendmsg([order], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
status = line.recv(8)
line.recv(1)
sys.exit(int(status) if status else "The forked command crashed or was killed.")
"""


def share_the_model():
    """Vaults in this process load the default model once between them, unless its files are looked for elsewhere."""
    from vault.search.embedding import default

    def paths():
        return list(map(default.path_of, default.FILES))

    load, usual_paths = default.DefaultEmbedder, paths()
    loaded = cache(load)
    default.DefaultEmbedder = lambda: copy.copy(loaded()) if paths() == usual_paths else load()


def share_the_command_tree():
    """Typer builds it anew for every run, from the signatures of all commands."""
    import typer

    typer.main.get_command = cache(typer.main.get_command)


def _read_at_the_start(environment):
    names = [name for name in environment if name.startswith(READ_AT_THE_START) and not name.startswith(READ_LATER)]
    return {name: environment[name] for name in names}


class Parent:
    """The process that is forked. It is started when it is first needed."""

    def __init__(self, folder):
        self._address, self._environment = str(Path(folder, "socket")), dict(os.environ)
        self._starting, self._process, self._owner = threading.Lock(), None, os.getpid()

    def suits(self, environment):
        """Not a test that has itself forked, since it may have mounts or limits of its own."""
        return os.getpid() == self._owner and _read_at_the_start(environment) == _read_at_the_start(self._environment)

    def stand_in(self):
        with self._starting:
            if self._process is None:
                command, pipe = [sys.executable, "-P", __file__, self._address], subprocess.PIPE
                self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self._environment, cwd="/")
                assert self._process.stdout.readline() == b"listening\n"
        return [sys.executable, "-ISc", STAND_IN, self._address]

    def end(self):
        if self._process:
            self._process.communicate()


parent = None


@contextmanager
def offered():
    global parent
    with tempfile.TemporaryDirectory() as folder:
        parent = Parent(folder)
        try:
            yield
        finally:
            parent.end()


def command(environment):
    """What to start in place of `python -m vault_cli`, or None if only that will do."""
    return parent.stand_in() if sys.platform == "linux" and parent and parent.suits(environment) else None


def _load():
    from vault.base import own_process

    own_process.prepare()
    for name in ("vault_cli.main", "vault_cli.app", *LIBRARIES):
        import_module(name)
    share_the_model()
    share_the_command_tree()
    import_module("vault.search.embedding.default").DefaultEmbedder()
    import_module("typer").main.get_command(sys.modules["vault_cli.app"].app)
    for name in [name for name in sys.modules if name.startswith("huggingface_hub")]:
        del sys.modules[name]  # it reads the environment as it is imported, and tests give it other caches
    gc.freeze()  # a collection would copy every page


def _fork_for_each_caller(address):
    """Returns the line to a caller, in a child. The parent exits when its input closes."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(address)
        listener.listen()
        os.write(1, b"listening\n")
        while 0 not in select.select([0, listener], [], [])[0]:
            line, _ = listener.accept()
            if os.fork() == 0:
                return line
            line.close()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    os._exit(0)


def _take_the_place_of(line):
    import fcntl

    order, streams, *_ = socket.recv_fds(line, 1 << 18, 3)
    arguments, environment, folder, umask = marshal.loads(order)
    # The line closes if the stand-in is killed, and then so is this process.
    fcntl.fcntl(line, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(line, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(line, fcntl.F_SETFL, os.O_ASYNC)
    os.setsid()
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        os.dup2(streams[number], number)
        os.close(streams[number])
        mode, buffering = "w" if number else "r", 1 if name == "stderr" or os.isatty(number) else -1
        stream = os.fdopen(number, mode, buffering, errors=getattr(sys, name).errors, newline="\n", closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.environb.clear()
    os.environb.update(environment)
    os.chdir(folder)
    os.umask(umask)
    sys.argv[:] = [str(Path(sys.modules["vault_cli"].__file__).with_name("__main__.py")), *arguments]
    sys.path.insert(0, folder)


def _run(line):
    """It ends as Python does, but without freeing every object, which would take as long as most commands."""
    try:
        sys.modules["vault_cli.main"].main()
    except SystemExit as end:
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        line.send(b"%d" % (end.code or 0))
        os._exit(0)


if __name__ == "__main__":
    _load()
    caller = _fork_for_each_caller(sys.argv[1])
    _take_the_place_of(caller)
    _run(caller)
