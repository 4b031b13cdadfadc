"""Who is measured, and how a process is started on their locks."""

import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

BASELINE = "glibc"
PRELOADED = "markword"
RECORDED = "recorded"
LINKED = "linked"
CHECKERS = ("checked", "tsan", "helgrind")  # Of lock order.

NOT_OFFERED = 77
TRUST = "MARKWORD_TRUSTED_FILTERS"  # A fact about the machine, which tools/benchmark passes on.
COUNTERS = re.compile(r"markword: pid \d+ \(.*\):((?: \w+=\d+)+)(?: \(no more bias.*\))?")


class Failed(Exception):
    """A run crashed, hung or gave a wrong result."""


class Missing(Exception):
    """Something optional is not installed or not built."""


class NotOffered(Exception):
    """The contender has no such kind of lock, or this machine cannot be made so."""


def require(*needs: str | Path) -> None:
    for need in needs:
        if isinstance(need, Path) and not need.exists():
            raise Missing(f"{need} is not built")
        if isinstance(need, str) and not shutil.which(need):
            raise Missing(f"{need} is not installed")


@dataclass(frozen=True)
class Contender:
    name: str
    micro: Sequence[str | Path]  # The command that runs a microbenchmark.
    environment: dict[str, str] = field(default_factory=dict)
    needs: Sequence[Path] = ()
    wrapper: Sequence[str | Path] = ()  # Goes before every command.
    is_slow: bool = False  # It runs only if it is asked for.


def all_contenders(build: Path, options: dict[str, str]) -> list[Contender]:
    programs = build / "tools/bench"
    preload = build / "lib/libmarkword-preload.so"
    # LD_PRELOAD cannot hold a path with spaces.
    search_path = filter(None, [str(preload.parent), os.environ.get("LD_LIBRARY_PATH")])
    loader = {"LD_PRELOAD": preload.name, "LD_LIBRARY_PATH": ":".join(search_path)}
    markword = build / "tools/markword/markword"
    record = (markword, "record", f"--output={build}/benchmark.profile", "--")
    check = (markword, "check", f"--output={build}/benchmark.check", "--")
    # Preloaded, ThreadSanitizer sees every lock but no memory access: a rebuild would cost more.
    tsan = {"LD_PRELOAD": "libtsan.so.2", "TSAN_OPTIONS": "exitcode=0:symbolize=0"}
    helgrind = ("valgrind", "--quiet", "--tool=helgrind", "--history-level=none")

    def hotspot(name: str, *flags: str) -> Contender:
        # The compiler would otherwise merge adjacent critical sections.
        java = ["java", "-XX:-EliminateLocks", "-XX:+UseSerialGC", "-XX:-PrintWarnings", *flags]
        return Contender(name, [*java, "-cp", programs / "micro-hotspot.jar", "Synchronized"])

    return [
        Contender(BASELINE, [programs / "micro-pthread"]),
        Contender(PRELOADED, [programs / "micro-pthread"], loader | options, [preload]),
        Contender(RECORDED, [], options, [markword, preload], record),
        Contender("checked", [], options, [markword, preload], check),
        Contender("tsan", [], tsan, is_slow=True),
        Contender("helgrind", [], wrapper=helgrind, is_slow=True),
        Contender(LINKED, [programs / "micro-linked"], options),
        Contender("adaptive", [programs / "micro-adaptive"]),
        *(Contender(name, [programs / f"micro-{name}"]) for name in ("nsync", "abseil", "tbb")),
        hotspot("hotspot", "-XX:-UseBiasedLocking"),
        hotspot("hotspot-biased", "-XX:+UseBiasedLocking", "-XX:BiasedLockingStartupDelay=0"),
    ]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Finished:
    output: bytes
    seconds: float
    cpu_seconds: float

    def find(self, pattern: str) -> list[str]:
        matches = re.findall(pattern, self.output.decode(errors="replace"), re.MULTILINE)
        if not matches:
            raise Failed(f"wrong result: no {pattern!r} in {self.output[-300:]!r}")
        return matches


@dataclass(frozen=True)
class Server:
    process: "subprocess.Popen[bytes]"
    is_child: bool  # Of that process.

    @property
    def pid(self) -> int:
        pid = self.process.pid
        if self.process.poll() is not None:
            raise ProcessLookupError
        children = Path(f"/proc/{pid}/task/{pid}/children")
        return int(children.read_text().split()[0]) if self.is_child else pid


class Launcher:
    """Starts processes for one contender, free of the caller's own preload and options."""

    def __init__(self, contender: Contender, patience: float, stats: bool = False) -> None:
        require(*contender.needs, *contender.wrapper[:1])
        self.contender = contender
        self.patience = patience
        self.counters: dict[str, int] = {}
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if name != "LD_PRELOAD" and (name == TRUST or not name.startswith("MARKWORD_"))
        }
        self.environment |= contender.environment | ({"MARKWORD_STATS": "on"} if stats else {})

    def run(self, command: Sequence[str | Path]) -> Finished:
        require(command[0], *(word for word in command if isinstance(word, Path)))
        command = [*self.contender.wrapper, *command]
        typed = shlex.join(map(str, command))
        cpu_before, start = children_cpu_seconds(), time.perf_counter()
        try:
            process = subprocess.run(
                command, env=self.environment, capture_output=True, timeout=self.patience
            )
        except subprocess.TimeoutExpired:
            raise Failed(f"{typed} was still running after {self.patience:g} s") from None
        seconds = time.perf_counter() - start
        if process.returncode == NOT_OFFERED:
            raise NotOffered
        if process.returncode != 0:
            last_words = (process.stderr or process.stdout).decode(errors="replace").strip()[-300:]
            raise Failed(f"{typed} ended with status {process.returncode}: {last_words!r}")
        self.read_diagnostics(process.stderr)
        return Finished(process.stdout, seconds, children_cpu_seconds() - cpu_before)

    @contextmanager
    def server(self, command: Sequence[str], output: int, **variables: str) -> Iterator["Server"]:
        """Kills it in the end."""
        require(command[0])
        words, environment = [*self.contender.wrapper, *command], self.environment | variables
        with subprocess.Popen(words, env=environment, stdout=output, stderr=output) as process:
            server = Server(process, self.contender.name == "checked")
            try:
                yield server
            finally:
                with suppress(OSError, IndexError):  # It has ended.
                    os.kill(server.pid, signal.SIGKILL)

    def read_diagnostics(self, stderr: bytes) -> None:
        """Keeps the runtime's counters. Anything else from it means that an option was refused."""
        for line in re.findall(r"markword: (?!recorded ).*", stderr.decode(errors="replace")):
            if not (match := COUNTERS.fullmatch(line)):
                raise Failed(line)
            self.counters = {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", match[1])}
