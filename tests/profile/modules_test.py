"""Code keeps its names, however it was built and loaded and wherever its files are now."""

import os
import re
import shutil
import subprocess
import unittest
from collections import Counter
from pathlib import Path

from profiling import HERE, HOSTS, Case, functions

WRAPPED = """
#include "harness.h"
static pthread_mutex_t mutex;
static inline __attribute__((always_inline)) int try_lock_until(const struct timespec* deadline);
static inline __attribute__((always_inline)) int helper(const struct timespec* deadline) {
  return try_lock_until(deadline);
}
__attribute__((noinline)) void* culprit(void* unused) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 20);
  CHECK(helper(&soon));
  return unused;
}
int main(void) { return pthread_mutex_lock(&mutex) || join(spawn(culprit, NULL)); }
#line 1 "/usr/include/c++/12/bits/stand_in.h"
static inline int try_lock_until(const struct timespec* deadline) {
  return pthread_mutex_timedlock(&mutex, deadline);
}
"""


class Modules(Case):
    def site(self, *flags):
        return self.report(*flags)["locks"][0]["waiters"][0]

    def assert_named(self, *flags):
        frame = self.site(*flags)["stack"][0]
        self.assertEqual((frame["function"], frame["module"]), ("wait_for", "hosts"))
        self.assertRegex(frame["file"], r"hosts\.c$")

    def objcopy(self, *arguments):
        subprocess.run(["objcopy", *arguments], check=True)

    def test_zstd_sections(self):
        self.objcopy("--compress-debug-sections=zstd", HOSTS, "hosts")
        self.record("plain", program="./hosts")
        self.assert_named()
        self.objcopy("--only-keep-debug", "--compress-debug-sections=zstd", HOSTS, "symbols")
        self.objcopy("--strip-all", "--add-gnu-debuglink=symbols", "hosts")
        self.assert_named()

    def test_split_debug_information(self):
        for version in "-gdwarf-4", "-gdwarf-5":
            with self.subTest(version):
                self.record(
                    "", program=self.build("split", WRAPPED, "-O2", version, "-gsplit-dwarf")
                )
                self.assertEqual(functions(self.site())[:2], ["helper", "culprit"])
                frame = self.site()["stack"][0]
                self.assertEqual((Path(frame["file"]).name, frame["line"]), ("source.c", 6))
                next(Path().glob("*.dwo")).unlink()
                self.assertEqual(functions(self.site())[0], "culprit")

    def test_source_under_a_folder_named_cplusplus(self):
        os.mkdir("c++")
        source = Path(shutil.copy(HERE / "hosts.c", "c++")).resolve()
        self.record("plain", program=self.build("hosts", source, "-fno-builtin"))
        self.assert_named()

    def test_program_that_is_started_through_the_loader(self):
        headers = subprocess.check_output(["readelf", "-l", HOSTS], text=True)
        loader = re.findall(r"interpreter: (.*)\]", headers)[0]
        self.markword("record", loader, os.path.relpath(HOSTS), "plain")
        self.assert_named()

    def test_plugins_that_take_each_others_name_and_address(self):
        for name in "one", "two":
            os.mkdir(name)
            names = f"-DLOCK=lock_{name}", f"-DWAITER=wait_{name}"
            self.build(f"{name}/plugin.so", "plugin.c", "-shared", "-fPIC", *names)
        directories = [os.path.abspath(name) for name in ("one", "one", "two", "one")]
        addresses = self.markword("record", HOSTS, "plugins", *directories).stdout.split()
        self.assertEqual(len(set(addresses[1:])), 1)
        counts: Counter[tuple[str, str]] = Counter()
        for lock in self.report()["locks"]:
            for site in lock["waiters"]:
                counts[lock["name"], functions(site)[0]] += lock["count"]
        self.assertEqual(counts, {("lock_one", "wait_one"): 3, ("lock_two", "wait_two"): 1})

    def test_binaries_that_are_elsewhere_now(self):
        self.record("plain", program=shutil.copy(HOSTS, "./hosts"))
        os.renames("hosts", "copies/of/any name")
        self.assertIn("--debug-dir", self.markword("report").stderr)
        self.assert_named("--debug-dir=copies")
        shutil.copy("/bin/true", "hosts")
        self.assert_named("--debug-dir=copies")
        self.objcopy("--strip-all", HOSTS, "hosts")
        self.assert_named("--debug-dir=copies")

    def test_file_without_a_build_id_that_is_replaced_during_the_run(self):
        self.build("other", "planted.c", "-Wl,--build-id=none")
        self.build("hosts", "hosts.c", "-fno-builtin", "-Wl,--build-id=none")
        self.record("plain", program="./hosts")
        self.assert_named()
        self.markword("record", "sh", "-c", "./hosts plain; mv other hosts")
        self.assertIn("has no build id", self.markword("report").stderr)
        self.assertIsNone(functions(self.site())[0])


if __name__ == "__main__":
    unittest.main()
