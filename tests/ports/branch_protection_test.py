"""Usage: branch_protection_test.py CPU OBJDUMP READELF ARCHIVE...

The libraries' own objects, compiled for CET or for BTI and PAC. The linker keeps a property only if
every object has it. The linked libraries are not judged, as some toolchains' start files lack it.
"""

import re
import subprocess
import sys
import unittest

CPU, OBJDUMP, READELF, *ARCHIVES = sys.argv[1:]

PROPERTY = {"x86_64": "x86 feature: IBT, SHSTK", "aarch64": "AArch64 feature: BTI, PAC"}[CPU]
LANDING_PAD = {"x86_64": "endbr64", "aarch64": r"bti\s+j?c|paci[ab]sp"}[CPU]


def output_of(*command):
    return subprocess.check_output(command, text=True)


class BranchProtection(unittest.TestCase):
    def test_every_object_has_the_property(self):
        for archive in ARCHIVES:
            members = output_of(READELF, "--notes", archive).split("\nFile: ")[1:]
            self.assertTrue(members, archive)
            for member in members:
                self.assertIn(PROPERTY, member)

    def test_every_global_function_begins_with_a_landing_pad(self):
        for archive in ARCHIVES:
            symbols = output_of(OBJDUMP, "--syms", archive)
            functions = set(re.findall(r"^\w+ g +F .* (\w+)$", symbols, re.M))
            code = output_of(OBJDUMP, "-d", "--section=.text", "--no-show-raw-insn", archive)
            entries = re.findall(r"^\w+ <(\w+)>:\n.*?:\t(.*)$", code, re.M)
            firsts = {name: first for name, first in entries if name in functions}
            self.assertTrue(firsts, archive)
            for name, first in firsts.items():
                self.assertRegex(first, LANDING_PAD, name)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
