"""markword compare on servers. Most are shell scripts, which are ready when they say so."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

from command import MARKWORD, CommandTest, markword

WHICH = "if grep -q libmarkword /proc/self/maps; then side=markword; else side=glibc; fi"
SERVE = "echo $$ >>pids; echo listening; exec sleep 60"
DEAF = f"trap '' TERM INT; {SERVE}"

# Four processes share 40 MiB, and have 10 MiB each. A child uses 50 ms of CPU for each request.
FORKING = """
import os, sys, time
shared = b"s" * (40 << 20)
for _ in range(3):
    done, tell = os.pipe()
    if os.fork() == 0:
        own = b"o" * (10 << 20)
        os.write(tell, b".")
        time.sleep(60)
    os.read(done, 1)
own = b"o" * (10 << 20)
print("listening", flush=True)
with open("requests"):
    if os.fork() == 0:
        while time.process_time() < 0.05:
            pass
        os._exit(0)
    os.wait()
open("replies", "w").close()
time.sleep(60)
"""


def bound(kind=socket.SOCK_STREAM):
    holder = socket.socket(socket.AF_INET, kind)
    holder.bind(("127.0.0.1", 0))
    return holder


class ServerTest(CommandTest):
    def words(self, server, load, *flags):
        if not any(flag in flags for flag in ("--ready-port", "--ready-command")):
            flags += "--ready-text", "^listening"
        return "compare", "-n2", "-w0", "--load", load, *flags, "--", "sh", "-c", server

    def compare(self, server, load, *flags, **options):
        return markword(*self.words(server, load, *flags), cwd=self.work, **options)

    def lines(self, name):
        path = self.work / name
        return path.read_text().split() if path.exists() else []

    def survivors(self):
        return [pid for pid in self.lines("pids") if Path("/proc", pid).exists()]

    def tearDown(self):
        self.assertEqual(self.survivors(), [])

    def await_that(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)


class Measures(ServerTest):
    def test_only_the_server_is_preloaded(self):
        server = f"{WHICH}; echo $side >>log; {SERVE}"
        load = f"{WHICH}; echo load-$side$MARKWORD_QMODE$(cat) >>log"
        with self.script("input", "-fed").open() as file:
            done = self.compare(server, load, "--qmode=2", stdin=file)
        self.expect(done, 0)
        self.assertEqual(self.lines("log")[::2], ["glibc", "markword", "markword", "glibc"])
        self.assertEqual(self.lines("log")[1::2], ["load-glibc-fed"] * 4)
        self.assertRegex(done.stdout, "\nload time .*\nserver CPU .*\nserver memory .* MiB")

    def test_whole_process_tree_is_measured(self):
        os.mkfifo(self.work / "requests")
        os.mkfifo(self.work / "replies")
        server = f"exec {sys.executable} -S {self.script('server.py', FORKING)}"
        result = json.loads(self.compare(server, ": >requests; : <replies", "-fjson").stdout)
        for side in "baseline", "candidate":
            self.assertTrue(80 < result["memory"][side]["mean"] / 2**20 < 120, result["memory"])
            self.assertTrue(0.03 < result["cpu_time"][side]["mean"] < 0.15, result["cpu_time"])

    def test_server_that_daemonises(self):
        server = f"setsid -f sh -c 'sleep 0.05; {SERVE}'"
        self.expect(self.compare(server, "kill -0 $(tail -n1 pids)"), 0)
        self.assertEqual(len(self.lines("pids")), 4)

    def test_ready_command_is_asked_until_it_succeeds(self):
        server = f"sleep 0.05; touch up; {SERVE}"
        self.expect(self.compare(server, "rm up", "--ready-command", "[ -e up ]"), 0)

    def test_ready_port(self):
        for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
            with bound(kind) as holder:
                address = holder.getsockname()
            code = f"import socket, time; s = socket.socket(type={kind:d}); open('up', 'w'); "
            code += (
                f"s.bind({address}); s.type == socket.SOCK_STREAM and s.listen(); time.sleep(60)"
            )
            server = f'exec {sys.executable} -S -c "{code}"'
            self.expect(self.compare(server, "rm up", "--ready-port", address[1]), 0)

    def test_helper_that_is_just_starting_has_not_escaped(self):
        os.mkfifo(
            self.work / "slow.so"
        )  # The helper's loader waits here, until the load has ended.
        helper = 'LD_PRELOAD="./slow.so $LD_PRELOAD" /bin/true'
        server = (
            f"echo listening; {helper} & exec 3>slow.so; touch loading; sleep 0.2; exec 3>&-; wait"
        )
        load = "until rm loading; do :; done"
        self.expect(self.compare(f"{server}; {SERVE}", load), 0)

    def test_no_verdict_on_a_server_that_escapes(self):
        done = self.compare(f"exec env -i /bin/sh -c '{SERVE}'", ":", "-fjson")
        self.expect(done, 125, "not seen on markword: '/bin/sh'")
        self.assertIsNone(json.loads(done.stdout)["wall_time"]["verdict"])


class Failures(ServerTest):
    def test_server_dies_as_it_starts(self):
        for status in 0, 3:
            done = self.compare(f"echo no config; exit {status}", ":")
            self.expect(
                done, 1, f"server exited with status {status} before it was ready\n  no con"
            )

    def test_server_dies_under_load(self):
        load = "echo $$ >>pids; kill -ABRT $(head -n1 pids); exec sleep 60"
        for server in SERVE, f"setsid -f sh -c '{SERVE}'":
            (self.work / "pids").write_text("")
            done = self.compare(f"ulimit -c 0; {server}", load)
            self.expect(done, 1, "on glibc failed: the server was killed by signal 6 (Aborted) dur")

    def test_server_crashes_as_it_stops(self):
        server = "ulimit -c 0; trap 'kill -SEGV $$' TERM; echo listening; while :; do :; done"
        self.expect(self.compare(server, ":"), 1, "the server was killed by signal 11")

    def test_server_never_gets_ready(self):
        with bound() as holder:
            for flags, cause in [
                (("--ready-port", holder.getsockname()[1]), "nothing listens on port"),
                (("--ready-command", "echo refused; exit 7"), "status 7\n  refused"),
                (("--ready-command", "false", "--ready-text", "never"), "'never'"),
            ]:
                done = self.compare(SERVE, ":", "--ready-timeout=200ms", *flags)
                self.expect(done, 1, "not ready after 0.2 s", cause)

    def test_another_server_is_there(self):
        with bound() as holder:
            holder.listen()
            done = self.compare(SERVE, ":", "--ready-port", holder.getsockname()[1])
        self.expect(done, 1, "is taken already")
        self.expect(self.compare(SERVE, ":", "--ready-command", "true"), 1, "another server")
        self.assertEqual(self.lines("pids"), [])

    def test_server_ignores_sigterm(self):
        self.expect(self.compare(DEAF, ":", "--stop-timeout=0.05"), 0, "the server was killed")

    def test_server_signals_its_whole_group(self):
        server = "trap 'trap - TERM; kill 0' TERM; echo listening; while :; do :; done"
        self.expect(self.compare(server, ":"), 0)

    def test_load_fails(self):
        self.expect(self.compare(SERVE, "echo oh; exit 2"), 1, "load exited with status 2\n  oh")
        done = self.compare(SERVE, "echo rate unknown", "--higher", "rate")
        self.expect(done, 1, "the load gave no number for 'rate'", "\n  rate unknown")

    def test_mistakes_on_the_command_line(self):
        self.expect(markword("compare", "--load=:", "true"), 125, "--ready-port")
        self.expect(markword("compare", "--ready-port=80", "true"), 125, "requires --load")
        self.expect(self.compare(SERVE, ":", "--higher", "(rate"), 125, "--higher: '(rate' is not")
        self.expect(self.compare(SERVE, ":", "--ready-port", 65536), 125, "--ready-port")


class Signals(ServerTest):
    LOAD = "sleep 60 & echo $! $$ >>pids; wait"

    def start(self, server, *prefix, **options):
        words = self.words(f"setsid -f sh -c '{SERVE}' >/dev/null; {server}", self.LOAD)
        (self.work / "pids").write_text("")
        compare = subprocess.Popen([*prefix, MARKWORD, *words], cwd=self.work, **options)
        self.addCleanup(compare.wait)
        self.addCleanup(compare.kill)
        self.await_that(lambda: len(self.lines("pids")) == 4)
        return compare

    def test_nothing_is_left_behind(self):
        for number in signal.SIGTERM, signal.SIGKILL:
            compare = self.start(SERVE, stdin=subprocess.DEVNULL)
            compare.send_signal(number)
            self.assertEqual(compare.wait(30), -number)
            self.await_that(lambda: not self.survivors())

    def test_second_control_c_does_not_wait(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        compare = self.start(DEAF, "env", "--default-signal", "setsid", "-c", stdin=terminal)
        os.write(keyboard, b"\x03")
        self.await_that(lambda: len(self.survivors()) == 1)
        self.assertIsNone(compare.poll())
        os.write(keyboard, b"\x03")
        self.assertEqual(compare.wait(8), -signal.SIGINT)


class Redis(ServerTest):
    def test_as_a_daemon_under_its_own_benchmark(self):
        with bound() as holder:
            port = holder.getsockname()[1]
        server = f"redis-server --bind 127.0.0.1 --port {port} --daemonize yes --pidfile pid"
        client = f"-h 127.0.0.1 -p {port}"
        load = f"redis-benchmark {client} -n 2000 -q -t set | tee -a log && cat pid >>pids"
        flags = "--ready-port", port, "--ready-command", f"redis-cli {client} ping", "-fjson"
        done = self.compare(server, load, *flags, "--higher=requests per second", "--lower=p50")
        self.expect(done, 0)
        rate, median = json.loads(done.stdout)["figures"]
        log = self.lines("log")
        printed = [float(log[i - 1]) for i, word in enumerate(log) if word == "requests"]
        self.assertEqual(rate["baseline"]["values"], [printed[0], printed[3]])
        self.assertEqual(rate["candidate"]["values"], printed[1:3])
        self.assertEqual(median["unit"], "s")


if __name__ == "__main__":
    unittest.main()
