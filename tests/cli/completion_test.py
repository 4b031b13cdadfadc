"""Bash completion, as typed at a prompt."""

import os
import re
import shlex
import subprocess
import unittest

from command import MARKWORD, ROOT, CommandTest, flags_of, subcommands

# Readline's keys for "insert every completion" and "go to the start of the line".
INSERT_ALL, HOME = "\x1b*", "\x01"


class Completion(CommandTest):
    def completed(self, lines):
        """The words of each line, once all the completions of its last word are inserted."""
        typed = [
            "unset HISTFILE; source /usr/share/bash-completion/bash_completion",
            f"source {shlex.quote(str(ROOT / 'tools/markword/completion.bash'))}",
            "complete -W 'its-own' planted-program",
            "show() { printf '%s\\t' \"${@:2}\"; echo; }",
            *(f"markword {line}{INSERT_ALL}{HOME}show " for line in lines),
        ]
        done = subprocess.run(
            ["bash", "--norc", "-i"],
            input="\n".join(typed) + "\n",
            env={"PATH": f"{MARKWORD.parent}:{self.work}:{os.environ['PATH']}", "TERM": "vt100"},
            cwd=self.work,
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=100,
            check=True,
        )
        self.assertNotRegex(done.stderr, r"bash: (?!cannot set terminal|no job control)")
        results = [re.findall("[^\t]+", line) for line in done.stdout.splitlines()]
        self.assertEqual(len(results), len(lines), done.stderr)
        return results

    def expect_lines(self, cases):
        for (line, expected), words in zip(cases.items(), self.completed(cases), strict=True):
            with self.subTest(line):
                self.assertCountEqual(words, shlex.split(expected))

    def test_every_subcommand_and_flag(self):
        def long_flags(*words):
            return " ".join(flag for flag in flags_of(*words) if flag.startswith("--"))

        cases = {"": " ".join(subcommands()), "-": long_flags()}
        self.expect_lines(cases | {f"{s} -": f"{s} {long_flags(s)}" for s in subcommands()})

    def test_values(self):
        self.expect_lines(
            {
                "run --bias ": "run --bias on off",
                "run --bias --numa of": "run --bias --numa off",
                "run --stats=of": "run --stats=off",
                "info --qmode ": "info --qmode 0 1 2 3 4 auto",
                "compare -n 3 --revocation=f": "compare -n 3 --revocation=fence",
                "run --signal SIGUS": "run --signal SIGUSR1 SIGUSR2",
                "run --locks ": "run --locks markword glibc",
                "run --bias-after ": "run --bias-after",
                "report -f ": "report -f text json folded trace pprof",
                "report --stacks h": "report --stacks holders",
            }
        )

    def test_operands(self):
        self.script("planted-program", "")
        self.script("saved.profile", "")
        (self.work / "symbols").mkdir()
        self.expect_lines(
            {
                "run planted-p": "run planted-program",
                "run --only sh,planted-p": "run --only sh,planted-program",
                "run --stats planted-p": "run --stats planted-program",
                "run --spin no --qmode=1 -- plante": "run --spin no --qmode=1 -- planted-program",
                "record -o a:b planted-program ": "record -o a:b planted-program its-own",
                "run planted-program --sta": "run planted-program --sta",
                "record -o sa": "record -o saved.profile",
                "report --locks 3 sa": "report --locks 3 saved.profile",
                "dump --debug-dir s": "dump --debug-dir symbols",
                "report saved.profile --fo": "report saved.profile --format",
                "info s": "info s",
            }
        )

    def test_process_ids(self):
        self.assertIn(str(os.getpid()), self.completed(["dump --stop-all "])[0])


if __name__ == "__main__":
    unittest.main()
