"""A recorded program runs on exactly as it would without the recording."""

import ctypes
import os
import pty
import select
import signal
import subprocess
import unittest

from profiling import HOSTS, MARKWORD, Case, functions

# Under nohup, the programs that the tests start would ignore it too.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


class Recorder(Case):
    def only_lock(self, *scenario):
        output = self.markword("record", HOSTS, *scenario).stdout
        (lock,) = self.report()["locks"]
        self.assertEqual((lock["name"], lock["count"]), ("ledger_lock", 1))
        self.assertEqual(functions(lock["waiters"][0])[0], "wait_for")
        return lock, output

    def test_calls_none_of_the_programs_own_functions(self):
        self.only_lock("own-functions")

    def test_fiber_may_return_to_anything(self):
        for address in "0", "0x10", "0x5a5a5a5a5a5a5a5a", "real":
            with self.subTest(address):
                lock, _ = self.only_lock("fiber", address)
                self.assertEqual(functions(lock["waiters"][0])[1], "fiber_entry")

    def test_sandboxed_child_is_recorded_with_its_ids_and_name(self):
        lock, output = self.only_lock("sandbox")
        (thread,) = lock["threads"]
        self.assertEqual(f"{lock['pid']} {thread['tid']}\n", output)
        self.assertEqual(thread["name"], "confined")

    def test_thread_without_a_name_has_the_programs(self):
        lock, _ = self.only_lock("plain")
        self.assertEqual(lock["threads"][0]["name"], "hosts")

    def test_dlopen_still_searches_its_callers_path(self):
        os.mkdir("private")
        self.build("private/libplugin.so", "plugin.c", "-shared", "-fPIC")
        source = '#include <dlfcn.h>\nint main(void) { return !dlopen("libplugin.so", RTLD_NOW); }'
        program = self.build("opener", source, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/private")
        self.markword("record", program)


class Process(Case):
    def test_program_has_the_commands_id_and_parent_and_no_child(self):
        program = self.start("record", HOSTS, "introspect")
        self.assertEqual(program.communicate()[0], f"{program.pid} {os.getpid()} 0\n")

    def test_program_that_adopts_orphans_gets_none_of_ours(self):
        def adopt():
            ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER

        output = self.markword("record", HOSTS, "introspect", preexec_fn=adopt).stdout
        self.assertEqual(output.split()[2], "0")

    def test_signal_to_the_group_comes_once_and_from_its_sender(self):
        program = self.start("record", HOSTS, "list-senders", start_new_session=True)
        self.assertEqual(program.stdout.readline(), "ready\n")
        os.killpg(program.pid, signal.SIGTERM)
        self.assertEqual(program.stdout.readline(), f"{os.getpid()}\n")
        program.terminate()
        self.assertEqual(program.stdout.readline(), f"{os.getpid()}\n")
        self.assertEqual(program.communicate()[0], "")
        self.assertTrue(self.report()["finished"])

    def test_closed_terminal_ends_the_program(self):
        terminal, line = pty.openpty()
        words = "setsid", "--ctty", MARKWORD, "record", "sh", "-c", "echo ready; exec sleep 30"
        with subprocess.Popen(words, stdin=line, stdout=line) as program:
            os.close(line)
            self.assertIn(b"ready", os.read(terminal, 100))
            os.close(terminal)
            self.assertEqual(program.wait(timeout=10), -signal.SIGHUP)

    def test_reader_of_the_output_waits_for_the_program_alone(self):
        program = self.start("record", "sh", "-c", "exec >&-; read -r line")
        self.assertEqual(select.select([program.stdout], [], [], 10)[0], [program.stdout])
        self.assertIsNone(program.poll())


if __name__ == "__main__":
    unittest.main()
