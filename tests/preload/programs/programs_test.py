"""Usage: programs_test.py TEST PRELOAD PROBE SQLITE_WORKLOAD FORKING_CASE.

Programs from the distribution, run under the preload. Each must give the right result, and print
the stats line that shows that the runtime was active in it.
"""

import gzip
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

HERE = Path(__file__).resolve().parent
PRELOAD, PROBE, SQLITE_WORKLOAD, FORKING_CASE = (Path(name).resolve() for name in sys.argv[2:])


def environment(libraries=(PRELOAD.name,)):
    return os.environ | {
        "LD_PRELOAD": " ".join(libraries),
        "LD_LIBRARY_PATH": str(PRELOAD.parent),
        "MARKWORD_STATS": "on",
    }


def increment_many_times(port, times):
    with socket.create_connection(("127.0.0.1", port)) as client, client.makefile("rb") as replies:
        client.sendall(b"add total 0 0 1\r\n0\r\n")
        replies.readline()
        seen = []
        for _ in range(times):
            client.sendall(b"incr total 1\r\n")
            seen.append(int(replies.readline()))
        return seen


class Programs(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def assert_ran_on_markword(self, name, status, stderr):
        self.assertEqual(status, 0, stderr)
        self.assertNotIn("cannot be preloaded", stderr)
        self.assertRegex(stderr, rf"markword: pid \d+ \({re.escape(name[:15])}.*\): biases=")

    def output_of(self, *command, name=None, env=None):
        """`name` is the program that must have run on markword, if not the command itself."""
        done = subprocess.run(
            command, env=env or environment(), cwd=self.directory, capture_output=True, timeout=200
        )
        output = done.stdout.decode("latin-1")
        name = name or Path(command[0]).name
        self.assert_ran_on_markword(name, done.returncode, output[-2000:] + done.stderr.decode())
        return output

    def test_sqlite(self):
        for workload in "scan", "insert", "shared":  # Each checks every row that it reads.
            self.output_of(SQLITE_WORKLOAD, workload, "200000")

    def test_kyoto_cabinet(self):
        output = self.output_of("kccachetest", "wicked", "-th", "8", "-it", "2", "20000")
        self.assertEqual(output.split()[-1], "ok")

    def test_rocksdb(self):
        output = self.output_of(
            "db_bench",
            "--db=db",
            "--benchmarks=fillseq,overwrite,readrandom,readwhilewriting",
            "--threads=4",
            "--num=20000",
            "--write_buffer_size=1000000",
        )
        self.assertEqual(output.count("(20000 of 20000 found)"), 2, output)

    def await_port(self, server, port_file):
        while not port_file.exists():
            self.assertIsNone(server.poll())
            time.sleep(0.01)
        return int(port_file.read_text().split()[-1])

    def test_memcached(self):
        clients, times = 8, 5000
        port_file = self.directory / "port"
        command = ["memcached", "-l", "127.0.0.1", "-p", "-1", "-U", "0", "-t", "4", "-u", "root"]
        env = environment() | {"MEMCACHED_PORT_FILENAME": str(port_file)}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
            try:
                ports = [self.await_port(server, port_file)] * clients
                with ThreadPoolExecutor(clients) as pool:
                    seen = list(chain(*pool.map(increment_many_times, ports, [times] * clients)))
                server.terminate()
                stderr = server.communicate(timeout=60)[1]
            finally:
                server.kill()
        self.assertEqual(sorted(seen), list(range(1, clients * times + 1)))
        self.assert_ran_on_markword("memcached", server.returncode, stderr)

    def test_pigz(self):
        text = random.Random(1).randbytes(8_000_000).hex()
        (self.directory / "text").write_text(text)
        self.output_of("pigz", "--processes", "8", "--blocksize", "32", "text")
        self.assertTrue(gzip.decompress((self.directory / "text.gz").read_bytes()).decode() == text)
        self.assertTrue(self.output_of("pigz", "--decompress", "--stdout", "text.gz") == text)

    def test_node(self):
        self.assertEqual(int(self.output_of("node", HERE / "workers.js")), 4 * sum(range(2000)))

    def test_allocators(self):
        for allocator in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so":
            for order in (allocator, PRELOAD.name), (PRELOAD.name, allocator):
                with self.subTest(order):
                    self.output_of(SQLITE_WORKLOAD, "insert", "100000", env=environment(order))
                    self.output_of(FORKING_CASE, env=environment(order))

    def test_gdb(self):
        steps = ["break main", "run", "break pthread_cond_wait", "continue", "stepi 50"]
        steps += ["thread apply all backtrace", "delete", "continue"]
        options = [f"--eval-command={step}" for step in steps]
        output = self.output_of("gdb", "--batch", "--nx", *options, PROBE, name="probe")
        self.assertRegex(output, r"#[1-9].* (play_side|take_turns|play_odd_side|main) ")
        self.assertIn("exited normally", output)

    def test_strace(self):
        self.output_of("strace", "--follow-forks", "--output=trace", PROBE, name="probe")
        self.assertIn("membarrier(", (self.directory / "trace").read_text())

    def test_valgrind(self):
        checks = ["--error-exitcode=1", "--leak-check=full", "--fair-sched=yes"]
        self.output_of("valgrind", "--quiet", *checks, PROBE, name="probe")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:2])
