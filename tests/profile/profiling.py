"""What the tests of `markword record` and `markword report` share. Meson sets the variables."""

import json
import os
import struct
import subprocess
import tempfile
import time
import unittest
import zlib
from pathlib import Path

MARKWORD = os.environ["MARKWORD"]
PLANTED = os.environ["PLANTED"]
HOSTS = os.environ["HOSTS"]
HERE = Path(__file__).resolve().parent
FORMATS = "text", "json", "folded", "trace"


class Case(unittest.TestCase):
    """Runs each test in an empty directory, whose name has a space."""

    def setUp(self):
        directory = tempfile.TemporaryDirectory(prefix="markword profile ")
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(directory.name)
        self.profile = Path("markword.profile")

    def markword(self, *arguments, status=0, **options):
        done = subprocess.run(
            [MARKWORD, *arguments], capture_output=True, encoding="utf-8", timeout=60, **options
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def record(self, scenario, *flags, program=PLANTED, status=0):
        return self.markword("record", *flags, "--", program, scenario, status=status)

    def report(self, *flags):
        return json.loads(self.markword("report", "--format=json", *flags).stdout)

    def start(self, *arguments, **options):
        """Runs the command in the background, with pipes for its input and output."""
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            [MARKWORD, *arguments], stdin=pipe, stdout=pipe, text=True, **options
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def build(self, output, source, *flags):
        """Compiles a file of this directory, or a text."""
        if not str(source).endswith(".c"):
            Path("source.c").write_text(source)
            source = Path("source.c").resolve()
        common = (
            "-D_GNU_SOURCE",
            "-g",
            "-pthread",
            "-Wl,--build-id",
            f"-I{HERE.parent}/preload/support",
        )
        subprocess.run(["cc", *common, HERE / source, "-o", output, *flags], check=True)
        return f"./{output}"


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def functions(site):
    return [frame["function"] for frame in site["stack"]]


def by_name(locks):
    return {lock["name"]: lock for lock in locks}


class Builder:
    """Writes a profile of version 1 from markword-profile(5) alone."""

    WAITER, HOLDER, IDLE = range(3)

    def __init__(self, command=b"made up"):
        self.body = bytearray()
        self.entry(1, "", tail=command + b"\0")
        self.process = self.entry(2, "II", 100, 0, tail=b"/bin/made-up\0")
        self.thread = self.entry(3, "II16s", self.process, 101, b"worker")

    def entry(self, tag, layout, *fields, tail=b""):
        content = struct.pack("<" + layout, *fields) + tail
        size = (8 + len(content) + 63) // 64 * 64
        self.body += (struct.pack("<II", size, tag) + content).ljust(size, b"\0")
        return 128 + len(self.body) - size

    def module(self, path, build_id=b""):
        return self.entry(4, "I64s", len(build_id), build_id, tail=path + b"\0")

    def stack(self, module, *offsets):
        places = b"".join(struct.pack("<II", module, offset) for offset in offsets)
        return self.entry(5, "II", len(offsets), 0, tail=places)

    def lock(self, module=0, offset=0):
        return self.entry(6, "IIQII", self.process, 0, 0x1000 + offset, module, offset)

    def tally(self, lock, stack, count, each_ns, role=WAITER):
        magnitude = sum(each_ns >= 10**power for power in (4, 5, 6, 7))
        fields = self.thread, lock, stack, role, magnitude, 0, count, count * each_ns, each_ns
        return self.entry(7, "6I3Q", *fields)

    def file(self, version=1, used=None):
        def header(checksum):
            size = 128 + len(self.body) if used is None else used
            fields = b"markword profile", version, checksum, 0, 1, 10**9, size
            return struct.pack("<16sII4Q", *fields).ljust(128, b"\0")

        return header(zlib.crc32(header(0) + self.body)) + self.body
