"""Runs a TensorFlow or PyTorch script, unedited, on a Berth server.

    python -m berth.exec --server ADDRESS train.py ARGS...

Every tf.function and every session without a target goes there, Keras's and Estimator's too.
To PyTorch, "cuda" means the server. The script keeps its own files and its Python functions.
"""

import argparse
import atexit
import ctypes
import importlib.util
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any, List, Optional, Tuple

from berth._address import DEFAULT_SERVER, Address, find_token, parse_addresses
from berth._remote.eager import EagerOps
from berth._remote.imports import AfterImport
from berth._remote.notices import say
from berth._remote.offer import Offer
from berth._remote.program import Program

_CONNECT_SECONDS = 10
_PR_SET_PDEATHSIG = 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m berth.exec",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--server", metavar="ADDRESS", help=f"or several; default BERTH_SERVER or {DEFAULT_SERVER}")
    add("--token-file", metavar="FILE", help="holds your token; default BERTH_TOKEN")
    add("--ca", metavar="FILE", help="the certificates to trust for grpcs://; default BERTH_CA")
    files = parser.add_mutually_exclusive_group().add_argument
    files("--share", metavar="DIR", action="append", default=[], help="offer the server this too")
    files("--no-files", action="store_true", help="offer it no files, not even in this directory")
    add("-m", dest="is_module", action="store_true", help="the script is a module's name")
    add("command", nargs=argparse.REMAINDER, help="the script and its arguments")
    return parser


def _check_reachable(address: Address) -> None:
    """TensorFlow would wait for ever, in silence."""
    try:
        socket.create_connection((address.host.strip("[]"), address.port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise ValueError(
            f"no Berth server answers at {address}. `berth serve` starts one. ({error})"
        ) from None


def _end_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _start_forwarder(servers: List[Address], token: str, ca: Optional[str]) -> Address:
    """Starts `berth connect` for as long as this process lives, and returns its address."""
    berth = shutil.which("berth")
    if not berth:
        raise ValueError(
            "TensorFlow cannot speak TLS or choose among servers, so this needs `berth` "
            "on the PATH. Or run `berth connect` yourself, and give its address as --server."
        )
    command = [berth, "connect", ",".join(map(str, servers)), "--listen", "127.0.0.1:0"]
    command.append("--no-files")  # This process serves them itself.
    forwarder = subprocess.Popen(
        command + (["--ca", ca] if ca else []),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        env={**os.environ, "BERTH_TOKEN": token},
        start_new_session=True,  # After Ctrl-C it is still needed, to close the sessions.
        preexec_fn=_end_with_parent,
    )
    owner = os.getpid()

    def stop() -> None:
        if os.getpid() == owner:
            forwarder.kill()
            forwarder.communicate()

    atexit.register(stop)
    assert forwarder.stdout
    announced = re.match(r"listening on (grpc://\S+)", forwarder.stdout.readline().decode())
    if not announced:
        raise ValueError("`berth connect` did not start")
    return parse_addresses(announced.group(1))[0]


def _route(args: argparse.Namespace, token: str) -> Tuple[Address, str]:
    """The target for TensorFlow, and the token that its sessions must carry."""
    servers = parse_addresses(args.server)
    for server in servers if token else []:
        server.check_safe_for_token()
    if len(servers) > 1 or servers[0].tls:
        if not importlib.util.find_spec("tensorflow"):
            return servers[0], token
        return _start_forwarder(servers, token, args.ca), ""
    _check_reachable(servers[0])
    return servers[0], token


def _serve_pytorch(server: Optional[str], token: str, ca: Optional[str]) -> None:
    def adopt(device: Any) -> None:
        device.connect(server, token, ca)
        importlib.import_module("berth.torch._as_cuda").install()

    # Each of the two imports the other, and the script may import either.
    AfterImport("berth.torch", adopt).install()
    AfterImport("torch", lambda _: importlib.import_module("berth.torch")).install()


def main() -> None:
    parser = _parser()
    args = parser.parse_args()
    if not args.command:
        parser.error("name a script to run")
    script = args.command[0]
    try:
        if not args.is_module:
            os.stat(script)
        offer = Offer(args.share, args.no_files)
        token = find_token(Path(args.token_file).read_text() if args.token_file else None)
        program = Program(*_route(args, token), offer)
    except (OSError, ValueError) as error:
        parser.exit(2, f"berth.exec: {error}\n")
    program.install()
    EagerOps(program).install()
    _serve_pytorch(args.server, token, args.ca)
    atexit.register(program.close)

    sys.argv = args.command
    try:
        _run(script, args.is_module)
    except SystemExit as ending:
        if not ending.code:
            _warn_if_unused(program)
        raise
    _warn_if_unused(program)


def _run(script: str, is_module: bool) -> None:
    if is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(script))
        runpy.run_path(script, run_name="__main__")


def _warn_if_unused(program: Program) -> None:
    if program.saw_tensorflow and not program.has_used_server:
        say(
            "nothing ran on the server, which takes default tf.Sessions and tf.functions. "
            "Eager ops run in the script's own process."
        )


if __name__ == "__main__":
    main()
