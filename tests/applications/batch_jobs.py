"""Programs that do one job and exit."""

import random
import re
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Python's tests expect silence from the interpreters that they start.
PYTHON_TESTS = """
import os, sys, unittest
os.environ.pop("MARKWORD_STATS", None)
result = unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName(sys.argv[1]))
print(result.testsRun - len(result.skipped))
sys.exit(not result.wasSuccessful())
"""


def python(session):
    """CPython's own tests. They mostly sleep, so the modules run side by side."""
    modules = ["test_thread", "test_threading", "test_threading_local", "test_queue", "test_fork1"]
    outputs = session.run_together(
        ["python3", "-c", PYTHON_TESTS, f"test.{module}"] for module in modules
    )
    passed = [int(output.split()[-1]) for output in outputs]
    assert all(passed), passed
    session.check_served("python3")
    return passed


def java(session):
    source = session.write("Pipeline.java", (HERE / "Pipeline.java").read_text())
    total = int(session.run("java", "-Xmx64m", "-XX:+UseG1GC", "-XX:-UsePerfData", source))
    assert total == 4 * sum(range(50_000)), total
    session.check_served("java")
    return total


def libreoffice(session):
    paragraphs = [f"Paragraph {number} of the document." for number in range(500)]
    session.write("text.html", "<html>" + "".join(f"<p>{text}</p>" for text in paragraphs))
    for source, target in ("text.html", "odt:writer8"), ("text.odt", "txt:Text"):
        session.run("soffice", "--headless", "--convert-to", target, source)
    converted = (session.home / "text.txt").read_text("utf-8-sig").splitlines()
    assert converted == paragraphs, converted
    session.check_served("soffice.bin")
    return converted


def ffmpeg(session):
    """Filters, a lossless encoder and a decoder, each on threads, must give the frames back."""
    command = ["ffmpeg", "-loglevel", "error", "-filter_threads", "4"]
    source = ["-f", "lavfi", "-i", "testsrc2=size=320x240:duration=4", "-vf", "hflip,unsharp"]
    encoder = ["-c:v", "libx264", "-qp", "0", "-preset", "veryfast", "-threads", "8"]
    checksum = ["-f", "md5", "-"]
    original = session.run(*command, *source, *checksum)
    session.run(*command, *source, *encoder, "-bitexact", "video.mkv")
    decoded = session.run(*command, "-threads", "8", "-i", "video.mkv", *checksum)
    assert decoded == original, (decoded, original)
    session.check_served("ffmpeg")
    return decoded, session.run("sha256sum", "video.mkv")


def qemu(session):
    """Firmware starts four CPUs, each a thread, under the strictest filter that QEMU has."""
    sandbox = "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"
    machine = ["-nodefaults", "-display", "none", "-accel", "tcg,thread=multi", "-smp", "4"]
    console = ["-debugcon", "stdio", "-global", "isa-debugcon.iobase=0x402"]
    emulator = session.start("qemu-system-x86_64", "-sandbox", sandbox, *machine, *console)
    session.wait_for_log("No bootable device", emulator)
    session.check_sandboxed("qemu")
    session.stop(emulator)
    session.check_served("qemu")
    return re.findall(r"Found 4 cpu\(s\).*", session.log())


def git(session):
    """It packs, indexes and searches on threads, between many forks."""
    words = random.Random(1).randbytes(8000).hex("\n", 8).split()
    for number in range(500):
        session.write(f"{number}.txt", "\n".join(words[number : number + 500]))
    session.run("git", "init", "--quiet")
    session.run("git", "add", "*.txt")
    session.run("git", "-c", "user.name=A", "-c", "user.email=a@localhost", "commit", "-m", "Add")
    session.run("git", "-c", "pack.threads=8", "clone", "--no-local", ".", "copy")
    session.run("git", "-C", "copy", "fsck", "--strict")
    matches = session.run("git", "-C", "copy", "grep", "--threads=8", "-l", words[299]).split()
    assert len(matches) == 300, matches
    session.check_served("git")
    return matches, session.run("git", "-C", "copy", "rev-parse", "HEAD:")


def man(session):
    """The formatters start under a filter from libseccomp, so they inherit it."""
    page = session.write("markword.7", (HERE.parents[1] / "man/markword.7").read_text())
    text = session.run("man", "--debug", "--local-file", page)
    assert "loading seccomp filter" in session.log()
    assert "DESCRIPTION" in text, text
    session.check_served("troff", threaded=False)
    return text


SCENARIOS = [ffmpeg, git, java, libreoffice, man, python, qemu]
