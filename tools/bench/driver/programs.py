"""Real programs, unmodified. Each does a fixed amount of work, about 0.6 s of it on glibc."""

import functools
import gzip
import random
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import memcached
from contenders import RECORDED, Failed, Finished, Launcher
from workload import Effort, Sample, Workload


@dataclass(frozen=True)
class Job:
    launcher: Launcher
    programs: Path
    scratch: Path
    size: int


def find(pattern: str, done: Finished) -> list[str]:
    matches = re.findall(pattern, done.output.decode(errors="replace"), re.MULTILINE)
    if not matches:
        raise Failed(f"wrong result: no {pattern!r} in {done.output[-300:]!r}")
    return matches


def sample(operations: int, seconds: float, cpu_seconds: float) -> Sample:
    return Sample(operations / seconds, cpu_seconds / operations)


def self_timed(job: Job, *command: str | Path) -> Sample:
    """For programs that check their own results, and leave their set-up out of the time."""
    done = job.launcher.run(command)
    seconds = find(rf"{job.size} operations in ([\d.]+) s$", done)[0]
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
    find(rf"^count: {job.size}$[\s\S]*^ok$", done)
    return sample(3 * job.size, done.seconds, done.cpu_seconds)  # Set, get and remove.


def rocksdb(job: Job) -> Sample:
    keys = job.size // 4
    flags = ["--benchmarks=fillseq,readrandom", "--threads=4", "--compression_type=none"]
    done = job.launcher.run(["db_bench", *flags, f"--num={keys}", f"--db={job.scratch}"])
    find(rf"\({keys} of {keys} found\)", done)
    seconds = sum(job.size / float(rate) for rate in find(r" (\d+) ops/sec\b", done))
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


def serve_cache(job: Job) -> Sample:
    return sample(*memcached.serve(job.launcher, job.scratch, job.size))


def start_processes(job: Job) -> Sample:
    runs = [job.launcher.run(["true"]) for _ in range(job.size)]
    return sample(job.size, sum(r.seconds for r in runs), sum(r.cpu_seconds for r in runs))


@dataclass
class Program(Workload):
    name: str
    run: Callable[[Job], Sample]
    size: int
    summary: str

    def admits(self, contender: str) -> bool:
        if contender == RECORDED:  # One of these is ended by a kill, and the other takes no lock.
            return self.run not in (serve_cache, start_processes)
        return super().admits(contender)

    def measure(self, launcher: Launcher, effort: Effort) -> Sample:
        size = max(1, round(self.size * effort.scale / 8)) * 8  # Divides evenly among threads.
        with tempfile.TemporaryDirectory(prefix="markword-benchmark-") as scratch:
            return self.run(Job(launcher, effort.build / "tools/bench", Path(scratch), size))


def programs() -> list[Program]:
    bind = functools.partial
    return [
        Program("sqlite-scan", bind(sqlite, "scan"), 4_000_000, "one thread of several scans"),
        Program("sqlite-insert", bind(sqlite, "insert"), 800_000, "4 inserters, 4 connections"),
        Program("sqlite-shared", bind(sqlite, "shared"), 600_000, "4 readers, one connection"),
        Program("leveldb-write", bind(leveldb, "write"), 100_000, "4 writers"),
        Program("leveldb-read", bind(leveldb, "read"), 600_000, "8 readers"),
        Program("kyoto", kyoto, 400_000, "kccachetest order -th 8"),
        Program("memcached", serve_cache, 200_000, "2 workers serve 4 connections on loopback"),
        Program("rocksdb", rocksdb, 48_000, "db_bench fillseq and readrandom on 4 threads"),
        Program("python", python, 200_000, "4 threads compute on items from a queue.Queue"),
        Program("pigz", pigz, 16_000_000, "4 threads compress text; an operation is a byte"),
        Program("process-start", start_processes, 200, "true(1) starts and exits"),
    ]
