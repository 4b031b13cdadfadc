"""Servers, each with several clients at once. The clients run on the same locks as the server."""

import re
import socket
from pathlib import Path

from session import USER_NAME, processes

CLIENTS = 8


def sshd(session):
    for key in "host_key", "user_key":
        session.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    session.write("known_hosts", "[127.0.0.1]:2222 " + (session.home / "host_key.pub").read_text())
    settings = f"""
        ListenAddress 127.0.0.1:2222
        HostKey {session.home}/host_key
        AuthorizedKeysFile {session.home}/user_key.pub
        AuthenticationMethods publickey
        PidFile none
        StrictModes no
    """
    session.write("settings", settings)
    server = session.start("/usr/sbin/sshd", "-D", "-e", "-f", "settings", stats=False)
    session.wait_for_log("Server listening", server)

    # Until a client has logged in, it talks to a child whose filter kills.
    with socket.create_connection(("127.0.0.1", 2222)) as stranger:
        stranger.sendall(b"SSH-2.0-stranger\r\n")
        session.wait_for(lambda: any(process.filters for process in processes()), server)
        session.check_sandboxed("sshd")

    login = ["ssh", "-F", "none", "-i", "user_key", "-o", "UserKnownHostsFile=known_hosts"]
    login += ["-p", "2222", f"{USER_NAME}@127.0.0.1"]
    answers = session.run_together([*login, f"expr {n} + 100"] for n in range(CLIENTS))
    assert [int(answer) - 100 for answer in answers] == list(range(CLIENTS)), answers
    session.check_serving(server.pid, threaded=False)
    session.stop(server)
    session.check_not_logged("terminated by signal")
    return answers


# Each call moves money between two accounts 150 times, taking the rows in order to avoid deadlock.
BANK = """
    CREATE DATABASE bank;
    USE bank;
    CREATE TABLE accounts (id INT PRIMARY KEY, balance INT);
    INSERT INTO accounts SELECT seq, 0 FROM seq_0_to_19;
    CREATE TABLE history (id SERIAL, amount INT, KEY (amount));
    DELIMITER //
    CREATE PROCEDURE transfer(client INT) FOR i IN 1..150 DO
        START TRANSACTION;
        UPDATE accounts SET balance = balance - i WHERE id = (client * i) % 10;
        UPDATE accounts SET balance = balance + i WHERE id = (client + i) % 10 + 10;
        INSERT INTO history (amount) VALUES (i);
        COMMIT;
    END FOR //
"""


def mariadb(session):
    options = ["--no-defaults", f"--datadir={session.home}/data", "--innodb-log-file-size=8M"]
    options += ["--innodb-flush-log-at-trx-commit=2"]
    session.run("mariadb-install-db", *options, "--auth-root-authentication-method=normal")
    address = f"--socket={session.home}/socket"
    server = session.start("mariadbd", *options, address, "--skip-networking")
    session.wait_for_log("ready for connections", server)

    client = ["mariadb", "--no-defaults", address, "--user=root", "--skip-column-names"]
    session.run(*client, stdin=BANK)
    session.run_together([*client, "bank", "-e", f"CALL transfer({n})"] for n in range(CLIENTS))
    totals = "SELECT SUM(balance) FROM accounts; SELECT SUM(amount) FROM history"
    checks = session.run(*client, "bank", "-e", f"{totals}; CHECK TABLE history EXTENDED").split()
    assert checks == ["0", str(CLIENTS * sum(range(151))), "bank.history", "check", "status", "OK"]
    balances = session.run(*client, "bank", "-e", "SELECT balance FROM accounts ORDER BY id")
    session.stop(server)
    session.check_served("mariadbd")
    return balances.split()


def postgresql(session):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
    session.environment |= {"PGDATA": "data", "PGDATABASE": "postgres", "PGHOST": str(session.home)}
    session.run(programs / "initdb", "--no-sync", "--auth=trust")
    server = session.start(programs / "postgres", "-F", "-h", "", "-k", session.home)
    session.wait_for_log("ready to accept connections", server)

    session.run(programs / "pgbench", "--initialize", "--quiet")
    load = [f"--client={CLIENTS}", "--jobs=4", "--transactions=100", "--random-seed=1"]
    session.run(programs / "pgbench", *load)
    # Parallel workers and the JIT compiler, which is LLVM, serve the first of these.
    query = """
        SET jit_above_cost = 0; SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;
        SELECT sum(abalance) FROM pgbench_accounts;
        SELECT sum(tbalance) FROM pgbench_tellers;
        SELECT sum(delta) FROM pgbench_history;
        SELECT count(*) FROM pgbench_history;
    """
    *sums, count = session.run(programs / "psql", "-qAt", stdin=query).split()
    assert sums == [sums[0]] * 3 and int(count) == CLIENTS * 100, (sums, count)
    session.stop(server)
    session.check_not_logged("terminated by signal")
    session.check_served("postgres", threaded=False)
    return sums


def redis(session):
    """It forks to save while its threads and jemalloc's are at work."""
    options = ["--port", "0", "--unixsocket", "socket", "--io-threads", "2"]
    server = session.start("redis-server", *options, "--enable-debug-command", "yes")
    session.wait_for_log("[Rr]eady to accept connections", server)

    client = ["redis-cli", "-s", "socket"]
    session.run(*client, "DEBUG", "POPULATE", "20000")
    commands = [[*client, "-r", "500", "INCR", "total"]] * CLIENTS
    *counts, _ = session.run_together([*commands, [*client, "BGSAVE"]])
    assert sorted(map(int, "".join(counts).split())) == list(range(1, CLIENTS * 500 + 1))
    session.wait_for_log("Background saving terminated with success", server)
    session.run("redis-check-rdb", "dump.rdb")
    digest = session.run(*client, "DEBUG", "DIGEST")
    assert re.fullmatch("[0-9a-f]{40}\n", digest), digest
    session.run(*client, "FLUSHALL", "ASYNC")
    session.stop(server)
    session.check_served("redis-server")
    return digest


SCENARIOS = [mariadb, postgresql, redis, sshd]
