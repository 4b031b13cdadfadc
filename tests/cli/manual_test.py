"""The command's man pages have all that --help has, and their examples work."""

import os
import re
import subprocess
import unittest

from command import MARKWORD, ROOT, CommandTest, flags_of, subcommands

# An example's pause is for the deadlock to form, which on a loaded machine can take any time.
PATIENT_SLEEP = """
sleep() {
  until markword dump $! 2>&1 | grep ^Deadlock >/dev/null; do ((SECONDS < 60)); done
}
"""


def section(page, title):
    text = (ROOT / "man" / f"{page}.1").read_text()
    found = re.search(rf"^\.SH {title}\n(.*?)(?=^\.SH|\Z)", text, re.M | re.S)
    assert found, f"{page}(1) has no {title}"
    return found[1]


def entries(page, title):
    return re.findall(r"^\.TP\n\.\w+ (.*)", section(page, title).replace(r"\-", "-"), re.M)


def documented_flags(page):
    flags = set(re.findall(r"(?<![\w-])--?\w[\w-]*", " ".join(entries(page, "OPTIONS"))))
    if "The runtime options of\n.BR markword-run (1)\n" in section(page, "OPTIONS"):
        flags |= documented_flags("markword-run")
    return flags


class Entries(unittest.TestCase):
    def test_subcommands(self):
        self.assertCountEqual(entries("markword", "SUBCOMMANDS"), subcommands())
        for name in subcommands():
            self.assertIn(f"markword-{name} (1)", section("markword", "SEE ALSO"))

    def test_flags(self):
        self.assertEqual(documented_flags("markword"), flags_of())
        for name in subcommands():
            with self.subTest(name):
                everywhere = {"-h", "--help"}
                self.assertEqual(documented_flags(f"markword-{name}") | everywhere, flags_of(name))


class Examples(CommandTest):
    def output_of(self, page):
        """Runs the examples as the page displays them, in one shell."""
        roff = "".join(re.findall(r"^\.EX\n(.*?)^\.EE", section(page, "EXAMPLES"), re.M | re.S))
        document = f".TH T 1 2000-01-01\n.SH T\n.EX\n{roff}.EE\n"
        shown = subprocess.check_output(["mandoc", "-Tascii"], input=document, text=True)
        script = "\n".join(line.removeprefix(" " * 7) for line in shown.splitlines()[3:-1])
        done = subprocess.run(
            ["timeout", "100", "bash", "-eo", "pipefail", "-c", PATIENT_SLEEP + script],
            env={"PATH": f"{MARKWORD.parent}:{os.environ['PATH']}"},
            cwd=self.work,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def test_markword(self):
        self.assertIn("(sort): biases=", self.output_of("markword"))

    def test_run(self):
        self.assertEqual(self.output_of("markword-run").count("(sort): biases=0 "), 2)

    def test_compare(self):
        self.assertIn("glibc/markword", self.output_of("markword-compare"))

    def test_info(self):
        self.assertRegex(self.output_of("markword-info"), r"qmode +2 .*\n +spin +off ")

    def test_dump(self):
        def plain(text):
            return re.sub(r'0x\w+|\d+ (?=")', "", text)

        promised = re.findall(r"\.nf\n(.*)\.fi", section("markword-dump", "EXAMPLES"), re.S)
        self.assertIn(plain(promised[0]), plain(self.output_of("markword-dump")))


if __name__ == "__main__":
    unittest.main()
