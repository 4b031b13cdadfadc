"""What recording and reporting cost, as their input grows."""

import os
import random
import re
import resource
import struct
import subprocess
import unittest
from collections import Counter

from profiling import MARKWORD, Builder, Case

MEBIBYTE = 1 << 20

CROWD = """
#include "harness.h"
static pthread_cond_t conditions[4096];
static void* work(void* unused) {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  const struct timespec past = {-1, 0};
  OK(pthread_mutex_lock(&own));
  for (int i = 0; i < 8 * 4096; i++) {
    CHECK_EQ(pthread_cond_timedwait(&conditions[i % 4096], &own, &past), ETIMEDOUT);
  }
  OK(pthread_mutex_unlock(&own));
  return unused;
}
int main(void) {
  pthread_t threads[64];
  for (int i = 0; i < 64; i++) threads[i] = spawn(work, NULL);
  for (int i = 0; i < 64; i++) join(threads[i]);
}
"""


def limited_to(data_bytes):
    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (data_bytes, data_bytes))


class Costs(Case):
    def test_many_threads_on_many_locks_make_each_tally_once(self):
        self.record("", program=self.build("crowd", CROWD, "-O2"))
        report = self.report("--sites=1", "--depth=1")
        self.assertEqual(report["dropped"]["events"], 0)
        self.assertEqual([lock["count"] for lock in report["idle"]], [64 * 8] * 4096)

        content, at = self.profile.read_bytes(), 128
        tallies: Counter[bytes] = Counter()
        while at < len(content):
            size, tag = struct.unpack_from("<II", content, at)
            if tag == 7:
                tallies[content[at + 8 : at + 28]] += 1
            at += size
        self.assertEqual(max(tallies.values()), 1)

    def seconds_among_symbols(self, count):
        source = "".join(
            f"int lock{i}; int f{i}(void) {{ return lock{i}; }}\n" for i in range(count)
        )
        library = os.path.abspath(self.build("many.so", source, "-shared", "-fPIC"))
        listing = subprocess.check_output(["nm", library], text=True)
        places = {name: int(at, 16) for at, name in re.findall(r"^(\w+) [BT] (\w+)", listing, re.M)}
        notes = subprocess.check_output(["readelf", "-n", library], text=True)
        made = Builder()
        module = made.module(
            os.fsencode(library), bytes.fromhex(re.findall(r"ID: (\w+)", notes)[0])
        )
        for i in range(count):
            made.tally(
                made.lock(module, places[f"lock{i}"]), made.stack(module, places[f"f{i}"]), 1, 9
            )
        self.profile.write_bytes(made.file())

        before = os.times()
        locks = self.report()["locks"]
        after = os.times()
        named = {(lock["name"], lock["waiters"][0]["stack"][0]["function"]) for lock in locks}
        self.assertEqual(named, {(f"lock{i}", f"f{i}") for i in range(count)})
        return sum(after[2:4]) - sum(before[2:4])

    def test_time_is_about_linear_in_symbols(self):
        small, large = self.seconds_among_symbols(2000), self.seconds_among_symbols(20_000)
        self.assertLess(large, 25 * max(small, 0.02))

    def write_large_profile(self, locks, stacks_each, depth):
        made, generator = Builder(), random.Random(1)
        module = made.module(b"/no/such/lib.so")
        for number in range(locks):
            lock = made.lock(module, 8 * number)
            for _ in range(stacks_each):
                made.tally(lock, made.stack(module, *generator.choices(range(999), k=depth)), 1, 9)
        self.profile.write_bytes(made.file())
        return self.profile.stat().st_size

    def test_memory_is_a_small_multiple_of_the_profile(self):
        for shape in (30_000, 1, 6), (1, 12_000, 46):
            with self.subTest(shape):
                limit = limited_to(4 * MEBIBYTE + 5 * self.write_large_profile(*shape))
                self.markword("report", "-fjson", "-o", "/dev/null", preexec_fn=limit)

    def test_lack_of_memory_is_an_error_and_spares_the_output(self):
        self.write_large_profile(30_000, 1, 6)
        words, statuses = (MARKWORD, "report", "-fjson", "-o", "out"), set()
        for mebibytes in range(4, 34, 2):
            with open("out", "w") as file:
                file.write("earlier")
            limit = limited_to(mebibytes * MEBIBYTE)
            done = subprocess.run(words, capture_output=True, text=True, preexec_fn=limit)
            statuses.add(done.returncode)
            if done.returncode != 0:
                self.assertIn("out of memory", done.stderr)
                self.assertEqual(os.path.getsize("out"), len("earlier"))
        self.assertEqual(statuses, {0, 1})


if __name__ == "__main__":
    unittest.main()
