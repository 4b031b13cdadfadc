"""Runs service.c, and reads a profile's entries from markword-profile(5) alone."""

import os
import re
import struct
import subprocess
from collections import namedtuple
from operator import attrgetter
from pathlib import Path

from profiling import Case, wait_until

SERVICE = os.environ["SERVICE"]
PRELOAD = os.environ["PRELOAD"]
MS = 1_000_000

Lock = namedtuple("Lock", "type address module offset origin made acquisitions holds held longest")
Reading = namedtuple("Reading", "process tid name born read running runnable")


def entries(path, tag, layout):
    content, at = Path(path).read_bytes(), 128
    while at < struct.unpack_from("<Q", content, 48)[0]:
        size, found = struct.unpack_from("<II", content, at)
        if found == tag:
            yield struct.unpack_from("<" + layout, content, at + 8)
        at += max(size, 64)


def locks_in(path):
    return [Lock(*fields) for fields in entries(path, 6, "4xIQ4I4Q")]


def global_locks(path, program=SERVICE):
    listing = subprocess.check_output(["nm", program], text=True)
    names = {int(at, 16): name for at, name in re.findall(r"^(\w+) [bBdD] (\w+)", listing, re.M)}
    return {names.get(lock.offset): lock for lock in locks_in(path) if lock.module}


def blocked_ns(path, name):
    readings = (Reading(*fields) for fields in entries(path, 10, "II16s4Q"))
    own = [one for one in readings if one.born and one.name.rstrip(b"\0") == name.encode()]
    last = max(own, key=attrgetter("read"))
    return last.read - last.born - last.running - last.runnable


class Service:
    def __init__(self, process):
        self.process = process
        self.pid = str(process.pid)

    def do(self, *orders):
        for order in orders:
            print(order, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == "done\n", self.process.wait()

    def end(self):
        self.process.stdin.close()
        assert self.process.wait() == 0

    def proc(self, name):
        return Path("/proc", self.pid, name)

    def mapped_kib(self):
        return int(re.findall(r"VmSize:\s*(\d+)", self.proc("status").read_text())[0])


class ServiceCase(Case):
    def serve(self, *orders, command=(SERVICE,), **variables):
        """Starts it with a bare preload."""
        pipe, environment = subprocess.PIPE, os.environ | {"LD_PRELOAD": PRELOAD} | variables
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        service = Service(process)
        service.do("touch", *orders)
        return service

    def attach(self, service, *flags):
        """Returns once the window is open."""
        command = self.start("record", "-p", service.pid, *flags, stderr=subprocess.PIPE)
        self.assertIn("recording process", command.stderr.readline())
        return command

    def detach(self, command):
        command.terminate()
        self.assertEqual(command.wait(), 0, command.stderr.read())
        return self.report()

    def await_release(self, service, kib):
        wait_until(lambda: service.do("touch") or service.mapped_kib() <= kib)
