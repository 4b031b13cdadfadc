"""A program that a recorded process starts is in the profile, or the report says why not."""

import os
import shutil
import unittest

from profiling import HOSTS, MARKWORD, Case

WAYS_TO_START = [
    *("execl", "execle", "execlp", "execv", "execve", "execvp", "execvpe", "fexecve"),
    *("popen", "posix_spawn", "posix_spawnp", "system"),
]


class Escapes(Case):
    def only_escape(self, *command):
        errors = self.markword("record", *command).stderr
        (escape,) = self.report()["escaped"]
        text = self.markword("report").stdout
        self.assertNotIn("No thread", text)
        for output in errors, text, self.markword("report", "--format=folded").stderr:
            self.assertIn(f"'{escape['program']}'", output)
            self.assertIn(escape["reason"], output)
        return escape

    def test_every_way_to_start_a_program_is_followed(self):
        for how in WAYS_TO_START:
            with self.subTest(how):
                self.markword("record", HOSTS, "start", how, HOSTS)
                report = self.report()
                self.assertEqual((len(report["locks"]), report["escaped"]), (1, []))
                escape = self.only_escape(HOSTS, "start", how, HOSTS, "LD_PRELOAD")
                self.assertIn(HOSTS, escape["program"])
                self.assertIn("without markword in LD_PRELOAD", escape["reason"])

    def test_environment(self):
        for wrapper, cause in [
            (["-i"], "LD_PRELOAD"),
            (["LD_PRELOAD=libm.so.6"], "LD_PRELOAD"),
            (["MARKWORD_PROFILE="], "MARKWORD_PROFILE"),
        ]:
            escape = self.only_escape("env", *wrapper, HOSTS, "plain")
            self.assertIn(cause, escape["reason"])
            self.assertEqual(escape["pid"], self.report()["processes"][0]["pid"])

    def test_static_program(self):
        program = self.build("static", "int main(void) {}", "-static")
        for command in [program], ["sh", "-c", program], ["sh", "-c", f"{program}; /bin/true"]:
            self.assertIn("is statically linked", self.only_escape(*command)["reason"])

    def test_failed_attempts_and_nested_runs_are_no_escapes(self):
        shutil.copy(HOSTS, "hosts")
        script = 'missing; ./missing; "$0" run sh -c "hosts plain"'
        environment = os.environ | {"PATH": f"/missing:{os.environ['PATH']}:."}
        self.markword("record", "sh", "-c", script, MARKWORD, env=environment)
        report = self.report()
        self.assertEqual((len(report["locks"]), report["escaped"]), (1, []))

    def test_program_that_is_still_starting_keeps_the_recording_open(self):
        late = """
            #include <unistd.h>
            int main(int count, char** words) {
              return read(3, &count, 1) + execl(words[1], words[1], "plain", (char*)0);
            }"""
        # Being static, it stays between exec and the runtime's start for as long as we like.
        script = f'exec 3<&0; {self.build("late", late, "-static")} "$0" &'
        shell = self.start("record", "sh", "-c", script, HOSTS)
        self.assertEqual(shell.wait(), 0)
        self.assertFalse(self.report()["finished"])
        shell.communicate()
        report = self.report()
        self.assertEqual((len(report["locks"]), report["escaped"]), (1, []))


if __name__ == "__main__":
    unittest.main()
