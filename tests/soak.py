"""Clients come, train, fail and die for a long time. The server must end as empty as it began.

    PYTHONPATH=.:client/python "$(tools/env-path tf-2.19)/bin/python" tests/soak.py

Each client is a process of one of four users, and speaks TLS. It checks every value against NumPy
and every failure's class. At the end the heap must be empty, no session left, and the server's
resident memory flat.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import re
import resource
import signal
import statistics
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import berth

from tests.harness.lab import Lab
from tests.soak_client import EVENTS, IDLE_SECONDS, Client

MIB = 1 << 20
# Less than the clients' variables take together, so that some are always evicted.
FLAGS = "--memory-limit 8MiB --host-memory-limit 1GiB"
# A client lives this long on average before it is killed from outside, whatever it is doing.
MEAN_LIFE_SECONDS = 60
TICK_SECONDS = 0.25
# How much resident memory may rise from the second fifth of the run to the last. A short run
# is all warm-up, and shows only a gross leak.
ALLOWED_GROWTH, ALLOWED_WARM_UP = 8 * MIB, 64 * MIB
SHORT_RUN_SECONDS = 600


def status_of(server, field):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+)", status).group(1))


def open_files(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


def churn(server, logins, args, counts):
    """Keeps the clients coming, and returns the server's resident bytes over time.

    This process forks, so it makes no gRPC call until this has returned.
    """
    chance, forking = random.Random(args.seed), multiprocessing.get_context("fork")

    def start(slot):
        login = logins[slot % len(logins)]
        client = Client(login, counts[slot], chance.getrandbits(64), args.pause)
        process = forking.Process(target=client.live, daemon=True)
        process.start()
        return process

    clients, resident, deaths = [start(slot) for slot in range(args.clients)], [], 0
    try:
        end = time.monotonic() + args.seconds
        while time.monotonic() < end or len(resident) < 10:
            time.sleep(TICK_SECONDS)
            assert server.process.poll() is None, "the server died:\n" + server.log()[-4000:]
            resident.append(status_of(server, "VmRSS") * 1024)
            for slot, client in enumerate(clients):
                if client.exitcode is not None:
                    assert client.exitcode == -signal.SIGKILL, f"client {slot} found a fault"
                    client.close()
                    clients[slot] = start(slot)
                    deaths += 1
                elif chance.random() < TICK_SECONDS / MEAN_LIFE_SECONDS:
                    client.kill()
    finally:
        for client in clients:
            client.kill()
            client.join()
    assert {client.exitcode for client in clients} == {-signal.SIGKILL}, "a client found a fault"
    return resident, deaths + len(clients)


def wait_until_empty(remote):
    deadline = time.monotonic() + IDLE_SECONDS + 90
    while True:
        sessions, report = remote.sessions(), remote.memory()
        if not sessions and not report.in_use_bytes and not report.evicted_bytes:
            return report
        assert time.monotonic() < deadline, f"the server is not empty:\n{sessions}\n{report}"
        time.sleep(TICK_SECONDS)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--pause", type=float, default=0.9, help="mean seconds between calls")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.clients < 1 or args.seconds <= 0 or args.pause < 0:
        parser.error("--clients and --seconds must be positive, and --pause not negative")

    # A row for each client, with no lock that a killed one could be holding.
    counts = [multiprocessing.RawArray("q", len(EVENTS)) for _ in range(args.clients)]
    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        lab = stack.enter_context(Lab())
        tokens = [lab.add_user(f"user{n}", f"weight = {n}") for n in range(1, 5)]
        tokens.append(lab.add_user("admin", role="admin"))
        flags = [*FLAGS.split(), "--session-idle-timeout", f"{IDLE_SECONDS}s"]
        server = stack.enter_context(lab.serve(*flags))
        *users, admin = [
            {"address": server.target, "token": token, "ca": lab.certificate} for token in tokens
        ]
        files_before = open_files(server)
        resident, deaths = churn(server, users, args, counts)
        report = wait_until_empty(berth.Server(**admin))
        at_rest, files = status_of(server, "VmRSS") * 1024, open_files(server)
        threads = status_of(server, "Threads")
    usages = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
    cores = sum(each.ru_utime + each.ru_stime for each in usages) / (time.monotonic() - started)

    totals = dict(zip(EVENTS, map(sum, zip(*counts))))
    size = len(resident) // 5
    fifths = [statistics.median(resident[i * size : (i + 1) * size]) for i in range(5)]
    print(f"{args.clients} clients for {args.seconds:g} s, using {cores:.2f} of a core in all")
    print(", ".join(f"{count} {event}" for event, count in totals.items()) + f", {deaths} deaths")
    print(
        f"MiB evicted: {report.total_evicted_bytes >> 20}, moved: {report.total_moved_bytes >> 20}"
    )
    print("resident MiB in each fifth:", *(f"{each / MIB:.1f}" for each in fifths))
    print(f"heap empty: {at_rest / MIB:.1f} MiB resident, {threads} threads, {files} files")
    assert totals["steps"] and totals["failures"], "the clients did nothing"
    allowed = ALLOWED_WARM_UP if args.seconds < SHORT_RUN_SECONDS else ALLOWED_GROWTH
    assert fifths[4] - fifths[1] <= allowed, "resident memory has grown"
    # One is this process's connection, and gRPC opens a few when it is first used.
    assert files <= files_before + 8, f"the server began with {files_before} open files"


if __name__ == "__main__":
    main()
