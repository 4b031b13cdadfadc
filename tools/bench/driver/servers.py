"""Servers from Debian under their usual load generators, which run on plain glibc."""

import getpass
import re
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from contenders import Contender, Failed, Launcher, Server

CLIENTS = 8
Served = tuple[int, float, float]  # Operations, the time that they took, the server's CPU time.


def cpu_seconds_of(pid: int) -> float:
    """Linux names a process's CPU clock after the process."""
    return time.clock_gettime(~pid << 3 | 2)


@contextmanager
def serving(
    launcher: Launcher, scratch: Path, command: Sequence[str], ready: str
) -> Iterator[Server]:
    """Begins once the server has logged what `ready` matches."""
    log = scratch / "log"
    with log.open("wb") as output, launcher.server(command, output.fileno()) as server:
        try:
            deadline = time.monotonic() + launcher.patience
            while not re.search(ready, log.read_text(errors="replace"), re.MULTILINE):
                if server.process.poll() is not None or time.monotonic() > deadline:
                    raise Failed(f"{command[0]} did not start: {log.read_bytes()[-300:]!r}")
                time.sleep(0.01)
            yield server
            if "MARKWORD_STATS" in launcher.environment:  # It takes an orderly exit.
                server.process.terminate()
                server.process.wait(launcher.patience)
                launcher.read_diagnostics(log.read_bytes())
        except subprocess.TimeoutExpired:
            raise Failed(f"{command[0]} did not stop") from None


def client_of(launcher: Launcher) -> Launcher:
    return Launcher(Contender("client", []), launcher.patience)


def mariadb(launcher: Launcher, scratch: Path, queries: int) -> Served:
    """An empty directory serves as a database, if nobody's rights are checked."""
    client, address = client_of(launcher), scratch / "socket"
    (scratch / "data/sbtest").mkdir(parents=True)
    command = ["mariadbd", "--no-defaults", f"--datadir={scratch}/data", f"--socket={address}"]
    command += ["--skip-networking", "--skip-grant-tables", f"--user={getpass.getuser()}"]
    command += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
    sysbench = ["sysbench", "oltp_read_write", f"--mysql-socket={address}", "--table-size=2000"]
    transactions = max(1, queries // 20)
    with serving(launcher, scratch, command, "ready for connections") as server:
        client.run([*sysbench, "prepare"])
        before = cpu_seconds_of(server.pid)
        load = [
            f"--threads={CLIENTS}",
            f"--events={transactions}",
            "--time=0",
            "--rand-type=uniform",
        ]
        done = client.run([*sysbench, *load, "run"])
        cpu_seconds = cpu_seconds_of(server.pid) - before
    done.find(rf"transactions: +{transactions} ")
    return transactions, float(done.find(r"total time: +([\d.]+)s")[0]), cpu_seconds


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return int(holder.getsockname()[1])


def bind(launcher: Launcher, scratch: Path, queries: int) -> Served:
    """It answers from one zone, and asks nobody else."""
    port, hosts = free_port(), [f"host{number}" for number in range(min(queries, 1000))]
    records = ["$TTL 60", "@ SOA host0 host0 1 60 60 60 60", "@ NS host0"]
    (scratch / "zone").write_text("\n".join([*records, *(f"{h} A 127.0.0.1" for h in hosts), ""]))
    (scratch / "queries").write_text("".join(f"{host}.test A\n" for host in hosts))
    (scratch / "named.conf").write_text(f"""
        options {{ directory "{scratch}"; pid-file none; session-keyfile none;
                   listen-on port {port} {{ 127.0.0.1; }}; listen-on-v6 {{ none; }};
                   recursion no; notify no; dnssec-validation no; }};
        controls {{ }};
        zone "test" {{ type primary; file "zone"; }};
    """)
    passes = queries // len(hosts)
    command = ["named", "-g", "-n", "4", "-c", f"{scratch}/named.conf"]
    load = ["dnsperf", "-s", "127.0.0.1", "-p", str(port), "-d", f"{scratch}/queries"]
    with serving(launcher, scratch, command, " running$") as server:
        before = cpu_seconds_of(server.pid)
        done = client_of(launcher).run([*load, "-c", str(CLIENTS), "-n", str(passes)])
        cpu_seconds = cpu_seconds_of(server.pid) - before
    done.find(rf"Response codes: +NOERROR {passes * len(hosts)} ")
    return passes * len(hosts), float(done.find(r"Run time \(s\): +([\d.]+)")[0]), cpu_seconds
