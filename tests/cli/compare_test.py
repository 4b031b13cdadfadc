"""How markword compare runs a program. comparison_test.cpp checks what it makes of the times."""

import json
import signal
import subprocess
import unittest

from command import MARKWORD, PRELOAD, CommandTest, markword

WHICH = "if grep -q libmarkword /proc/self/maps; then side=markword; else side=glibc; fi"


class Compare(CommandTest):
    def compare(self, flags, script, **options):
        words = "compare", *flags.split(), "--", "sh", "-c", f"{WHICH}; {script}"
        return markword(*words, cwd=self.work, **options)

    def log(self):
        return (self.work / "log").read_text().split()

    def test_sides_take_turns(self):
        done = self.compare("-n 3 --qmode 2", "echo $side$MARKWORD_QMODE | tee -a log >&2; echo no")
        self.expect(done, 0, "warm-up run", "run 3 of 3")
        self.assertEqual(self.log(), ["glibc", "markword2", "markword2", "glibc"] * 2)
        self.assertNotIn("markword2", done.stderr)
        self.assertNotIn("\nno\n", done.stdout)
        for measure in "wall", "CPU":
            self.assertRegex(done.stdout, rf"{measure} time .*% .*% +[\d.]+ \([\d.]+ to [\d.]+\)")

    def test_baseline_is_glibc_even_under_the_preload(self):
        self.compare("-n 2 -w 0", "echo $side >>log", env={"LD_PRELOAD": str(PRELOAD)})
        self.assertEqual(self.log(), ["glibc", "markword", "markword", "glibc"])

    def test_one_set_of_options_against_another(self):
        script = "echo $side/$MARKWORD_QMODE/$MARKWORD_BIAS >>log"
        for baseline, first in [
            ("--QMode 3 --bias=OFF", "markword/3/off"),
            (" qmode=3\tbias=off ", "markword/3/off"),
            ("Defaults", "markword//"),
            ("", "markword//"),
        ]:
            flags = "-n2", "-w0", "--baseline", baseline, "--qmode=2"
            done = markword("compare", *flags, "sh", "-c", f"{WHICH}; {script}", cwd=self.work)
            self.assertEqual(self.log()[-2:], ["markword/2/", first], done.stderr)
            self.assertIn("the candidate qmode=2.", done.stdout)
        for mistake in "qmode=9", "--runs 3", "bias":
            self.expect(markword("compare", "--baseline", mistake, "true"), 125, "--baseline: ")

    def test_figures_of_the_program_in_json(self):
        script = "[ $side = glibc ] && echo rate 1,500 delay=2ms || echo rate 3k delay=500us"
        done = self.compare("-n 2 --higher rate --lower delay --show-output -f json", script)
        result = json.loads(done.stdout)
        self.assertEqual((result["version"], result["runs"], result["load"]), (1, 2, None))
        self.assertEqual(result["baseline"], {"name": "glibc", "options": None})
        rate, delay = result["figures"]
        self.assertEqual(rate["baseline"]["values"], [1500, 1500])
        self.assertEqual((delay["unit"], delay["verdict"]), ("s", "better"))
        self.assertAlmostEqual(rate["gain"]["estimate"], 2)
        self.assertAlmostEqual(delay["gain"]["estimate"], 4)
        self.assertIn("rate 3k", done.stderr)

    def test_unknown_unit_must_not_change(self):
        done = self.compare(
            "-w 0 --lower took", "[ $side = glibc ] && echo took 9x || echo took 1y"
        )
        self.expect(done, 1, "has changed from 'x' to 'y'")

    def test_show_output(self):
        done = self.compare("-n 2 -w 0 --show-output", "echo $side")
        self.assertTrue(done.stdout.startswith("glibc\nmarkword\nmarkword\nglibc\n"))

    def test_every_run_reads_the_whole_file(self):
        with self.script("input", "line\n").open() as file:
            self.compare("-n 2 -w 0", "cat >>log", stdin=file)
        self.assertEqual(self.log(), ["line"] * 4)

    def test_pipe_is_not_shared_out(self):
        self.expect(self.compare("-n 2", "cat >>log", input="line\n"), 0, "gets no input")
        self.assertEqual(self.log(), [])

    def test_failure_names_its_side(self):
        done = self.compare("-w 0", r"[ $side = glibc ] || { printf 'oh\033no' >&2; exit 3; }")
        self.expect(done, 1, "run 1 of 10 on markword failed", "status 3", r"oh\x1bno")
        self.assertEqual(done.stdout, "")
        self.expect(self.compare("", "kill -9 $$"), 1, "on glibc failed", "signal 9")

    def test_no_verdict_on_a_program_that_escapes(self):
        for flags in "-n 2", "-n 2 -w 0":
            done = self.compare(flags, "env -i /bin/true")
            self.expect(done, 125, "not seen on markword: '/bin/true' (pid ")
            self.assertRegex(
                done.stdout, r"no verdict.*\n  '/bin/true' .*without markword in LD_PRELOAD"
            )
            self.assertNotRegex(done.stdout, "noise|faster|slower")

    def test_numbers_are_decimal(self):
        self.expect(self.compare("-n 010 -w 00", ":"), 0, "run 10 of 10")
        self.expect(self.compare("-n 0x10", ":"), 125, "expected a decimal number")

    def test_signal_ends_the_program_too(self):
        for number, script in [
            (signal.SIGTERM, "sh -c 'echo ready; exec sleep 60'; :"),
            (signal.SIGHUP, "echo ready; exec sleep 60"),
            (signal.SIGKILL, "echo ready; exec sleep 60"),
        ]:
            words = MARKWORD, "compare", "--show-output", "sh", "-c", script
            with self.subTest(number), subprocess.Popen(words, stdout=subprocess.PIPE) as compare:
                assert compare.stdout
                self.assertEqual(compare.stdout.readline(), b"ready\n")
                compare.send_signal(number)
                compare.communicate(timeout=10)  # The pipe stays open while the program lives.
                self.assertEqual(compare.returncode, -number)

    def test_no_file_is_left(self):
        self.expect(self.compare("-n 2", ":", env={"TMPDIR": str(self.work)}), 0)
        self.assertEqual(list(self.work.iterdir()), [])

    def test_nothing_to_compare(self):
        self.expect(markword("compare", "no-such-program"), 127, "no-such-program")
        self.expect(markword("compare", "--runs=1", "true"), 125, "--runs")


if __name__ == "__main__":
    unittest.main()
