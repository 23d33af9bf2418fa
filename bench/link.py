"""A client's files over a link with 20 ms of delay, beside the server's disk and a plain stream.

PYTHONPATH=.:client/python "$(tools/env-path tf-2.19)/bin/python" bench/link.py
"""

import argparse
import contextlib
import os
import socket
import statistics
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List

from berth._address import parse_addresses
from berth._remote.offer import Offer
from berth._remote.program import Program

from tests.harness.proxy import Proxy
from tests.harness.server import Listener, Server
from tests.harness.tf1 import tf

DELAY = 0.02
ROUNDS = 3
CHECKPOINT_BYTES = 256 << 20


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def plain_stream(rate: float) -> float:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = "127.0.0.1:%d" % listener.getsockname()[1]
        with Proxy(address, DELAY, rate) as link:

            def send() -> None:
                with listener.accept()[0] as sender:
                    sender.sendall(bytes(CHECKPOINT_BYTES))

            threading.Thread(target=send).start()
            with socket.create_connection(parse_addresses(link.address)[0][:2]) as receiver:
                return seconds(lambda: all(iter(lambda: receiver.recv(1 << 20), b"")))


@contextlib.contextmanager
def session_through(way: str, target: str) -> Iterator[Any]:
    with contextlib.ExitStack() as stack, tf.Graph().as_default():
        if way == "berth connect":
            yield stack.enter_context(
                tf.Session(stack.enter_context(Listener("connect", target)).target)
            )
            return
        program = Program(parse_addresses(target)[0], "", Offer([], False))
        stack.callback(program.close)
        session = stack.enter_context(tf.Session(target, config=program.configure(None)))
        program.add_session(session)
        yield session


def write_data(folder: Path) -> None:
    for i in range(16):
        with tf.io.TFRecordWriter(str(folder / f"{i}.records")) as writer:
            for _ in range(64):
                writer.write(os.urandom(65536))
    for i in range(256):
        (folder / f"{i}.image").write_bytes(os.urandom(65536))


def epochs(session: Any, dataset: Any) -> List[float]:
    iterator = tf.data.make_initializable_iterator(dataset)
    total = tf.reduce_sum(tf.cast(tf.io.decode_raw(iterator.get_next(), tf.uint8), tf.float32))

    def epoch() -> None:
        session.run(iterator.initializer)
        with contextlib.suppress(tf.errors.OutOfRangeError):
            while True:
                session.run(total)

    return [seconds(epoch) for _ in range(1 + ROUNDS)]


def compare_epochs(way: str, session: Any, storage: str) -> None:
    kinds: Dict[str, Callable[[str], Any]] = {
        "16 files of 4 MiB": lambda folder: tf.data.TFRecordDataset(
            [f"{folder}/{i}.records" for i in range(16)]
        ).batch(32),
        "256 files of 64 KiB": lambda folder: (
            tf.data.Dataset.list_files(f"{folder}/*.image").map(tf.io.read_file).batch(8)
        ),
    }
    for kind, make in kinds.items():
        servers = statistics.median(epochs(session, make(storage))[1:])
        first, *later = epochs(session, make("."))
        print(
            f"{way}, {kind}: the first epoch takes {first / servers:.2f} times as long as from the "
            f"server's disk, and later ones {statistics.median(later) / servers:.2f}"
        )


def compare_checkpoints(way: str, session: Any, plain: float) -> None:
    variables = [tf.Variable(tf.ones([CHECKPOINT_BYTES // 4 // 64])) for _ in range(64)]
    saver = tf.train.Saver(variables).saver_def
    session.run(tf.variables_initializer(variables))
    times: Dict[str, List[float]] = {saver.save_tensor_name: [], saver.restore_op_name: []}
    for i in range(ROUNDS):
        for op, taken in times.items():
            feeds = {saver.filename_tensor_name: f"{way}-{i}"}
            taken.append(seconds(lambda: session.run(op, feeds)))  # noqa: B023
    save, restore = (plain / statistics.median(taken) for taken in times.values())
    print(f"{way}: a save has {save:.0%} of a plain stream's speed, and a restore {restore:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabits", type=float, default=1000, help="of the link, each second")
    rate = parser.parse_args().megabits * 1e6 / 8
    tf.disable_v2_behavior()
    with tempfile.TemporaryDirectory() as laptop, tempfile.TemporaryDirectory() as storage:
        server = Server("--device", "cpu", "--storage", storage)
        with server, Proxy(server.address, DELAY, rate) as link:
            write_data(Path(storage))
            plain = statistics.median(plain_stream(rate) for _ in range(ROUNDS))
            print(f"a plain stream moves {CHECKPOINT_BYTES / plain / 2**20:.0f} MiB a second")
            os.chdir(laptop)
            for way in "berth.exec", "berth connect":
                write_data(Path(laptop))
                with session_through(way, link.target) as session:
                    compare_epochs(way, session, storage)
                    compare_checkpoints(way, session, plain)


if __name__ == "__main__":
    main()
