"""Neither `markword record` nor `markword report` loses or exposes what is stored."""

import os
import resource
import subprocess
import unittest
from pathlib import Path

from profiling import HOSTS, MARKWORD, PLANTED, Case


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def full_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


class Record(Case):
    def test_closed_streams_stay_closed_and_out_of_the_profile(self):
        for closing in "2>&-", "<&- >&- 2>&-":
            script = f'"$0" record sh -c \'! [ -e /proc/$$/fd/2 ] && "$0" plain\' "$1" {closing}'
            subprocess.run(["sh", "-c", script, MARKWORD, HOSTS], check=True)
            self.assertEqual(self.report()["locks"][0]["name"], "ledger_lock")

    def test_failed_runs_change_nothing(self):
        Path("script").write_text("#!/no/such/interpreter\n")
        Path("script").chmod(0o755)
        for _ in "no profile", "one profile", "two":
            before = files()
            done = self.markword("record", "true", status=125, preexec_fn=full_disk)
            self.assertIn("cannot reserve", done.stderr)
            self.assertNotIn("recorded", self.markword("record", "./script", status=127).stderr)
            self.assertEqual(files(), before)
            self.record("once")

    def test_one_of_several_runs_at_once_gets_the_file(self):
        self.record("once")
        earlier = self.profile.read_bytes()
        words = "record", "sh", "-c", "echo ran; cat"
        runs = [self.start(*words, stderr=subprocess.PIPE) for _ in range(6)]
        self.assertEqual([run.stdout.readline() for run in runs].count("ran\n"), 1)
        errors = [run.communicate()[1] for run in runs]
        self.assertEqual(sum("another run is being recorded" in text for text in errors), 5)
        self.assertEqual(sorted(run.returncode for run in runs), [0] + [125] * 5)
        self.assertEqual(Path("markword.profile.old").read_bytes(), earlier)
        self.assertTrue(self.report()["finished"])

    def test_daemon_stays_in_its_own_run(self):
        daemon = self.start("record", "sh", "-c", 'exec 3<&0; (cat <&3; "$0" plain) &', HOSTS)
        daemon.wait()
        later = self.start("record", "sh", "-c", "echo ready; cat")
        later.stdout.readline()
        daemon.communicate()
        later.communicate()
        self.assertEqual(self.report()["locks"], [])
        self.assertEqual(self.report("markword.profile.old")["locks"][0]["name"], "ledger_lock")


class Report(Case):
    def test_never_replaces_a_profile(self):
        self.record("once")
        self.record("once")
        os.symlink("markword.profile.old", "link")
        before = files()
        for name in "markword.profile.old", "link":
            self.assertIn("overwrite", self.markword("report", "-o", name, status=1).stderr)
        self.assertEqual(files(), before)

    def test_never_replaces_one_that_is_being_recorded(self):
        self.record("once")
        script = 'echo ready; cat; "$0" once'
        program = self.start("record", "-o", "live", "sh", "-c", script, PLANTED)
        program.stdout.readline()
        self.markword("report", "-o", "live", status=1)
        program.communicate()
        self.assertEqual(self.report("live")["locks"][0]["name"], "hot_lock")

    def test_replaces_a_file_whole_or_not_at_all(self):
        self.record("hot")
        Path("out").write_text("earlier")
        before = files()
        done = self.markword("report", "-fjson", "-o", "out", status=1, preexec_fn=full_disk)
        self.assertIn("cannot write 'out': File too large", done.stderr)
        self.assertEqual(files(), before)

    def test_file_is_private_and_links_are_followed(self):
        self.record("once")
        os.symlink("out", "link")
        for _ in "new", "existing":
            self.markword("report", "-o", "link", umask=0)
            self.assertIn("hot_lock", Path("out").read_text())
            self.assertEqual(Path("out").stat().st_mode & 0o777, 0o600)

    def test_stream_is_appended_to(self):
        self.record("once")
        script = 'echo earlier >log; "$0" report -o /dev/stdout >>log'
        subprocess.run(["sh", "-c", script, MARKWORD], check=True)
        self.assertRegex(Path("log").read_text(), r"(?s)^earlier\n.*hot_lock")


if __name__ == "__main__":
    unittest.main()
