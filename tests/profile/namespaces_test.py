"""Programs in containers, and under other users. Exits 77 without the privileges to make them."""

import json
import os
import shutil
import subprocess
import sys
import unittest

from profiling import HOSTS, MARKWORD, PLANTED, Case


class Namespaces(Case):
    def test_times_are_the_recordings_in_a_time_namespace(self):
        for command in [
            (HOSTS, "time-namespace"),
            ("unshare", "--time", "--monotonic=100000", "--fork", HOSTS, "plain"),
            ("unshare", "--time", "--monotonic=-10", "--fork", HOSTS, "plain"),
        ]:
            with self.subTest(command):
                self.markword("record", *command)
                events = json.loads(self.markword("report", "-ftrace").stdout)["traceEvents"]
                (wait,) = (event for event in events if event["ph"] == "X")
                self.assertGreater(wait["ts"], 0)
                self.assertLess(wait["ts"] + wait["dur"], self.report()["duration_ns"] / 1000)

    def test_first_process_of_a_container(self):
        script = 'echo $$; "$0" plain; wait'
        words = "unshare", "--pid", "--fork", "--mount-proc", MARKWORD, "record", "sh", "-c", script
        self.assertEqual(subprocess.check_output([*words, HOSTS], text=True), "1\n")
        report = self.report()
        self.assertEqual((report["locks"][0]["name"], report["escaped"]), ("ledger_lock", []))

    def test_live_process_with_zstd_sections_on_a_mount_of_its_own(self):
        os.mkdir("app")
        shutil.copy("/bin/true", "app/planted")
        script = (
            'mount -t tmpfs none app && objcopy --compress-debug-sections=zstd "$1" app/planted'
        )
        script += ' && exec "$0" run app/planted deadlock'
        words = "unshare", "--mount", "sh", "-c", script, MARKWORD, PLANTED
        with subprocess.Popen(words, stdout=subprocess.PIPE) as program:
            assert program.stdout
            program.stdout.readline()
            dump = subprocess.run(
                [MARKWORD, "dump", str(program.pid)], capture_output=True, text=True
            )
            program.kill()
        self.assertRegex(dump.stdout, r"take_two \(planted\.c:\d+\)")
        self.assertIn("forks+0x28", dump.stdout)

    def test_change_of_user_is_an_escape(self):
        self.markword("record", "setpriv", "--reuid=65534", "/bin/true")
        (escape,) = self.report()["escaped"]
        self.assertEqual(escape["program"], "/bin/true")
        self.assertIn("another user", escape["reason"])


if __name__ == "__main__":
    if subprocess.run(["unshare", "--time", "--pid", "--mount", "--fork", "true"]).returncode != 0:
        print("skipped: namespaces cannot be made")
        sys.exit(77)
    unittest.main()
