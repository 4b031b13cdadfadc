"""Waits that markword does not serve, each with the real library that does."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from profiling import HERE, Case, functions

BUILT = tempfile.TemporaryDirectory()
FIGHTS, RUST_FIGHTS = Path(BUILT.name, "fights"), Path(BUILT.name, "rust-fights")
HELD_NS = 30_000_000

# By scene: the type, and the name.
LOCKS = {
    "gmutex": ("GMutex", "the::gmutex"),
    "qmutex": ("QMutex", "the::qmutex"),
    "abseil": ("absl::Mutex", "the::abseil"),
    "atomic": ("atomic::wait", "the::atomic"),
    "futex": ("futex", "the::futex"),
    "semaphore": ("semaphore", "the::semaphore"),
    "spin": ("spin lock", "the::spin"),
    "barrier": ("barrier", "the::barrier"),
    "posix_once": ("once", "the::posix_once"),
    "c11_once": ("once", "the::c11_once"),
    "std_once": ("once", "the::std_once"),
    "throwing_once": ("once", "the::std_once"),
    "flockfile": ("flockfile", "_IO_2_1_stderr_"),
    "critical": ("OpenMP", "unnamed critical section"),
    "named_critical": ("OpenMP", "critical(tally)"),
    "omp_lock": ("OpenMP", "the::omp_lock"),
    "robust": ("mutex", "the::mutex"),
    "inheriting": ("mutex", "the::mutex"),
    "shared": ("mutex", "the::mutex"),
}
IDLE = {
    "gcond": "GCond",
    "abseil_signal": "abseil",
    "semaphore_queue": "semaphore",
    "atomic_event": "atomic::wait",
}

OPENMP_PLUGIN = """
int count(void) {
  int sum = 0;
#pragma omp parallel num_threads(4)
#pragma omp critical
  sum++;
  return sum;
}
"""

PLUGIN_HOST = """
#include <dlfcn.h>
#include "check.h"
int main(void) {
  CHECK_EQ(dlsym(RTLD_DEFAULT, "GOMP_critical_start") != NULL, HAS_OPENMP);
  int (*count)(void) = dlsym(dlopen("./plugin.so", RTLD_NOW | RTLD_LOCAL), "count");
  CHECK_EQ(count(), 4);
}
"""


def setUpModule():
    unittest.addModuleCleanup(BUILT.cleanup)
    libraries = "-l:libglib-2.0.so.0", "-l:libQt6Core.so.6", "-labsl_synchronization"
    flags = "-std=c++20", "-g", "-fopenmp", "-Wl,-z,now,--build-id"
    subprocess.run(["c++", *flags, HERE / "fights.cpp", "-o", FIGHTS, *libraries], check=True)
    debians = os.environ | {"PATH": "/usr/bin:" + os.environ["PATH"]}
    subprocess.run(["rustc", "-g", HERE / "fights.rs", "-o", RUST_FIGHTS], env=debians, check=True)


class Waits(Case):
    def assert_in_own_code(self, site, function):
        self.assertRegex(site["stack"][0]["file"], r"fights\.(cpp|rs)$")
        self.assertRegex(" ".join(filter(None, functions(site))), rf"::{function}\b")

    def expect_lock(self, program, scene, kind, name, *flags):
        self.record(scene, *flags, program=program)
        lock = self.report()["locks"][0]
        self.assertEqual((lock["type"], lock["name"]), (kind, name))
        self.assertGreaterEqual(lock["count"], 3)
        self.assertGreaterEqual(lock["total_wait_ns"], 3 * HELD_NS)
        self.assert_in_own_code(lock["waiters"][0], "want")
        if scene != "throwing_once":  # Whoever runs the routine to its end is blamed.
            holder = next(site for site in lock["holders"] if "::hold" in str(functions(site)))
            self.assert_in_own_code(holder, "hold")
            self.assertGreaterEqual(holder["wait_ns"], 3 * HELD_NS)

    def expect_idle(self, program, scene, kind):
        self.record(scene, program=program)
        report = self.report()
        idle = [waits for waits in report["idle"] if waits["type"] == kind]
        self.assertGreaterEqual(sum(waits["total_wait_ns"] for waits in idle), 3 * HELD_NS)
        self.assertIn("::want", str(functions(idle[0]["waiters"][0])))
        self.assertIn("::hold", str(functions(idle[0]["wakers"][0])))
        self.assertNotIn(idle[0]["address"], [lock["address"] for lock in report["locks"]])

    def test_locks(self):
        for scene, (kind, name) in LOCKS.items():
            with self.subTest(scene):
                self.expect_lock(FIGHTS, scene, kind, name)

    def test_locks_beside_glibcs(self):
        for scene in "gmutex", "semaphore", "critical":
            with self.subTest(scene):
                self.expect_lock(FIGHTS, scene, *LOCKS[scene], "--locks=glibc")

    def test_waiting_for_work_is_idle(self):
        for scene, kind in IDLE.items():
            with self.subTest(scene):
                self.expect_idle(FIGHTS, scene, kind)

    def test_rust(self):
        self.expect_lock(RUST_FIGHTS, "mutex", "Rust Mutex", "fights::MUTEX")
        self.expect_lock(RUST_FIGHTS, "rwlock", "Rust RwLock", "fights::RWLOCK+0x4")
        self.expect_idle(RUST_FIGHTS, "condvar", "Rust Condvar")
        self.expect_idle(RUST_FIGHTS, "channel", "Rust channel")

    def test_stripped_rust_is_judged_by_how_it_waits(self):
        subprocess.run(["strip", "-o", "stripped", RUST_FIGHTS], check=True)
        for scene, table in ("mutex", "locks"), ("condvar", "idle"), ("channel", "idle"):
            with self.subTest(scene):
                self.record(scene, program="./stripped")
                waited_ns = sum(row["total_wait_ns"] for row in self.report()[table])
                self.assertGreaterEqual(waited_ns, 3 * HELD_NS)

    def test_only_contention_is_among_the_waits_that_never_ended(self):
        for scene, kinds in ("gmutex", ["GMutex"] * 3), ("gcond", []):
            with self.subTest(scene):
                program = self.start("record", FIGHTS, scene, "stuck")
                program.stdout.readline()
                program.kill()
                program.wait()
                waits = self.report()["unfinished_waits"]
                self.assertEqual([wait["lock"]["type"] for wait in waits], kinds)

    def test_openmp_works_in_a_plugin_whether_its_host_has_it_or_not(self):
        self.build("plugin.so", OPENMP_PLUGIN, "-fopenmp", "-shared", "-fPIC")
        for flags in ["-DHAS_OPENMP=0"], ["-DHAS_OPENMP=1", "-Wl,--no-as-needed", "-lgomp"]:
            self.record("", program=self.build("host", PLUGIN_HOST, "-ldl", *flags))


class Dumps(Case):
    """With nothing recorded."""

    def expect_waits(self, program, scene, kind, name, is_idle=False):
        process = self.start("run", program, scene, "stuck")
        self.assertEqual(process.stdout.readline(), "ready\n")
        _, *waiters = json.loads(self.markword("dump", "-fjson", str(process.pid)).stdout)[
            "threads"
        ]
        process.kill()
        self.assertEqual(len(waiters), 3)
        for thread in waiters:
            wait = thread["wait"]
            self.assertEqual((wait["lock"]["type"], wait["kind"] == "signal"), (kind, is_idle))
            self.assertRegex(wait["lock"]["name"] or "", name)
            self.assertIn("::want", str(functions(thread)))
        return wait

    def test_locks(self):
        named_otherwise = {"critical": "libgomp|default_lock", "named_critical": "tally"}
        followed = "flockfile", "robust", "inheriting", "shared"
        for scene, (kind, name) in LOCKS.items():
            with self.subTest(scene):
                wait = self.expect_waits(
                    FIGHTS, scene, kind, named_otherwise.get(scene, name + "$")
                )
                holders = [thread["name"] for thread in wait["behind"]]
                self.assertEqual(holders, ["fights"] if scene in followed else [])
                if scene == "barrier":
                    self.assertEqual(wait["remark"], "3 of 4 threads have arrived")

    def test_conditions_are_idle(self):
        self.expect_waits(FIGHTS, "gcond", "GCond", "^$", is_idle=True)
        self.expect_waits(RUST_FIGHTS, "condvar", "Rust Condvar", "CONDVAR", is_idle=True)

    def test_rust(self):
        self.expect_waits(RUST_FIGHTS, "mutex", "Rust Mutex", "fights::MUTEX")


if __name__ == "__main__":
    unittest.main()
