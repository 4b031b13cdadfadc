"""Usage: symbols_test.py LIBC RUNTIME PRELOAD. What the two libraries export and need."""

import re
import subprocess
import sys
import unittest

LIBC, RUNTIME, PRELOAD = sys.argv[1:4]
LOCK_FUNCTION = re.compile(r"(__)?pthread_(mutex|cond|rwlock)_|mtx_|cnd_")


def readelf(option, library):
    return subprocess.check_output(["readelf", "--wide", option, library], text=True)


def exports(library):
    """Each as NAME@VERSION, or NAME@@VERSION for the default version."""
    rows = re.findall(r"(?:GLOBAL|WEAK|UNIQUE) .* \d+ (\S+)$", readelf("--dyn-syms", library), re.M)
    return set(rows)


def lock_functions(library):
    return set(filter(LOCK_FUNCTION.match, exports(library)))


class Symbols(unittest.TestCase):
    def test_preload_has_every_version_that_libc_has(self):
        wanted = lock_functions(LIBC)
        self.assertGreater(len(wanted), 60)
        self.assertEqual(wanted - lock_functions(PRELOAD), set())

    def test_preload_otherwise_only_watches_sharing_filters_and_waits(self):
        def names(library):
            return {symbol.split("@")[0] for symbol in exports(library) - lock_functions(library)}

        watched = {"clone", "mlockall", "mmap", "mmap64", "mremap", "prctl", "shmat", "syscall"}
        watched |= {"sem_wait", "sem_timedwait", "sem_clockwait", "sem_trywait", "sem_post"}
        watched |= {"pthread_barrier_wait", "pthread_spin_lock", "pthread_spin_unlock"}
        watched |= {"pthread_once", "__pthread_once", "call_once", "flockfile", "funlockfile"}
        self.assertEqual(names(PRELOAD) & names(LIBC), watched)
        versions = {symbol for symbol in exports(LIBC) if symbol.split("@")[0] in watched}
        self.assertEqual(versions - exports(PRELOAD), set())

    def test_runtime_alone_replaces_no_pthread_function(self):
        self.assertTrue(any(symbol.startswith("mw_enter") for symbol in exports(RUNTIME)))
        self.assertEqual(lock_functions(RUNTIME), set())

    def test_runtime_watches_for_filters_by_names_that_no_program_can_link_to(self):
        watched = {symbol for symbol in exports(RUNTIME) if "@GLIBC" in symbol}
        wanted = {s for s in exports(LIBC) if s.startswith(("mlockall@", "prctl@", "syscall@"))}
        self.assertEqual(watched, {symbol.replace("@@", "@") for symbol in wanted})

    def test_only_libc_is_needed(self):
        for library in RUNTIME, PRELOAD:
            needed = re.findall(r"\(NEEDED\).*\[(.*)\]", readelf("--dynamic", library))
            self.assertIn("libc.so.6", needed)
            for name in needed:
                self.assertRegex(name, r"^(libc\.so|ld-linux|libmarkword\.so)")
            self.assertNotRegex(readelf("--dyn-syms", library), r"UND (_Z|__gxx_|_Unwind_)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
