"""markword run, and the command line as a whole."""

import os
import shutil
import signal
import subprocess
import unittest

from command import ACTIVE, MARKWORD, PRELOAD, CommandTest, markword

BY_PLATFORM = "markword/$PLATFORM" if PRELOAD.with_name("markword").exists() else ""
LIBRARY = str(PRELOAD.resolve().parent / BY_PLATFORM / PRELOAD.name)
AS_PRELOADED = PRELOAD.name if " " in LIBRARY else LIBRARY


def variables(*flags, **options):
    done = markword("run", *flags, "env", **options)
    assert done.returncode == 0, done.stderr
    return dict(line.split("=", 1) for line in done.stdout.splitlines())


class Flags(CommandTest):
    def test_spellings(self):
        for flags, name, value in [
            ("--bias=off --", "BIAS", "off"),
            ("--bias off", "BIAS", "off"),
            ("--BIAS False", "BIAS", "off"),
            ("--bias=off --bias --", "BIAS", "on"),
            ("--bias-after 7", "BIAS_AFTER", "7"),
            ("--bias_after=7", "BIAS_AFTER", "7"),
            ("--signal usr1", "SIGNAL", "SIGUSR1"),
            ("--locks GLIBC", "LOCKS", "glibc"),
            ("--only=Env,/bin/sh", "ONLY", "Env,/bin/sh"),
            ("--stats", "STATS", "on"),
            ("--stats --spin 0", "STATS", "on"),
            ("--stats no", "STATS", "off"),
        ]:
            with self.subTest(flags):
                self.assertEqual(variables(*flags.split())[f"MARKWORD_{name}"], value)

    def test_flag_beats_variable_and_leaves_the_others(self):
        seen = variables("--qmode=2", env={"MARKWORD_QMODE": "1", "MARKWORD_SPIN": "off"})
        self.assertEqual((seen["MARKWORD_QMODE"], seen["MARKWORD_SPIN"]), ("2", "off"))

    def test_stats_does_not_swallow_a_program_named_true(self):
        self.expect(markword("run", "--stats", "true"), 0, "(true" + ACTIVE)

    def test_mistakes(self):
        for line, message in [
            ("run --bias maybe echo x", "--bias: expected on or off, not 'maybe'"),
            ("run --stats maybe -- echo x", "--stats: expected on or off"),
            ("run --qmode 5 echo x", "from 0 to 4"),
            ("run --bias-after -1 echo x", "from 0 to 1000000"),
            ("run --bias-after -- echo x", "a value is missing"),
            ("run --bias= echo x", "a value is missing"),
            ("run --colour echo x", "--colour"),
            ("run --", "PROGRAM is required"),
            ("walk", "'walk' is not a subcommand"),
            ("", "Subcommands:"),
        ]:
            with self.subTest(line):
                done = markword(*line.split())
                self.expect(done, 125, message)
                self.assertEqual(done.stdout, "")

    def test_version(self):
        self.assertRegex(markword("--version").stdout, r"\Amarkword \d+\.\d+\.\d+\n\Z")


class Program(CommandTest):
    def test_arguments_arrive_untouched(self):
        words = ["--help", "[a,b]", "", "--", "++", "%%", "--Bias_After", "a b"]
        for run in "run", "run --":
            done = markword(*run.split(), "printf", "%s\n", *words)
            self.assertEqual(done.stdout.splitlines(), words)

    def test_streams_and_status(self):
        done = markword("run", "sh", "-c", "cat; echo err >&2; exit 42", input="in")
        self.assertEqual((done.stdout, done.stderr, done.returncode), ("in", "err\n", 42))

    def test_death_by_signal(self):
        self.expect(markword("run", "sh", "-c", "kill $$"), -signal.SIGTERM)

    def test_same_process_with_the_same_signals_and_descriptors(self):
        show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
        both = f'trap "" USR1; echo $$; sh -c "{show}"; exec "$0" run sh -c "echo \\$\\$; {show}"'
        lines = subprocess.check_output(["sh", "-c", both, MARKWORD], text=True).splitlines()
        self.assertEqual(lines[: len(lines) // 2], lines[len(lines) // 2 :])

    def test_cannot_run(self):
        self.expect(markword("run", "no-such-program"), 127, "'no-such-program'")
        self.expect(markword("run", self.work), 126, "Permission denied")
        self.expect(markword("run", self.script("s", "#!/no/such\n")), 127, "interpreter")

    def test_names_in_messages_are_inert(self):
        static = self.build("-static").rename(self.work / "static\033[2J\n")
        for words in [
            ("run", "missing\033[2J\n"),
            ("run", static),
            ("compare", static),
            ("record", static),
            ("record", "-o", "profile\033[2J\n", "true"),
            ("record", "-o", "missing\033[2J\n/profile", "true"),
        ]:
            with self.subTest(words):
                errors = markword(*words, cwd=self.work).stderr
                self.assertIn(r"\x1b[2J\x0a", errors)
                self.assertNotIn("\033", errors)

    def test_other_preloads_are_kept(self):
        seen = variables(env={"LD_PRELOAD": "libm.so.6 libdl.so.2"})
        self.assertEqual(seen["LD_PRELOAD"], f"libm.so.6:libdl.so.2:{AS_PRELOADED}")

    def test_nesting_preloads_once(self):
        self.assertEqual(variables(MARKWORD, "run")["LD_PRELOAD"], AS_PRELOADED)


class Prefixes(CommandTest):
    def test_any_prefix(self):
        for prefix in "plain", "my apps", "a:b", "a b;c", "$LIB":
            with self.subTest(prefix):
                command, libdir = self.install(prefix)
                link = self.work / "link"
                link.unlink(missing_ok=True)
                link.symlink_to(command)
                words = "run", "sh", "-c", "cd / && cat /proc/self/maps"
                done = markword(*words, command=link, env={"HOME": str(self.work)})
                self.assertEqual(done.stderr, "")
                self.assertIn(f"{libdir}/libmarkword.so.2", done.stdout)

    def test_library_path_is_kept(self):
        command, libdir = self.install("my apps")
        seen = variables(command=command, env={"LD_LIBRARY_PATH": "/mine"})
        self.assertEqual(seen["LD_LIBRARY_PATH"], f"/mine:{libdir}")

    @unittest.skipUnless(os.geteuid() == 0, "only root's programs can become another user")
    def test_no_link_that_other_users_could_not_follow(self):
        command, libdir = self.install("my apps")
        (self.work / "home").mkdir(0o700)
        seen = variables(command=command, env={"HOME": str(self.work / "home")})
        self.assertEqual(seen["LD_LIBRARY_PATH"], str(libdir))

    def test_no_way_to_the_library(self):
        command, libdir = self.install("a:b")
        self.expect(markword("run", "true", command=command), 125, "XDG_CACHE_HOME")
        shutil.rmtree(libdir)
        self.expect(markword("run", "true", command=command), 125, f"cannot find {PRELOAD.name}")


class Obstacles(CommandTest):
    def test_static(self):
        for flag in "-static", "-static-pie":
            self.expect(markword("run", self.build(flag)), 7, "is statically linked")

    def test_scripts(self):
        program = self.build("-static")
        inner = self.script("inner", f"#! {program} -x\n")
        through_env = self.script("through-env", f"#!/usr/bin/env {program}\n")
        for script in inner, through_env, self.script("outer", f"#!{inner}\n"):
            self.expect(markword("run", script), 7, f"script for '{program}', which is static")

    def test_sanitizers(self):
        for flags in ["-fsanitize=address"], ["-fsanitize=leak"]:
            done = markword("run", self.build(*flags), env={"LSAN_OPTIONS": "detect_leaks=0"})
            self.expect(done, 7, "is built with a sanitizer")

    def test_undefined_behavior_sanitizer_is_none(self):
        done = markword("run", "--stats", self.build("-fsanitize=undefined"))
        self.expect(done, 7, ACTIVE)
        self.assertNotIn("cannot", done.stderr)

    def test_other_architecture(self):
        program = self.build()
        image = bytearray(program.read_bytes())
        image[18:20] = b"\x4b\x4b"  # e_machine
        program.write_bytes(image)
        self.assertIn("another architecture", markword("run", program, cwd=self.work).stderr)


if __name__ == "__main__":
    unittest.main()
