"""What the tests of `markword record` and `markword report` share. Meson sets the variables."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

MARKWORD = os.environ["MARKWORD"]
PLANTED = os.environ["PLANTED"]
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


def functions(site):
    return [frame["function"] for frame in site["stack"]]


def by_name(locks):
    return {lock["name"]: lock for lock in locks}


class Builder:
    """Writes a profile from markword-profile(5) alone."""

    WAITER, HOLDER, IDLE = range(3)

    def __init__(self, command=b"made up"):
        self.body = b""
        self.entry(1, "", tail=command + b"\0")
        self.process = self.entry(2, "II", 100, 0, tail=b"/bin/made-up\0")
        self.thread = self.entry(3, "II16s", self.process, 101, b"worker")

    def entry(self, tag, layout, *fields, tail=b""):
        content = struct.pack("<" + layout, *fields) + tail
        size = (8 + len(content) + 63) // 64 * 64
        self.body += (struct.pack("<II", size, tag) + content).ljust(size, b"\0")
        return 128 + len(self.body) - size

    def module(self, path):
        return self.entry(4, "I64s", 0, b"", tail=path + b"\0")

    def stack(self, module, offset):
        return self.entry(5, "IIII", 1, 0, module, offset)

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
