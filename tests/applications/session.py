"""One run of a scenario: an ordinary user, a fresh home, and either glibc's locks or markword's."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

NOBODY = 65534
USER, GROUP = (NOBODY, NOBODY) if os.getuid() == 0 else (os.getuid(), os.getgid())
USER_NAME = "tester"
AS_USER = ["setpriv", "--inh-caps=-all", "--ambient-caps=-all"]
if os.getuid() == 0:
    AS_USER += [f"--reuid={USER}", f"--regid={GROUP}", "--clear-groups"]

PATIENCE = 240  # Seconds. Only a hang takes so long.


@dataclass
class Process:
    pid: int
    command: str
    filters: int  # How many seccomp filters it has, beyond those that the test inherited.
    preloaded: bool


def seccomp_filters(directory):
    status = (directory / "status").read_text()
    return int(status.partition("Seccomp_filters:")[2].split()[0])


def processes():
    """Every live process in the namespace but this one."""
    found = []
    inherited = seccomp_filters(Path("/proc/self"))
    for directory in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):  # It is ending.
            preloaded = b"libmarkword-preload.so" in (directory / "maps").read_bytes()
            filters = seccomp_filters(directory) - inherited
            # Last, as it is empty if the process has ended and cut its map short.
            command = (directory / "cmdline").read_text().replace("\0", " ")
            if command and directory.name != "1":
                found.append(Process(int(directory.name), command, filters, preloaded))
    return found


def check_counters(report, threaded):
    """The runtime has not stood aside, and in a threaded program it has put a thread to sleep."""
    assert "left to glibc:" not in report, report[:2000]
    assert re.search("parks=[1-9]" if threaded else "parks=", report), report[:2000]


class Session:
    def __init__(self, home, markword):
        """`markword` is the path of the command, or None for glibc."""
        self.home = home
        self.markword = markword
        self.environment = {
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "PATH": "/usr/bin:/usr/sbin:/bin",
            "TMPDIR": str(home),
        }
        home.mkdir()
        os.chown(home, USER, GROUP)
        self.log_file = self.write("log", "")

    def write(self, name, text):
        path = self.home / name
        path.write_text(text)
        os.chown(path, USER, GROUP)
        return path

    def log(self):
        """What every program has written to standard error."""
        return self.log_file.read_text(errors="replace")

    def start(self, *command, stats=True, stdout=None):
        runner = [self.markword, "run", *["--stats"] * stats, "--"] if self.markword else []
        with self.log_file.open("a") as log:
            return subprocess.Popen(
                [*AS_USER, *runner, *command],
                cwd=self.home,
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=stdout or log,
                stderr=log,
                text=True,
            )

    def finish(self, process, stdin=None):
        output = process.communicate(stdin, timeout=PATIENCE)[0]
        assert process.returncode == 0, f"{process.args} ended with {process.returncode}: {output}"
        return output

    def run(self, *command, stdin=None):
        return self.finish(self.start(*command, stdout=subprocess.PIPE), stdin)

    def run_together(self, commands):
        started = [self.start(*command, stdout=subprocess.PIPE) for command in commands]
        return [self.finish(process) for process in started]

    def wait_for(self, condition, process):
        """Returns the first true value of `condition`. The process must last until then."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert process.poll() is None, f"{process.args} ended with {process.returncode}"
            assert time.monotonic() < deadline, f"{process.args} hangs"
            time.sleep(0.05)
        return value

    def wait_for_log(self, pattern, process):
        self.wait_for(lambda: re.search(pattern, self.log()), process)

    def stop(self, server):
        server.terminate()
        self.finish(server)

    def end(self):
        """Kills all that the session has left, and waits until it is gone."""
        while left := processes():
            for process in left:
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)

    def check_not_logged(self, pattern):
        lines = [line for line in self.log().splitlines() if re.search(pattern, line)]
        assert not lines, lines

    def check_served(self, name, *, threaded=True):
        """By their stats lines, the processes of this name have run on markword's locks."""
        lines = re.findall(rf"markword: pid \d+ \({re.escape(name)}.*?\): (.*)", self.log())
        assert bool(lines) == bool(self.markword), f"{name} printed {len(lines)} stats lines"
        if self.markword:
            check_counters("\n".join(lines), threaded)

    def check_serving(self, pid, *, threaded=True):
        """By its dump, a live process runs on markword's locks. This needs no option set."""
        if self.markword:
            dump = subprocess.check_output([self.markword, "dump", str(pid)], text=True)
            check_counters(dump, threaded)

    def check_sandboxed(self, pattern):
        """A process whose command matches has a filter, and all with one have the right locks."""
        confined = [process for process in processes() if process.filters > 0]
        assert any(re.search(pattern, process.command) for process in confined), confined
        assert all(p.preloaded == bool(self.markword) for p in confined), confined
