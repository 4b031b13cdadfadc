"""The command's man pages have all that --help has."""

import re
import unittest

from command import ROOT, flags_of, subcommands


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


if __name__ == "__main__":
    unittest.main()
