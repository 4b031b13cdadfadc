"""The option `only`, and the children of a program that markword has started."""

import json
import platform
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from command import MARKWORD, PRELOAD, CommandTest, markword

TRUE = str(shutil.which("true"))


def on_markword(done):
    """The programs that have printed their counters, which must be all that was printed."""
    assert done.returncode == 0, done.stderr
    return [
        re.findall(r"^markword: pid \d+ \((.*)\): biases=[\w= ]*$", line)[0]
        for line in done.stderr.splitlines()
    ]


class Only(CommandTest):
    def setUp(self):
        super().setUp()
        for name in "server", "my server", "compiler":
            shutil.copy(TRUE, self.work / name)
        (self.work / "link").symlink_to("server")

    def run_with(self, only, *command):
        return on_markword(markword("run", "--stats", "--only", only, *command, cwd=self.work))

    def test_named_descendants_of_other_programs(self):
        script = "./compiler; ./server; './my server'; ./link"
        for only, expected in [
            ("server", ["server", "link"]),
            ("link", ["link"]),
            (" my server , compiler,", ["compiler", "my server"]),
            (f"{self.work}/link", ["server", "link"]),
            ("Server,serve,servers,/missing/server", []),
        ]:
            with self.subTest(only):
                self.assertEqual(self.run_with(only, "bash", "-c", script + "; :"), expected)

    def test_script_has_its_own_name_and_its_interpreters(self):
        script = self.script("job", f"#!{self.work}/link\n")
        for only in "job", script, "link", "server":
            self.assertEqual(self.run_with(only, script), ["link"])
        self.assertEqual(self.run_with("compiler", script), [])

    def test_all_overrides_the_variable(self):
        done = markword("run", "--stats", "--only=all", "true", env={"MARKWORD_ONLY": "server"})
        self.assertEqual(on_markword(done), ["true"])

    def test_bad_lists(self):
        for only in "./server", ",", "x" * 501:
            self.expect(markword("run", "--only", only, "true"), 125, "absolute paths")

    def test_record_takes_in_named_programs_and_misses_no_others(self):
        script = "./compiler; env ./server; :"
        self.expect(markword("record", "--only=server", "sh", "-c", script, cwd=self.work), 0)
        report = json.loads(markword("report", "--format=json", cwd=self.work).stdout)
        self.assertEqual(len(report["processes"]), 1)
        self.assertIn(str(self.work / "server"), report["processes"][0].values())
        self.assertEqual(report["escaped"], [])

    def test_compare_has_no_verdict_unless_a_named_program_ran(self):
        words = "--runs=2", "sh", "-c", "./server; :"
        self.expect(markword("compare", "--only=server", *words, cwd=self.work), 0)
        self.expect(markword("compare", "--only=sevrer", *words, cwd=self.work), 125, "'sevrer'")


@unittest.skipUnless(platform.machine() == "x86_64", "only x86-64 has links for 32-bit children")
class ChildOf32Bits(CommandTest):
    def setUp(self):
        super().setUp()
        loader = Path("/lib/ld-linux.so.2")
        if not loader.exists():
            self.skipTest("there is no 32-bit loader")
        # With no 32-bit headers, it exits by itself.
        source = ".globl _start; _start: movl $1, %eax; movl $0, %ebx; int $0x80\n"
        flags = ["-m32", "-nostdlib", "-pie", f"-Wl,-z,noexecstack,--dynamic-linker={loader}"]
        subprocess.run(
            ["cc", "-xassembler", "-", *flags, "-o", self.work / "old"],
            input=source.encode(),
            check=True,
        )
        direct = subprocess.run(
            [self.work / "old"],
            env={"LD_PRELOAD": f"./{PRELOAD.name}"},
            cwd=PRELOAD.parent,
            capture_output=True,
            text=True,
        )
        self.expect(direct, 0, "wrong ELF class")

    def expect_silence(self, command=MARKWORD, wrapper="", **environment):
        options = {"command": command, "cwd": self.work, "env": environment}
        words = "sh", "-c", f"{wrapper} sh -c './old && exec {TRUE}'"
        self.assertEqual(on_markword(markword("run", "--stats", *words, **options)), ["true"])
        for start in ["record"], ["compare", "--runs=2", "--show-output"]:
            errors = markword(*start, *words, **options).stderr
            self.assertIn("is built for another architecture", errors)
            self.assertNotIn("ld.so", errors)

    def install_whole(self, prefix):
        command, libdir = self.install(prefix)
        shutil.copy(PRELOAD.with_name("libmarkword-follow.so"), libdir)
        shutil.copytree(PRELOAD.with_name("markword"), libdir / "markword", symlinks=True)
        return command

    def test_build_tree(self):
        self.expect_silence()

    def test_prefix_with_no_help_from_the_library_path(self):
        for prefix in "plain", "my apps", "a:b":
            with self.subTest(prefix):
                command = self.install_whole(prefix)
                self.expect_silence(command, "env -u LD_LIBRARY_PATH", HOME=str(self.work))

    def test_prefix_with_a_space_and_nowhere_for_a_link(self):
        self.expect_silence(self.install_whole("my apps"))

    def test_every_name_of_the_platform(self):
        features = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-I686"}  # Not haswell, nor i686.
        self.expect_silence(**features)


if __name__ == "__main__":
    unittest.main()
