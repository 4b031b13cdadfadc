"""What only root can set up. Exits 77 if any of it is not possible here."""

import os
import subprocess
import sys
import unittest
from pathlib import Path

from command import ACTIVE, AS_NOBODY, MARKWORD, NOBODY, SCENES, markword
from dump_test import Dump, SceneTest


@unittest.skipUnless(os.getuid() == 0, "not root")
class AsRoot(SceneTest):
    def test_privileges(self):
        if os.statvfs(self.work).f_flag & os.ST_NOSUID:
            self.skipTest("the temporary directory is mounted nosuid")
        command, _ = self.install("prefix")
        program = self.build()
        os.chown(program, NOBODY, NOBODY)
        for mode, message in (0o4755, "is setuid"), (0o2755, "is setgid"):
            program.chmod(mode)
            self.expect(markword("run", program), 7, message)
            # Its owner gains nothing by it, and so can preload it.
            self.expect(
                markword("run", "--stats", program, command=command, **AS_NOBODY), 7, ACTIVE
            )
        program.chmod(0o755)
        may_kill = bytes.fromhex("00000002 20000000") + bytes(12)
        os.setxattr(program, "security.capability", may_kill)
        self.expect(markword("run", program, command=command, **AS_NOBODY), 7, "capabilities")

    def test_pid_namespace(self):
        unshare = ["unshare", "--pid", "--kill-child", "--mount-proc"]
        if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode != 0:
            self.skipTest("cannot make a PID namespace")
        parent = self.start(*unshare, MARKWORD, "run", SCENES, "deadlock").pid
        pid = Path(f"/proc/{parent}/task/{parent}/children").read_text()
        self.expect_three_way_deadlock(Dump(pid))


if __name__ == "__main__":
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
