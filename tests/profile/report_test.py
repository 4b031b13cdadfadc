"""The formats of `markword report`, its names, and what it makes of damaged files."""

import json
import os
import re
import shutil
import socket
import struct
import subprocess
import unittest
from pathlib import Path

from profiling import FORMATS, HERE, PLANTED, Builder, Case, by_name, functions

SAMPLE = HERE / "version-1.profile"


class Formats(Case):
    def setUp(self):
        super().setUp()
        self.record("hot")

    def test_text(self):
        done = self.markword("report", "--locks=1", "--depth=2")
        self.assertEqual(done.stderr, "")
        for pattern in [
            r"contended +total wait +max wait +avg wait +revoked +type +lock\n\n +3 .* hot_lock\n",
            r"waiters +100% +pass_through \(planted\.c:\d+\)\n +want_hot .*\n +holders",
            r"% +hog_hot \(planted\.c:\d+\)",
            r'threads +\d+% +"waiter-\d" \(tid \d+\)',
            r"and \d more; --locks=0 shows all\.\n(.*\n)+"
            r"Idle waits(.*\n)+.* condition +work_ready\n",
        ]:
            self.assertRegex(done.stdout, pattern)

    def test_folded_stacks_add_up_to_the_total_wait(self):
        def folded(*flags):
            lines = self.markword("report", "-f", "Folded", *flags).stdout.splitlines()
            return {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in lines)}

        ((stack, ns),) = folded("--locks", "1").items()
        self.assertRegex(stack, r";handle_request;want_hot;pass_through;\[mutex hot_lock\]$")
        self.assertEqual(ns, self.report()["locks"][0]["total_wait_ns"])
        self.assertNotIn("work_ready", str(folded()))
        self.assertIn(";hog_hot;[mutex hot_lock]", str(folded("--stacks=holders")))
        self.assertIn(";[condition work_ready]", str(folded("--stacks=idle")))

    def test_trace_shows_the_release_inside_the_waits(self):
        self.markword("report", "--format=trace", "-o", "trace.json")
        events = json.loads(Path("trace.json").read_text())["traceEvents"]
        threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        waits = [e for e in events if e["name"] == "wait for hot_lock"]
        self.assertCountEqual([threads[e["tid"]] for e in waits], [f"waiter-{i}" for i in range(3)])
        release = next(e for e in events if e["name"] == "release hot_lock" and "hog" in str(e))
        for wait in waits:
            self.assertEqual((wait["ph"], wait["cat"]), ("X", "contention"))
            self.assertGreaterEqual(wait["dur"], 100_000)
            self.assertLess(wait["ts"], release["ts"])
            self.assertLessEqual(release["ts"], wait["ts"] + wait["dur"])
        self.assertIn(("idle", "idle on work_ready"), [(e.get("cat"), e["name"]) for e in events])

    def test_bad_flags_and_outputs(self):
        before = self.profile.read_bytes()
        self.assertIn("folded", self.markword("report", "--format=xml", status=125).stderr)
        self.assertIn("--locks", self.markword("report", "--locks=-1", status=125).stderr)
        self.assertIn("folded", self.markword("report", "--stacks=holders", status=125).stderr)
        self.assertIn("No space", self.markword("report", "-o", "/dev/full", status=1).stderr)
        self.assertIn("overwrite", self.markword("report", "-o", self.profile, status=1).stderr)
        self.assertEqual(self.profile.read_bytes(), before)


class Names(Case):
    def setUp(self):
        super().setUp()
        self.program = shutil.copy(PLANTED, "./copy")

    def objcopy(self, *arguments):
        subprocess.run(["objcopy", *arguments], check=True)

    def strip(self):
        self.objcopy("--only-keep-debug", self.program, "copy.debug")
        self.objcopy("--strip-all", self.program)

    def build_id(self):
        notes = subprocess.check_output(["readelf", "-n", self.program], text=True)
        return re.findall(r"Build ID: (\w+)", notes)[0]

    def assert_named(self, *flags):
        lock = self.report(*flags)["locks"][0]
        self.assertEqual(lock["name"], "hot_lock")
        self.assertIn("want_hot", functions(lock["waiters"][0]))
        self.assertRegex(lock["waiters"][0]["stack"][0]["file"], r"planted\.c$")

    def assert_unnamed(self):
        lock = self.report()["locks"][0]
        self.assertRegex(lock["name"], r"^copy\+0x[0-9a-f]+$")
        self.assertIsNone(functions(lock["waiters"][0])[0])

    def test_debug_file_by_build_id(self):
        self.strip()
        self.record("once", program=self.program)
        build_id = self.build_id()
        os.renames("copy.debug", f"my debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        self.assert_unnamed()
        self.assert_named("--debug-dir", "my debug", str(self.profile))

    def test_debug_file_by_link(self):
        self.strip()
        os.renames("copy.debug", ".debug/symbols")
        self.objcopy("--add-gnu-debuglink=.debug/symbols", self.program)
        self.record("once", program=self.program)
        self.assert_named()

    def test_no_debuginfod_server_is_asked(self):
        self.objcopy("--strip-all", self.program)
        self.record("once", program=self.program)
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.setblocking(False)
            environment = {
                "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}",
                "DEBUGINFOD_CACHE_PATH": "cache",
                "DEBUGINFOD_TIMEOUT": "1",
            }
            self.markword("report", env=environment)
            self.assertRaises(BlockingIOError, server.accept)

    def test_changed_or_missing_binary_is_noticed(self):
        self.record("once", program=self.program)
        self.assert_named()
        program, build_id = Path(self.program), bytes.fromhex(self.build_id())
        program.write_bytes(program.read_bytes().replace(build_id, build_id[::-1]))
        self.assertRegex(self.markword("report").stderr, r"/copy': it has changed .*build id")
        self.assert_unnamed()
        program.unlink()
        self.assertIn("No such file", self.markword("report").stderr)
        self.assert_unnamed()
        os.mkfifo(program)
        self.assertIn("not a regular file", self.markword("report").stderr)

    def test_names_are_inert_in_every_format(self):
        self.objcopy(
            "--strip-debug",
            "--redefine-sym=want_hot=want;\x1b]0;title\x07",
            "--redefine-sym=hot_lock=hot\n\u202e;lock\x9b",
            self.program,
        )
        os.rename(self.program, "odd\x1b[1m")
        self.record("odd-name", program="./odd\x1b[1m")
        for name in FORMATS:
            with self.subTest(name):
                output = self.markword("report", "--format", name).stdout
                self.assertTrue(output.replace("\n", "").isprintable(), ascii(output))
                self.assertNotIn("\\u001b", output)
                self.assertIn("x1b]0", output)
        self.assertEqual(self.report()["locks"][0]["threads"][0]["name"], r'\x1b[2J\x0a";\xffé')
        (line,) = self.markword("report", "--format=folded", "--depth=1").stdout.splitlines()
        self.assertEqual(line.count(";"), 1)


class Files(Case):
    def refusal(self, content):
        self.profile.write_bytes(content)
        done = self.markword("report", status=1)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def test_sample_of_version_1(self):
        report = self.report(SAMPLE)
        hot = report["locks"][0]
        self.assertEqual((report["command"], len(report["locks"])), ("./planted hot", 5))
        self.assertEqual((hot["count"], hot["total_wait_ns"]), (3, 304_693_630))
        self.assertEqual([t["name"] for t in hot["threads"]], ["waiter-0", "waiter-1", "waiter-2"])
        self.assertEqual([lock["type"] for lock in report["idle"]], ["condition"])
        with SAMPLE.open() as sample:
            self.assertEqual(
                json.loads(self.markword("report", "-fjson", "-", stdin=sample).stdout), report
            )

    def test_sample_of_version_2(self):
        report = self.report(HERE / "version-2.profile")
        self.assertEqual([escape["program"] for escape in report["escaped"]], ["/bin/true"])
        self.assertEqual((report["locks"][0]["count"], len(report["idle"])), (3, 1))

    def test_profile_of_the_first_release_gives_the_report_that_it_gave_then(self):
        def as_far_as(now, then):
            """Later releases may add members."""
            if isinstance(then, dict):
                return {key: as_far_as(now[key], value) for key, value in then.items()}
            if isinstance(then, list):
                return [as_far_as(*pair) for pair in zip(now, then, strict=True)]
            return now

        # Its binaries are gone, so that the report is the same on every machine.
        then = json.loads((HERE / "release-1.0.0.json").read_text())
        self.assertEqual(as_far_as(self.report(HERE / "release-1.0.0.profile"), then), then)
        for name in FORMATS:
            output = self.markword("report", "-f", name, HERE / "release-1.0.0.profile").stdout
            self.assertIn("planted+0x", output)

    def test_unsampled_time_goes_to_stacks_of_its_own_magnitude(self):
        made = Builder()
        module = made.module(b"/no/such/lib.so")
        lock, again = made.lock(module, 0x40), made.lock(module, 0x40)
        made.tally(lock, made.stack(module, 0xA), 3, 1000)
        made.tally(lock, made.stack(module, 0xB), 1, 1000)
        made.tally(again, 0, 99_996, 1000)
        made.tally(lock, made.stack(module, 0xC), 1, 50_000_000)
        self.profile.write_bytes(made.file())
        lock = by_name(self.report()["locks"])["lib.so+0x40"]
        self.assertEqual((lock["count"], lock["total_wait_ns"]), (100_001, 150_000_000))
        self.assertEqual(
            [
                (site["stack"][0]["offset"], round(site["wait_ns"] / 1e6))
                for site in lock["waiters"]
            ],
            [("0xa", 75), ("0xc", 50), ("0xb", 25)],
        )

    def test_space_of_a_killed_writer_is_skipped(self):
        made = Builder()
        made.body += bytes(128)
        made.entry(0, "Q", 12345)
        made.tally(made.lock(), 0, 7, 1000)
        self.profile.write_bytes(made.file())
        self.assertEqual(self.report()["locks"][0]["count"], 7)

    def test_truncated_profile_is_read_as_far_as_it_goes(self):
        whole = SAMPLE.read_bytes()
        counts = []
        for size in [*range(128, len(whole), 499), len(whole) - 1]:
            self.profile.write_bytes(whole[:size])
            done = self.markword("report", "--format=json")
            self.assertIn(f"is truncated: its last {len(whole) - size} of", done.stderr)
            counts.append(sum(lock["count"] for lock in json.loads(done.stdout)["locks"]))
        self.assertEqual(counts, sorted(counts))
        self.assertEqual((counts[0], counts[-1]), (0, 6))

    def test_foreign_files_are_refused(self):
        self.assertIn("is empty", self.refusal(b""))
        self.assertIn("is not a markword profile", self.refusal(b"PERFILE2" * 100))
        self.assertIn("inside its header", self.refusal(SAMPLE.read_bytes()[:100]))
        self.assertIn("has format version 3", self.refusal(Builder().file(version=3)))
        for path, cause in ("/dev/zero", "not a markword"), (".", "directory"), ("no", "No such"):
            self.assertIn(cause, self.markword("report", path, status=1).stderr)

    def test_corrupt_files_are_refused(self):
        flipped = bytearray(SAMPLE.read_bytes())
        flipped[-40] ^= 1
        self.assertIn("checksum", self.refusal(flipped))
        self.assertIn("goes on after", self.refusal(SAMPLE.read_bytes() + b"more"))
        for field, entry in {
            "size": struct.pack("<II", 1 << 20, 1),
            "tag": struct.pack("<II", 64, 99),
            "number of frames": struct.pack("<III", 64, 5, 7),
            "thread": struct.pack("<III", 64, 7, 128),
        }.items():
            made = Builder()
            made.body += entry.ljust(64, b"\0")
            self.assertIn(f"byte 320 has a bad {field}", self.refusal(made.file()))

    def test_oversized_files_are_refused(self):
        self.assertIn("too large", self.refusal(Builder().file(used=1 << 62)))
        self.profile.write_bytes(Builder().file())
        os.truncate(self.profile, 1 << 36)
        self.assertIn("too large", self.markword("report", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
