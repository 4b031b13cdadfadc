"""Usage: isolate python3 compare.py SCENARIO MARKWORD PRELOAD RUNTIME.

Plays a scenario on glibc and then under `markword run`, and fails unless the outcomes are equal.
A scenario is a function that is given a Session, makes its own checks, and returns its outcome.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import batch_jobs
import browsers
import servers
from session import GROUP, USER, USER_NAME, Session

SCENARIOS = {
    scenario.__name__: scenario
    for module in (batch_jobs, browsers, servers)
    for scenario in module.SCENARIOS
}


def copy_markword(directory, command, preload, runtime):
    """The build may be where the ordinary user cannot read it. Returns the command's new path."""
    (directory / "lib").mkdir()
    (directory / "tools/markword").mkdir(parents=True)
    for library in preload, *Path(runtime).parent.glob("libmarkword.so.?"):
        shutil.copyfile(library, directory / "lib" / Path(library).name)
    if (platform_links := Path(preload).parent / "markword").exists():
        shutil.copytree(platform_links, directory / "lib/markword", symlinks=True)
    copy = Path(shutil.copyfile(command, directory / "tools/markword/markword"))
    copy.chmod(0o755)
    return copy


def add_account(directory):
    """Gives the user a shell, which sshd insists on. Only this mount namespace sees that."""
    accounts = directory / "passwd"
    accounts.write_text(f"{USER_NAME}:*:{USER}:{GROUP}::{directory}:/bin/sh\n")
    subprocess.run(["mount", "--bind", accounts, "/etc/passwd"], check=True)


def play(scenario, session):
    try:
        return scenario(session)
    except Exception:
        print(f"Failed on {session.home.name}.", session.log()[-8000:], sep="\n", file=sys.stderr)
        raise
    finally:
        session.end()


def main(name, *build):
    if os.getpid() != 1:
        sys.exit("compare.py mounts files and ends processes, so it runs only under isolate")
    os.umask(0o022)
    # $TMPDIR may be private to root, or too long for the path of a socket.
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        directory = Path(temporary)
        directory.chmod(0o755)
        markword = copy_markword(directory, *build)
        add_account(directory)
        expected = play(SCENARIOS[name], Session(directory / "glibc", None))
        outcome = play(SCENARIOS[name], Session(directory / "markword", markword))
    print(f"On glibc:    {expected!r:.2000}\nOn markword: {outcome!r:.2000}")
    assert expected, "the scenario has no outcome"
    assert outcome == expected, "the outcomes differ"


if __name__ == "__main__":
    main(*sys.argv[1:])
