"""Runs TensorFlow programs in-process and on a server, and compares the results."""

import argparse
import glob
import multiprocessing
import os
import runpy
import socket
import sys
import tempfile
import traceback
import warnings
from urllib.parse import urlsplit

sys.dont_write_bytecode = True
warnings.simplefilter("ignore")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The oracle runs on the CPU; the GPU is the server's.

import op_trace
from common import VERSION, Env, tf
from compare import difference

GROUPS = ["basics", "models", "tf2", "state", "input", "wider"]
DEFAULT_TOLERANCE = 1e-4


class Failure(Exception):
    pass


def execute(program, target, scratch):
    env = Env(target, scratch)
    try:
        try:
            with env.graph():
                results = program["run"](env)
        finally:
            env.close()
    except Exception as error:
        traceback.print_exc()
        side = "target" if target else "oracle"
        raise Failure(
            "%s raised %s: %s" % (side, type(error).__name__, getattr(error, "message", error))
        ) from error
    if not env.target_used:
        raise Failure("the program never used the target")
    return results


def check(program, args, scratch):
    want = execute(program, "", scratch)
    got = execute(program, args.target, scratch)
    reason = difference(want, got, program.get("TOLERANCE", DEFAULT_TOLERANCE))
    if reason:
        raise Failure(reason)


def trace(program, args, scratch):
    types = op_trace.install()
    execute(program, "", scratch)
    return types


def in_child(task, program, args):
    """Runs task in a forked process, so that a hang or a crash costs only one program."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def body(scratch):
        if not args.verbose:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        if VERSION.startswith("2."):
            (tf.disable_eager_execution if program.get("V2") else tf.disable_v2_behavior)()
        try:
            sender.send((None, task(program, args, scratch)))
        except Failure as failure:
            sender.send((str(failure), None))

    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        child = multiprocessing.get_context("fork").Process(
            target=body, args=(os.path.abspath(scratch),)
        )
        child.start()
        sender.close()
        try:
            if receiver.poll(args.timeout):
                reason, result = receiver.recv()
            else:
                reason = "timed out after %g s" % args.timeout
        except EOFError:
            reason = "the client process died (see --verbose)"
        finally:
            child.terminate()
            child.join()
    if reason:
        raise Failure(reason)
    return result


def probe(target):
    """TensorFlow retries a dead address forever, so look before handing it over."""
    address = urlsplit(target)
    try:
        socket.create_connection((address.hostname, address.port), timeout=2).close()
    except OSError as error:
        raise Failure("cannot connect to %s: %s" % (target, error)) from error


def grpc_target(text):
    address = urlsplit(text)
    if address.scheme != "grpc" or not address.hostname or not address.port:
        raise argparse.ArgumentTypeError("expected grpc://HOST:PORT")
    return text


def parse():
    """Returns the arguments and the selected programs as (name, program) pairs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="programs to run (default: all)")
    parser.add_argument("--target", type=grpc_target, help="grpc://HOST:PORT")
    parser.add_argument(
        "--programs",
        metavar="DIR",
        default=os.path.join(os.path.dirname(os.path.abspath(__file__)), "programs"),
    )
    parser.add_argument("--group", nargs="+", action="append", default=[], metavar="G")
    parser.add_argument("--unless-for", metavar="VERSION", help="omit what that client runs")
    parser.add_argument("--scratch", metavar="DIR", help="a directory that the server sees too")
    parser.add_argument("--timeout", type=float, default=60, help="seconds per program")
    parser.add_argument("--list-ops", action="store_true", help="print op types; needs no target")
    parser.add_argument("--announce", metavar="FILE", help="names the program at hand")
    parser.add_argument("--verbose", action="store_true", help="show logs and tracebacks")
    args = parser.parse_args()
    if not args.target and not args.list_ops:
        parser.error("--target is required")
    if args.scratch:
        os.makedirs(args.scratch, exist_ok=True)

    programs = {
        os.path.basename(path)[:-3]: runpy.run_path(path)
        for path in glob.glob(os.path.join(glob.escape(args.programs), "*.py"))
    }
    words = sum(args.group, [])  # --group also swallows the NAMEs that follow it.
    groups = set(words).intersection(GROUPS)
    names = set(args.names).union(set(words) - groups)
    if names - set(programs):
        parser.error("no such program or group: " + ", ".join(sorted(names - set(programs))))
    chosen = [
        (name, program)
        for name, program in sorted(programs.items())
        if name in (names or programs) and program["GROUP"] in (groups or GROUPS)
    ]
    return args, sorted(chosen, key=lambda pair: GROUPS.index(pair[1]["GROUP"]))


def main():
    args, programs = parse()
    passed, failed, skipped, ops = 0, 0, 0, {}
    for name, program in programs:
        try:
            if args.unless_for in program["VERSIONS"]:
                continue
            if VERSION not in program["VERSIONS"]:
                skipped += 1
                status, note = "skip", ": not for TensorFlow " + VERSION
            elif args.list_ops:
                ops.setdefault(program["GROUP"], set()).update(in_child(trace, program, args))
                passed += 1
                continue
            else:
                probe(args.target)
                if args.announce:
                    with open(args.announce, "w") as announcement:
                        announcement.write(name)
                in_child(check, program, args)
                passed += 1
                status, note = "ok", ""
        except Failure as failure:
            failed += 1
            status, note = "FAIL", ": " + " ".join(str(failure).split())[:300]
        if status == "FAIL" or not args.list_ops:
            print("%-4s %s/%s%s" % (status, program["GROUP"], name, note), flush=True)
    for group, types in ops.items():
        print("%s: %s" % (group, " ".join(sorted(types))))
    if not args.list_ops:
        print("%d passed, %d failed, %d skipped" % (passed, failed, skipped))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
