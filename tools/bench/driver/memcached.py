"""Starts memcached on loopback, and loads it with pipelined requests whose answers are checked."""

import getpass
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from contenders import Failed, Launcher, children_cpu_seconds

CONNECTIONS = 4
KEYS_IN_BATCH = 10
GETS_PER_SET = 9
BATCH_SIZE = KEYS_IN_BATCH * (1 + GETS_PER_SET)


def batch(client: int) -> tuple[bytes, bytes]:
    """Some requests, and the answers that they must get."""
    requests, answers = "", ""
    for number in range(KEYS_IN_BATCH):
        key = f"key:{client}:{number}"
        value = key.ljust(100, "v")
        requests += f"set {key} 0 0 100\r\n{value}\r\n" + f"get {key}\r\n" * GETS_PER_SET
        answers += "STORED\r\n" + f"VALUE {key} 0 100\r\n{value}\r\nEND\r\n" * GETS_PER_SET
    return requests.encode(), answers.encode()


def load(port: int, rounds: int, patience: float) -> float:
    batches = [batch(client) for client in range(CONNECTIONS)]
    with ExitStack() as stack:
        address = ("127.0.0.1", port)
        links = [stack.enter_context(socket.create_connection(address, patience)) for _ in batches]
        readers = [stack.enter_context(link.makefile("rb")) for link in links]
        start = time.perf_counter()
        for _ in range(rounds):
            for link, (requests, _answers) in zip(links, batches, strict=True):
                link.sendall(requests)
            for reader, (_requests, answers) in zip(readers, batches, strict=True):
                if reader.read(len(answers)) != answers:
                    raise Failed("wrong result: memcached gave another answer")
        seconds = time.perf_counter() - start
    return seconds


def await_port(server: "subprocess.Popen[bytes]", port_file: Path, patience: float) -> int:
    deadline = time.monotonic() + patience
    while not port_file.exists():
        if server.poll() is not None or time.monotonic() > deadline:
            raise Failed("memcached did not start")
        time.sleep(0.005)
    return int(port_file.read_text().split()[2])  # "TCP INET: 40123"


def serve(launcher: Launcher, scratch: Path, requests: int) -> tuple[int, float, float]:
    """Returns the requests served, the time that they took, and the server's CPU time."""
    rounds = max(1, requests // (CONNECTIONS * BATCH_SIZE))
    port_file, log = scratch / "port", scratch / "log"
    command = ["memcached", "-l", "127.0.0.1", "-p", "-1", "-U", "0", "-t", "2"]
    command += ["-u", getpass.getuser()]
    cpu_before = children_cpu_seconds()
    with (
        log.open("wb") as output,
        launcher.server(command, output.fileno(), MEMCACHED_PORT_FILENAME=str(port_file)) as server,
    ):
        try:
            port = await_port(server.process, port_file, launcher.patience)
            seconds = load(port, rounds, launcher.patience)
            if "MARKWORD_STATS" in launcher.environment:  # An orderly exit takes up to 2 s.
                server.process.terminate()
                server.process.wait(launcher.patience)
                launcher.read_diagnostics(log.read_bytes())
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failed(f"memcached: {error}") from None
    return rounds * CONNECTIONS * BATCH_SIZE, seconds, children_cpu_seconds() - cpu_before
