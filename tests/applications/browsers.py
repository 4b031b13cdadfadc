"""Headless browsers, with their sandboxes on, load page/ and post back what its scripts found."""

import json
import re
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PAGE = Path(__file__).resolve().parent / "page"
EXPECTED = {
    "counted": 4 * 20_000,
    "roundTrips": 4 * 50,
    "stored": sum(range(100)),
    "pixel": [0, 128, 255, 255],
    "width": 120,
}
# How the two report a call that a filter forbids, and a child that has died.
TROUBLE = r"seccomp-bpf failure|sandbox violation|Received signal|exited on signal|crashed"


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, reports, *arguments):
        self.reports = reports
        super().__init__(*arguments, directory=str(PAGE))

    def end_headers(self):
        # A page gets SharedArrayBuffer only with these.
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def do_POST(self):
        self.reports.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


def browse(session, command, renderer):
    if shutil.which(command[0], path=session.environment["PATH"]) is None:
        print(f"{command[0]} is not installed; Ubuntu has it only as a snap")
        sys.exit(77)
    reports: list[object] = []
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, reports)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = session.start(*command, f"http://127.0.0.1:{server.server_port}/", stats=False)
        session.wait_for(lambda: reports or re.search(TROUBLE, session.log()), browser)
        server.shutdown()
    session.check_not_logged(TROUBLE)
    assert reports == [EXPECTED], reports
    session.check_sandboxed(renderer)
    session.check_serving(browser.pid)
    session.check_not_logged(TROUBLE)
    return reports


def chromium(session):
    command = ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    command += ["--enable-logging=stderr", f"--user-data-dir={session.home}/profile"]
    return browse(session, command, renderer="--type=renderer")


def firefox(session):
    command = ["firefox-esr", "--headless", "--no-remote", "--profile", session.home]
    return browse(session, command, renderer="-contentproc .* tab")


SCENARIOS = [chromium, firefox]
