"""Runs the `berth` command, and looks for facts in what it or the server says."""

import argparse
import contextlib
import re
import shlex
import subprocess

from scenarios.harness import describe, error_of, eventually, require


def berth_command():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--berth", default="")
    command = shlex.split(parser.parse_known_args()[0].berth)
    require(command, "this case needs --berth")
    return command


def berth(*args, stdin=""):
    return subprocess.run(
        berth_command() + [str(arg) for arg in args], input=stdin, capture_output=True, text=True
    )


@contextlib.contextmanager
def another_server(server, *flags):
    """Yields the addresses that a second server announces, and the file of its log."""
    out, log = server.scratch / "out", server.scratch / "log"
    flags = [
        "serve",
        "--device",
        "cpu",
        "--listen",
        "127.0.0.1:0",
        "--storage",
        str(server.storage),
        *flags,
    ]
    with open(out, "w") as stdout, open(log, "w") as stderr:
        process = subprocess.Popen(berth_command() + flags, stdout=stdout, stderr=stderr)
    try:
        require(
            eventually(lambda: re.search(r"127\.0\.0\.1:\d+\D", out.read_text())),
            "the server did not start",
        )
        yield re.findall(r"127\.0\.0\.1:\d+", out.read_text()), log
    finally:
        process.terminate()
        process.wait()


def sizes_in(text):
    units = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30, "T": 2**40}
    found = re.findall(r"(\d[\d,]*(?:\.\d+)?)\s*(?:([KMGT])iB)?", text)
    return [float(number.replace(",", "")) * units[unit] for number, unit in found]


def require_facts(text, *facts):
    """A fact is a pattern, or a number of bytes that must appear to within 1%."""
    text = " ".join(text.split())
    missing = [
        fact
        for fact in facts
        if not (
            re.search(fact, text, re.I)
            if isinstance(fact, str)
            else any(abs(size - fact) <= fact / 100 for size in sizes_in(text))
        )
    ]
    names = [fact if isinstance(fact, str) else "%d bytes" % fact for fact in missing]
    require(not missing, "lacks %s: %s" % (", ".join(names), text))


def message_of(exception, function, *args):
    """The server's text, without the stack and the advice that the client adds."""
    error = error_of(function, *args)
    require(
        isinstance(error, exception),
        "raised " + describe(error) if error else "no error was raised",
    )
    return (error.__context__ or error).message
