"""What the tests of the command share. meson.build passes the paths in the environment."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

MARKWORD, PRELOAD, SCENES, LINKED_SCENES = (
    Path(os.environ[f"TEST_{name}"]) for name in ("COMMAND", "PRELOAD", "SCENES", "LINKED_SCENES")
)
ROOT = Path(__file__).resolve().parents[2]
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
ACTIVE = "): biases="  # What --stats prints.

# Under nohup, the programs that the tests start would ignore it too.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def markword(*words, command=MARKWORD, env=None, **options):
    """Runs the command, with nothing in its environment but PATH and `env`."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run(
        [command, *map(str, words)],
        env={"PATH": os.environ["PATH"], **(env or {})},
        capture_output=True,
        text=True,
        timeout=100,
        check=False,
        **options,
    )


def subcommands():
    names = re.findall(r"^  (\w+)  ", markword("--help").stdout, re.M)
    assert "run" in names
    return names


def flags_of(*subcommand):
    """Every spelling that --help lists."""
    lines = re.findall(
        r"^ {1,10}(-[^ ]+(?: --[^ ]+)?)", markword(*subcommand, "--help").stdout, re.M
    )
    flags = {flag for line in lines for flag in re.split(", ?", line)}
    assert "--help" in flags
    return flags


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.work = Path(tempfile.mkdtemp()).resolve()
        self.work.chmod(0o755)
        self.addCleanup(shutil.rmtree, self.work)

    def expect(self, done, status, *messages):
        self.assertEqual(done.returncode, status, done.stderr)
        for message in messages:
            self.assertIn(message, done.stderr)

    def script(self, name, text):
        path = self.work / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def build(self, *flags):
        program = self.work / "program"
        source = "int main(void) { return 7; }"
        subprocess.run(["cc", "-xc", "-", "-o", program, *flags], input=source.encode(), check=True)
        return program

    def install(self, prefix):
        """Copies the command and its libraries as if installed and then moved. Returns both."""
        bindir, libdir = (self.work / prefix / os.environ[f"TEST_{d}DIR"] for d in ("BIN", "LIB"))
        bindir.mkdir(parents=True)
        libdir.mkdir(parents=True)
        for library in PRELOAD, PRELOAD.with_name("libmarkword.so.2"):
            shutil.copy(library, libdir)
        return shutil.copy(MARKWORD, bindir), libdir
