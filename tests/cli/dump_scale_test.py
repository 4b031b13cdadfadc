"""The time and the output of markword dump grow in step with the number of threads."""

import resource
import unittest

from command import MARKWORD, SCENES
from dump_test import Dump, SceneTest

FEW, MANY = 999, 9990


def time_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Scale(SceneTest):
    def measure(self, scene, threads):
        process = self.start("env", f"THREADS={threads}", MARKWORD, "run", SCENES, scene)
        before = time_of_children()
        dump = Dump(process.pid)
        seconds = time_of_children() - before
        process.communicate()
        print(f"{scene}: {threads} threads, {seconds:.2f} s, {len(dump.raw)} bytes")
        return dump, seconds

    def expect_linear(self, scene):
        (few, short), (many, long) = self.measure(scene, FEW), self.measure(scene, MANY)
        self.assertLess(long / short, 1.4 * MANY / FEW)
        self.assertLess(len(many.raw) / len(few.raw), 1.2 * MANY / FEW)
        return many

    def test_chain(self):
        dump = self.expect_linear("chain")
        self.assertEqual(dump.raw.count("waits for mutex"), MANY - 1)
        self.assertIn("no deadlock\n", dump.head)

    def test_ring(self):
        self.assertEqual([len(cycle) for cycle in self.expect_linear("ring").cycles()], [MANY])

    def test_crowd_on_a_read_write_lock(self):
        dump = self.expect_linear("crowd")
        self.assertEqual([len(cycle) for cycle in dump.cycles()], [MANY * 2 // 3 + 1])
        self.assertIn(f" and {MANY // 3 - 4} more", dump.thread("linchpin"))


if __name__ == "__main__":
    unittest.main()
