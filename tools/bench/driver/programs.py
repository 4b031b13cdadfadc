"""Real programs, unmodified. Each does a fixed amount of work, about 0.6 s of it on glibc."""

import functools
import gzip
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import memcached
import servers
from contenders import CHECKERS, RECORDED, Failed, Launcher, require
from machines import OnMachine
from workload import Effort, Sample, Workload


@dataclass(frozen=True)
class Job:
    launcher: Launcher
    programs: Path
    scratch: Path
    size: int


def sample(operations: int, seconds: float, cpu_seconds: float) -> Sample:
    return Sample(operations / seconds, cpu_seconds / operations)


def self_timed(job: Job, *command: str | Path) -> Sample:
    """For programs that check their own results, and leave their set-up out of the time."""
    done = job.launcher.run(command)
    seconds = done.find(rf"{job.size} operations in ([\d.]+) s$")[0]
    return sample(job.size, float(seconds), done.cpu_seconds)


def sqlite(mode: str, job: Job) -> Sample:
    return self_timed(job, job.programs / "sqlite-workload", mode, str(job.size))


def leveldb(mode: str, job: Job) -> Sample:
    program = job.programs / "leveldb-workload"
    return self_timed(job, program, mode, str(job.size), f"{job.scratch}/db")


def python(job: Job) -> Sample:
    script = Path(__file__).parent.parent / "programs/python_workload.py"
    return self_timed(job, sys.executable, script, str(job.size))


def kyoto(job: Job) -> Sample:
    done = job.launcher.run(["kccachetest", "order", "-th", "8", str(job.size // 8)])
    done.find(rf"^count: {job.size}$[\s\S]*^ok$")
    return sample(3 * job.size, done.seconds, done.cpu_seconds)  # Set, get and remove.


def tokyo(job: Job) -> Sample:
    command = ["tchmttest", "typical", f"{job.scratch}/db.tch", "8", str(job.size // 8)]
    done = job.launcher.run([*command, str(job.size)])
    done.find("^ok$")
    return sample(job.size, done.seconds, done.cpu_seconds)


@functools.cache
def repository(files: int) -> "tempfile.TemporaryDirectory[str]":
    """Of small files, half of which have a needle. It lasts until this process exits."""
    directory = tempfile.TemporaryDirectory(prefix="markword-benchmark-")
    stream = ["commit refs/heads/main", "committer a <a@localhost> 0 +0000", "data 0"]
    for number in range(files):
        text = f"{number} {'needle' if number % 2 else 'hay'}\n" + "more hay\n" * 50
        stream += [f"M 644 inline {number // 100}/{number}", f"data {len(text)}", text]
    require("git")
    subprocess.run(["git", "init", "--quiet", "--bare", directory.name], check=True)
    load = ["git", "-C", directory.name, "fast-import", "--quiet"]
    subprocess.run(load, input="\n".join(stream).encode(), check=True)
    return directory


def git_grep(job: Job) -> Sample:
    passes = 8
    search = ["grep", "--threads=4", "--count", "needle", *["main"] * passes]
    done = job.launcher.run(["git", "-C", repository(job.size).name, *search])
    if len(done.find(":1$")) != passes * job.size // 2:
        raise Failed("wrong result: git found another number of needles")
    return sample(passes * job.size, done.seconds, done.cpu_seconds)


def rocksdb(job: Job) -> Sample:
    keys = job.size // 4
    flags = ["--benchmarks=fillseq,readrandom", "--threads=4", "--compression_type=none"]
    done = job.launcher.run(["db_bench", *flags, f"--num={keys}", f"--db={job.scratch}"])
    done.find(rf"\({keys} of {keys} found\)")
    seconds = sum(job.size / float(rate) for rate in done.find(r" (\d+) ops/sec\b"))
    return sample(2 * job.size, seconds, done.cpu_seconds)


@functools.cache
def prose(size: int) -> bytes:
    generator = random.Random(1)
    words = [generator.randbytes(generator.randint(1, 5)).hex() for _ in range(5000)]
    page = " ".join(generator.choices(words, k=50_000)).encode()  # Far beyond deflate's window.
    return (page * (size // len(page) + 1))[:size]


def pigz(job: Job) -> Sample:
    text = job.scratch / "text"
    text.write_bytes(prose(job.size))
    done = job.launcher.run(["pigz", "--processes", "4", "--stdout", text])
    if gzip.decompress(done.output) != prose(job.size):
        raise Failed("wrong result: pigz changed the text")
    return sample(job.size, done.seconds, done.cpu_seconds)


def served(serve: Callable[[Launcher, Path, int], servers.Served], job: Job) -> Sample:
    return sample(*serve(job.launcher, job.scratch, job.size))


def start_processes(job: Job) -> Sample:
    runs = [job.launcher.run(["true"]) for _ in range(job.size)]
    return sample(job.size, sum(r.seconds for r in runs), sum(r.cpu_seconds for r in runs))


@dataclass
class Program(Workload):
    name: str
    run: Callable[[Job], Sample]
    size: int
    summary: str
    recordable: bool = True  # Not if it is ended by a kill, or takes no lock.

    def admits(self, contender: str) -> bool:
        if contender in CHECKERS:
            return self.run is not start_processes
        return self.recordable if contender == RECORDED else super().admits(contender)

    def measure(self, launcher: Launcher, effort: Effort) -> Sample:
        size = max(1, round(self.size * effort.scale / 8)) * 8  # Divides evenly among threads.
        with tempfile.TemporaryDirectory(prefix="markword-benchmark-") as scratch:
            return self.run(Job(launcher, effort.build / "tools/bench", Path(scratch), size))


def programs() -> list[Workload]:
    bind = functools.partial
    idle = [
        Program("sqlite-scan", bind(sqlite, "scan"), 4_000_000, "one thread of several scans"),
        Program("sqlite-insert", bind(sqlite, "insert"), 800_000, "4 inserters, 4 connections"),
        Program("sqlite-shared", bind(sqlite, "shared"), 600_000, "4 readers, one connection"),
        Program("leveldb-write", bind(leveldb, "write"), 100_000, "4 writers"),
        Program("leveldb-read", bind(leveldb, "read"), 600_000, "8 readers"),
        Program("kyoto", kyoto, 400_000, "kccachetest order -th 8"),
        Program("tokyo", tokyo, 400_000, "tchmttest typical on 8 threads"),
        Program("git-grep", git_grep, 16_000, "4 threads search a commit of small files"),
        Program(
            "mariadb",
            bind(served, servers.mariadb),
            20_000,
            "8 sysbench clients read and write",
            recordable=False,
        ),
        Program(
            "bind9",
            bind(served, servers.bind),
            60_000,
            "4 workers answer dnsperf",
            recordable=False,
        ),
        Program(
            "memcached",
            bind(served, memcached.serve),
            200_000,
            "2 workers serve 4 connections on loopback",
            recordable=False,
        ),
        Program("rocksdb", rocksdb, 48_000, "db_bench fillseq and readrandom on 4 threads"),
        Program("python", python, 200_000, "4 threads compute on items from a queue.Queue"),
        Program("pigz", pigz, 16_000_000, "4 threads compress text; an operation is a byte"),
    ]
    return [
        *idle,
        Program(
            "process-start", start_processes, 200, "true(1) starts and exits", recordable=False
        ),
        # Tokyo Cabinet yields while it holds locks. On busy CPUs even glibc's time varies tenfold.
        *(OnMachine("loaded", program) for program in idle if program.run is not tokyo),
        *(OnMachine("quota", program) for program in idle),
    ]
