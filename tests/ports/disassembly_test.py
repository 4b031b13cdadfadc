"""Usage: disassembly_test.py CPU OBJDUMP PROGRAM PRELOAD. The instructions of the fast paths."""

import re
import subprocess
import sys
import unittest

CPU, OBJDUMP, PROGRAM, PRELOAD = sys.argv[1:5]

# Every atomic read-modify-write and full fence, including a call to the compiler's helpers.
COSTLY = {
    "x86_64": r"lock \w+|xchg(?= .*\()|mfence|cpuid|serialize",
    "aarch64": r"(cas|swp|(ld|st)(add|clr|eor|set|[su]m(ax|in))|lda?x[rp]|stl?x[rp]|d[ms]b)\w*"
    r"|bl? .*<__aarch64_.*",
}[CPU]
THIN = {"x86_64": {"lock cmpxchg"}, "aarch64": {"casal", "ldaxr", "stlxr"}}[CPU]
JUMP = r"(jmp|br?) "
BRANCH = r"(j\w+|b|b\.\w+|[ct]bn?z) (.*, )?(?P<target>[0-9a-f]+) <"
CALL = r"(call|blr?) "

FUNCTIONS = [
    (PROGRAM, "inlined_enter"),
    (PROGRAM, "inlined_exit"),
    (PRELOAD, "interposed_pthread_mutex_lock"),
    (PRELOAD, "interposed_pthread_mutex_unlock"),
]


def disassemble(binary, function):
    """Instructions by address."""
    symbols = subprocess.check_output([OBJDUMP, "--syms", binary], text=True)
    [(start, size)] = re.findall(rf"^(\w+) .*\t(\w+) .* {function}$", symbols, re.M)
    span = [f"--start-address=0x{start}", f"--stop-address={int(start, 16) + int(size, 16)}"]
    text = subprocess.check_output([OBJDUMP, "-d", "--no-show-raw-insn", *span, binary], text=True)
    rows = re.findall(r"^ *([0-9a-f]+):\t(.*)$", text, re.M)
    return {address: " ".join(instruction.split()) for address, instruction in rows}


def returns_cheaply(code):
    """Whether some path leads from the entry to a return with no call and nothing costly."""
    addresses = list(code)
    following = dict(zip(addresses, addresses[1:], strict=False))
    pending, seen = addresses[:1], set()
    while pending:
        address = pending.pop()
        if address in seen or address not in code or re.match(f"{COSTLY}|{CALL}", code[address]):
            continue
        seen.add(address)
        if code[address].startswith("ret"):
            return True
        if branch := re.match(BRANCH, code[address]):
            pending.append(branch["target"])
        if not re.match(JUMP, code[address]):
            pending.append(following.get(address))
    return False


class FastPaths(unittest.TestCase):
    def test_the_thin_cas_is_the_only_atomic_and_there_is_no_fence(self):
        for binary, function in FUNCTIONS:
            matches = (re.match(COSTLY, text) for text in disassemble(binary, function).values())
            self.assertEqual({match[0] for match in matches if match}, THIN, function)

    def test_the_biased_path_avoids_it(self):
        for binary, function in FUNCTIONS:
            self.assertTrue(returns_cheaply(disassemble(binary, function)), function)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
