"""markword dump, on the programs of scenes.cpp and linked_scenes.cpp."""

import contextlib
import ctypes
import json
import os
import re
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from command import AS_NOBODY, LINKED_SCENES, MARKWORD, PRELOAD, SCENES, CommandTest, markword


class Dump:
    """The output in paragraphs, less thread ids and addresses."""

    def __init__(self, pid, *flags):
        done = markword("dump", *flags, pid)
        assert (done.returncode, done.stderr) == (0, ""), done
        self.raw = done.stdout
        text = re.sub(r' \(0x\w+\)|\d+ (?="|\(exited)', "", self.raw)
        self.head, *self.paragraphs = text.split("\n\n")
        self.deadlocks = [part for part in self.paragraphs if re.match(".*eadlock of", part)]

    def thread(self, name):
        (found,) = (part for part in self.paragraphs if part.startswith(f'Thread "{name}"'))
        return found

    def cycles(self):
        return sorted(sorted(re.findall(r'^  (".*)', part, re.M)) for part in self.deadlocks)


def states(pid):
    letters = set()
    for tid in os.listdir(f"/proc/{pid}/task"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            letters.add(Path(f"/proc/{pid}/task/{tid}/stat").read_text().rpartition(") ")[2][0])
    return letters


def await_states(pid, wanted):
    deadline = time.monotonic() + 60
    while states(pid) != wanted:
        assert time.monotonic() < deadline, states(pid)
        time.sleep(0.002)


class SceneTest(CommandTest):
    def start(self, *words, **options):
        pipe = subprocess.PIPE
        process = subprocess.Popen(words, stdin=pipe, stdout=pipe, text=True, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        assert process.stdout is not None
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def preloaded(self, scene, *flags):
        return self.start(MARKWORD, "run", *flags, "--", SCENES, scene)

    def contained(self, *words):
        """Starts a program as the first process of new namespaces, and returns its id out here."""
        unshare = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
        if subprocess.run([*unshare, "true"], check=False).returncode != 0:
            self.skipTest("no namespace can be made")
        pid = self.start(*unshare, *words).pid
        return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())

    def expect_three_way_deadlock(self, dump):
        cycle = [
            '"ann" waits for mutex green, held by "bob"',
            '"bob" waits for mutex blue, held by "cy"',
            '"cy" waits for mutex red, held by "ann"',
        ]
        self.assertEqual(dump.cycles(), [cycle], dump.raw)
        self.assertRegex(dump.deadlocks[0], r"at .*take_both")


class Locks(SceneTest):
    def test_three_way_deadlock(self):
        for flags in "", "--bias-after=0", "--bias=off --deflate=off":
            dump = Dump(self.preloaded("deadlock", *flags.split()).pid)
            self.expect_three_way_deadlock(dump)
            self.assertIn("preloaded: 5 threads, 1 deadlock", dump.head)
            self.assertIn("inflations=3 ", dump.head)
            self.assertIn('waits for mutex red, held by "ann"', dump.thread("bystander"))
            self.assertIn("holds mutex red, inflated", dump.thread("ann"))
            self.assertRegex(dump.thread("scenes"), r"at main ")

    def test_every_cycle_is_found(self):
        self.assertEqual(
            Dump(self.preloaded("two_deadlocks").pid).cycles(),
            [
                [
                    '"reader" waits to read rwlock table, held by "writer"',
                    '"writer" waits for mutex green, held by "reader"',
                ],
                ['"selfish" waits for mutex red, held by "selfish"'],
            ],
        )

    def test_overlapping_cycles_are_one_deadlock(self):
        waits = [
            '"left" waits for mutex red, held by "middle"',
            '"middle" waits for mutex green, held by "writer"',
            '"right" waits for mutex red, held by "middle"',
            '"writer" waits to write rwlock table, held by "left" and "right"',
        ]
        dump = Dump(self.preloaded("overlapping").pid)
        self.assertEqual(dump.cycles(), [waits], dump.raw)
        self.assertIn("operator() (scenes.cpp:", dump.thread("left"))

    def test_cycle_through_unnamed_readers_is_not_ruled_out(self):
        dump = Dump(self.preloaded("overlapping", "--bias=off").pid)
        self.assertIn("held by 2 unnamed readers", dump.thread("writer"))
        self.assertIn("cannot be seen", dump.paragraphs[-1])
        self.assertIn("threads, 1 wait that cannot be followed\n", dump.head)

    def test_waits_on_other_futexes_get_no_all_clear(self):
        pid = self.preloaded("foreign_waits").pid
        for _ in "a first stop", "changes how the kernel shows a timed wait":
            await_states(pid, {"S"})
            dump = Dump(pid)
            self.assertIn("5 threads, 3 waits that cannot be followed\n", dump.head)
            for name in "raw", "timed":
                self.assertRegex(dump.thread(name), "waits on futex .*word, for whom is not")
            self.assertRegex(dump.thread("semaphore"), "waits on semaphore .*tickets, for whom")
            self.assertNotIn("waits on", dump.thread("napper"))
            self.assertIn("through a futex cannot be seen", dump.paragraphs[-1])

    def test_deadlock_through_a_stream_and_a_futex(self):
        dump = Dump(self.preloaded("foreign_deadlock").pid)
        ((locker, logger, printer),) = dump.cycles()
        self.assertRegex(locker, 'waits for futex .*word, held by "printer"')
        self.assertRegex(logger, 'waits for mutex red, held by "locker"')
        self.assertRegex(printer, r'waits for flockfile 0x\w+, held by "logger"')
        self.assertIn("; it is the stream of descriptor 3", dump.thread("printer"))
        self.assertEqual(dump.deadlocks[0].count("(scenes.cpp:"), 3, dump.raw)

    def test_timed_wait_is_seen_by_every_dump(self):
        pid = self.preloaded("timed_deadlock").pid
        for _ in range(2):
            await_states(pid, {"S"})
            self.assertIn("1 deadlock\n", Dump(pid).head)

    def test_deadlock_through_a_join(self):
        cycle = [
            '"child" waits for mutex red, held by "parent"',
            '"parent" waits to join "child"',
        ]
        self.assertEqual(Dump(self.preloaded("joined").pid).cycles(), [cycle])
        self.assertEqual(Dump(self.contained(MARKWORD, "run", SCENES, "joined")).cycles(), [cycle])

    def test_wait_that_was_left_by_a_jump_is_over(self):
        for process, names in [
            (self.preloaded("deserters"), ["reader", "writer", "locker"]),
            (self.start(LINKED_SCENES, "deserter"), ["deserter"]),
        ]:
            dump = Dump(process.pid)
            self.assertIn("no deadlock\n", dump.head, dump.raw)
            for name in names:
                self.assertNotIn("waits", dump.thread(name))
                self.assertIn(f'held by "{name}"', "".join(dump.paragraphs))

    def test_heir_to_the_id_of_a_mutex_holder(self):
        dump = Dump(self.contained(MARKWORD, "run", SCENES, "heirs"))
        self.assertIn("mutex green, held by (exited)", dump.thread("orphan"))
        self.assertIn("rwlock table, held by (exited)", dump.thread("reader"))
        self.assertNotIn("hold", dump.thread("innocent") + dump.thread("bystander"))
        self.assertIn('held either by "waiting" or by an exited thread', dump.thread("waiting"))
        self.assertIn("may hold mutex red", dump.thread("waiting"))
        self.assertIn("threads, 1 possible deadlock\n", dump.head)
        self.assertTrue(dump.deadlocks[0].startswith("Possible deadlock of 1 thread"))

    def test_heir_to_the_id_of_a_monitor_holder(self):
        dump = Dump(self.contained(LINKED_SCENES, "heirs"))
        self.assertIn("monitor account, held by (exited)", dump.thread("waiting"))
        self.assertNotIn("hold", dump.thread("waiting") + dump.thread("innocent"))
        self.assertIn("no deadlock\n", dump.head)

    def test_says_when_glibc_keeps_the_locks(self):
        head = Dump(self.start(LINKED_SCENES, "left_to_glibc").pid).head
        self.assertIn(r"Every pthread lock is left to glibc: it is \x1b odd.", head)

    def test_deadlock_on_the_way_out_of_a_condition_wait(self):
        cycle = [
            '"signaller" waits for mutex green, held by "sleeper"',
            '"sleeper" waits for mutex red, held by "signaller"',
        ]
        self.assertEqual(Dump(self.preloaded("signalled").pid).cycles(), [cycle])

    def test_holders(self):
        dump = Dump(self.preloaded("holders", "--bias-after=100").pid)
        self.assertEqual(
            sorted(re.findall("holds (.*)", dump.thread("holder"))),
            ["mutex nested, thin, entered 2 times", "mutex red, biased"],
        )
        self.assertIn("waits for a signal on condition never", dump.thread("idler"))
        self.assertNotIn("holds", dump.thread("idler"))
        self.assertIn("waits for mutex blue, held by (exited)", dump.thread("orphan"))
        self.assertIn("no deadlock", dump.head)
        self.assertIn("bias_after=100 ", dump.head)
        self.assertIn("biases=2 ", dump.head)
        self.assertIn("A held mutex is listed only if", dump.head)

    def test_readers(self):
        dump = Dump(self.preloaded("readers").pid)
        self.assertIn("holds rwlock table, for reading", dump.thread("reader"))
        self.assertIn('waits to write rwlock table, held by "reader"', dump.thread("writer"))
        self.assertIn("rwlock catalog, held by 1 unnamed reader", dump.thread("editor"))

    def test_abandoned_locks_are_not_held(self):
        self.assertNotIn("holds", Dump(self.preloaded("abandoned").pid).raw)

    def test_monitors(self):
        for prefix, use in (["env"], "linked"), ([str(MARKWORD), "run"], "preloaded"):
            dump = Dump(self.start(*prefix, LINKED_SCENES, "deadlock").pid)
            cycle = [
                '"ann" waits for monitor ledger, held by "bob"',
                '"bob" waits for monitor account, held by "ann"',
            ]
            self.assertEqual(dump.cycles(), [cycle])
            self.assertIn("at transfer", dump.deadlocks[0])
            self.assertIn("waits for a notify on monitor mailbox", dump.thread("waiter"))
            self.assertIn("holds monitor diary, thin", dump.thread("waiter"))
            self.assertIn(f"{use}: ", dump.head)
            self.assertIn("qmode=3 ", dump.head)

    def test_lock_by_address_is_named_by_its_object(self):
        dump = Dump(self.start(LINKED_SCENES, "by_address").pid)
        cycle = [
            '"ann" waits for the monitor of checking, held by "bob"',
            '"bob" waits for the monitor of savings, held by "ann"',
        ]
        self.assertEqual(dump.cycles(), [cycle])
        self.assertIn("holds the monitor of savings, ", dump.thread("ann"))
        self.assertNotIn("diary", dump.raw)

    def test_readers_of_a_linked_lock_are_named(self):
        for prefix in ["env"], [str(MARKWORD), "run"]:
            dump = Dump(self.start(*prefix, LINKED_SCENES, "readers").pid)
            cycle = [
                '"ann" waits to read rwlock prices, held by "cy"',
                '"bob" waits to write rwlock catalog, held by "ann"',
                '"cy" waits to read rwlock catalog, behind writer "bob"',
            ]
            self.assertEqual(dump.cycles(), [cycle])
            self.assertIn("threads, 1 deadlock\n", dump.head)

    def test_holds_beyond_the_lock_records_are_counted(self):
        text = Dump(self.start(LINKED_SCENES, "many_holds").pid).raw
        (more,) = re.findall(r"holds (\d+) more locks", text)
        self.assertEqual(text.count("holds monitor") + int(more), 100)

    def test_names_are_inert(self):
        dump = Dump(self.preloaded("hostile_names").pid)
        for name in r"\x1b[2Jwipe", r"a\x0aDeadlock", r"q\x22 \xff{}%n":
            self.assertIn("at ", dump.thread(name))
        self.assertTrue(dump.raw.replace("\n", "").isprintable())


class LocksLeftToGlibc(SceneTest):
    def dump_of(self, scene):
        return Dump(self.preloaded(scene, "--locks=glibc").pid)

    def test_deadlock(self):
        for flag, reason in ("--locks=glibc", "locks=glibc is set"), ("--only=a,b", "only=a,b"):
            dump = Dump(self.preloaded("deadlock", flag).pid)
            self.expect_three_way_deadlock(dump)
            self.assertIn(reason, dump.head)
            self.assertIn("inflations=0 ", dump.head)
            self.assertIn("holds mutex red, left to glibc", dump.thread("ann"))

    def test_same_cycles_as_on_markword(self):
        for scene in "two_deadlocks", "signalled", "timed_deadlock", "joined":
            with self.subTest(scene):
                expected = Dump(self.preloaded(scene).pid).cycles()
                self.assertEqual(self.dump_of(scene).cycles(), expected)

    def test_holders(self):
        dump = self.dump_of("holders")
        self.assertIn("holds mutex nested, left to glibc, entered 2 times", dump.thread("holder"))
        self.assertIn("waits for a signal on condition never", dump.thread("idler"))
        self.assertIn("waits for mutex blue, held by (exited)", dump.thread("orphan"))
        self.assertIn("no deadlock", dump.head)

    def test_readers_are_only_counted(self):
        dump = self.dump_of("overlapping")
        self.assertIn("rwlock table, held by 2 unnamed readers", dump.thread("writer"))
        self.assertIn("threads, 1 wait that cannot be followed\n", dump.head)

    def test_wait_that_was_left_by_a_jump_is_over(self):
        dump = self.dump_of("deserters")
        for name in "reader", "writer", "locker":
            self.assertNotIn("waits", dump.thread(name))

    def test_kinds_that_are_always_glibcs(self):
        dump = Dump(self.preloaded("special_mutexes").pid)
        self.assertRegex(
            dump.deadlocks[0], r'"selfish" waits for mutex .*robust, held by "selfish"'
        )
        self.assertIn("; it is robust\n", dump.thread("selfish"))
        self.assertRegex(
            dump.thread("outsider"), "on mutex .* not known; it is process-shared, and"
        )

    def test_program_that_is_only_linked(self):
        def start(scene):
            library = PRELOAD.with_name("libmarkword.so.2")
            return self.start("env", f"LD_PRELOAD={library}", SCENES, scene)

        dump = Dump(start("deadlock").pid)
        self.assertIn("linked: 5 threads, 1 deadlock\n", dump.head)
        self.expect_three_way_deadlock(dump)
        self.assertIn("a signal on condition never", Dump(start("holders").pid).thread("idler"))
        self.assertIn("waits on rwlock catalog", Dump(start("readers").pid).thread("editor"))


class Json(SceneTest):
    def dump_of(self, scene, *flags):
        self.pid = self.preloaded(scene, *flags).pid
        self.dump = json.loads(markword("dump", "--format", "JSON", self.pid).stdout)
        return {thread["name"]: thread for thread in self.dump["threads"]}

    def test_deadlock(self):
        threads = self.dump_of("deadlock", "--qmode=3")
        dump, ann = self.dump, threads["ann"]
        self.assertEqual((dump["version"], dump["pid"], dump["name"]), (1, self.pid, "scenes"))
        self.assertEqual((dump["verdict"], dump["unfollowed_waits"]), ("1 deadlock", 0))
        self.assertEqual(dump["runtime"]["options"]["qmode"], "3")
        self.assertEqual(dump["runtime"]["counters"]["inflations"], 3)
        (deadlock,) = dump["deadlocks"]
        links = {
            thread["name"]: (thread["wait"]["lock"]["name"], thread["wait"]["behind"][0]["name"])
            for thread in deadlock["threads"]
        }
        self.assertEqual(
            links, {"ann": ("green", "bob"), "bob": ("blue", "cy"), "cy": ("red", "ann")}
        )
        (hold,) = ann["holds"]
        self.assertEqual((hold["lock"], hold["state"]), (threads["cy"]["wait"]["lock"], "inflated"))
        text = Dump(self.pid).raw
        self.assertIn(f'mutex red ({hold["lock"]["address"]}), held by {ann["tid"]} "ann"', text)
        self.assertIn("at {function} (scenes.cpp:{line})".format(**ann["stack"][0]), text)
        self.assertIsNone(threads["scenes"]["wait"])

    def test_holders_that_have_exited_or_have_no_name(self):
        threads = self.dump_of("holders")
        self.assertEqual(threads[None]["holds"][0]["lock"]["name"], "blue")
        gone = {"tid": threads[None]["tid"], "name": None, "exited": True}
        self.assertEqual(threads["orphan"]["wait"]["behind"], [gone])
        self.assertEqual(threads["idler"]["wait"]["kind"], "signal")
        wait = self.dump_of("overlapping", "--bias=off")["writer"]["wait"]
        self.assertEqual((wait["unnamed_readers"], self.dump["unfollowed_waits"]), (2, 1))

    def test_names_are_inert(self):
        self.assertIn(r"q\x22 \xff{}%n", self.dump_of("hostile_names"))


class Processes(SceneTest):
    def test_busy_process_notices_nothing(self):
        process = self.preloaded("bustle")
        for _ in range(5):
            dump = Dump(process.pid)
            self.assertEqual(dump.deadlocks, [], dump.raw)
            self.assertRegex(dump.thread("loop"), r"epoll_p?wait(.|\n)*not stopped")
        self.assertEqual(process.communicate()[0], "0 0 0\n")

    def test_stop_all_trades_an_interruption_for_a_stack(self):
        process = self.preloaded("bustle")
        self.assertIn("at event_loop", Dump(process.pid, "--stop-all").thread("loop"))
        self.assertEqual(process.communicate()[0], "1 0 0\n")

    def test_stopped_process_stays_stopped(self):
        process = self.preloaded("deadlock")
        process.send_signal(signal.SIGSTOP)
        await_states(process.pid, {"T"})
        self.expect_three_way_deadlock(Dump(process.pid))
        await_states(process.pid, {"T"})
        process.send_signal(signal.SIGCONT)
        process.communicate()
        self.assertEqual(process.returncode, 0)

    def test_first_thread_has_exited(self):
        self.expect_three_way_deadlock(Dump(self.preloaded("leaderless").pid))

    def test_any_thread_names_its_process(self):
        pid = self.preloaded("deadlock").pid
        tid = next(tid for tid in os.listdir(f"/proc/{pid}/task") if tid != str(pid))
        self.assertTrue(Dump(f" {tid} ").raw.startswith(f"Process {pid} "))

    def test_libraries_replaced_on_disk(self):
        command, libdir = self.install("my apps")
        process = self.start(command, "run", SCENES, "deadlock")
        for library in list(libdir.iterdir()):
            library.unlink()
        (libdir / PRELOAD.name).write_text("something else")
        self.expect_three_way_deadlock(Dump(process.pid))

    def test_program_replaced_on_disk(self):
        program = Path(shutil.copy(SCENES, self.work))
        process = self.start(MARKWORD, "run", program, "deadlock")
        program.unlink()
        shutil.copy(LINKED_SCENES, program)
        self.expect_three_way_deadlock(Dump(process.pid))

    def test_files_of_another_mount_namespace(self):
        command, _ = self.install("prefix")
        inside = self.work / "inside"
        inside.mkdir()
        program, debug = self.work / "scenes", self.work / "scenes.debug"
        subprocess.run(["objcopy", "--only-keep-debug", SCENES, debug], check=True)
        subprocess.run(
            ["objcopy", "-S", f"--add-gnu-debuglink={debug}", SCENES, program], check=True
        )
        script = 'mount -t tmpfs none "$1" && cp -r "$2" "$3"* "$1" && cd "$1" && '
        script += 'exec "$4" run ./scenes deadlock'
        words = inside, self.work / "prefix", program, Path(command).relative_to(self.work)
        pid = self.contained("sh", "-c", script, "sh", *words)
        self.expect_three_way_deadlock(Dump(pid))
        shutil.copy(LINKED_SCENES, inside / "scenes")  # Out here, the path leads to another file.
        self.expect_three_way_deadlock(Dump(pid))

    def test_exec_during_a_dump(self):
        for _ in range(5):  # It has to fall within the pausing, which it nearly always does.
            process = self.preloaded("exec_when_traced")
            dumper = subprocess.Popen(
                [MARKWORD, "dump", str(process.pid)],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            self.addCleanup(dumper.__exit__, None, None, None)
            self.addCleanup(dumper.kill)
            message = dumper.communicate(timeout=30)[1]
            self.assertRegex(f"{dumper.returncode} {message}", "^0 $|^1 .*started another program")
            self.assertEqual(process.communicate(timeout=30)[0], "replaced\n")

    def test_process_runs_on_if_the_dump_is_killed(self):
        process = self.preloaded("bustle")
        kills = 0
        while kills < 10:
            words = [str(MARKWORD), "dump", str(process.pid)]
            with subprocess.Popen(words, stdout=subprocess.DEVNULL) as dumper:
                while dumper.poll() is None and "t" not in states(process.pid):
                    pass
                dumper.kill()
            self.assertIn(dumper.returncode, (0, -signal.SIGKILL))
            kills += dumper.returncode == -signal.SIGKILL
        self.assertEqual(process.communicate(timeout=60)[0], "0 0 0\n")

    def test_corrupt_records(self):
        self.assertIn("at main", Dump(self.start(LINKED_SCENES, "scribbled").pid).raw)


class Refusals(SceneTest):
    def expect_refusal(self, process, message, **options):
        self.expect(markword("dump", process.pid, **options), 1, message)
        process.communicate()
        self.assertEqual(process.returncode, 0)

    def test_no_runtime(self):
        self.expect_refusal(self.start(SCENES, "deadlock"), "does not use markword")

    def test_unreadable_runtimes(self):
        for scene, message in [
            ("other_version", "has version 99.1.2 of the runtime"),
            ("other_layout", "has another build of version"),
            ("wild_pointer", "corrupt"),
        ]:
            self.expect_refusal(self.start(LINKED_SCENES, scene), message)

    def test_no_permission(self):
        command, libdir = self.install("prefix")
        words = "env", f"LD_LIBRARY_PATH={libdir}", shutil.copy(LINKED_SCENES, self.work), "private"
        user = AS_NOBODY if os.getuid() == 0 else {}
        self.expect_refusal(self.start(*words, **user), "not dumpable", command=command, **user)
        if user:
            cause = "it runs as the user root, and this command as nobody"
            self.expect_refusal(self.start(*words), cause, command=command, **user)

    def test_already_traced(self):
        process = self.preloaded("abandoned")
        ptrace_seize = 0x4206
        self.assertEqual(ctypes.CDLL(None).ptrace(ptrace_seize, process.pid, None, None), 0)
        self.expect_refusal(process, f"is being traced by process {os.getpid()}")

    def test_no_process(self):
        self.expect(markword("dump", 2**31 - 1, "--Stop_All"), 1, "there is no process")
        self.expect(markword("dump", "12 13"), 125, "expected one process id")
        with subprocess.Popen("true") as zombie:
            await_states(zombie.pid, {"Z"})
            self.expect(markword("dump", zombie.pid), 1, "has exited")


if __name__ == "__main__":
    unittest.main()
