"""What a PyTorch program sees of the device, beside its results. Each test is a process of its own.

`samples/` has a state directory with a session of PyTorch in the first format.
"""

import functools
import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import unittest
import warnings
from pathlib import Path

import berth.torch
import torch
import transformers
from torch import nn
from torch.nn import functional

from tests.harness import unit
from tests.harness.lab import Lab, wait_until
from tests.harness.proxy import Proxy
from tests.harness.server import BERTH, Server, environment

MIB = 1 << 20
SAMPLES = Path(__file__).resolve().with_name("samples")
assert_close = functools.partial(
    torch.testing.assert_close, rtol=1e-3, atol=1e-4, check_device=False
)


def in_own_process(*flags):
    """Runs the test in a child, which it gives a new server."""

    def decorate(test):
        def child(self, sender):
            try:
                with tempfile.TemporaryDirectory() as state:
                    with Server("--device", "cpu", "--state-dir", state, *flags) as server:
                        berth.torch.connect(server.target)
                        test(self, server)
                sender.send("")
            except BaseException:
                sender.send(traceback.format_exc())

        def run(self):
            receiver, sender = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.get_context("fork").Process(target=child, args=[self, sender])
            process.start()
            sender.close()
            failure = receiver.recv()
            process.join()
            if failure:
                self.fail(failure)

        return run

    return decorate


def command(server, *words):
    return json.loads(
        subprocess.check_output([BERTH, *words, "--server", server.address, "--json"])
    )


def classifier(device, width=32):
    """Gives a model, and a step that takes the loss of a seeded batch."""
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(64, width), nn.GELU(), nn.Linear(width, 4)).to(device)
    optimizer, draws = torch.optim.AdamW(net.parameters(), 1e-2), torch.Generator().manual_seed(1)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)

    def step():
        x, y = torch.randn(256, 64, generator=draws), torch.randint(4, [256], generator=draws)
        optimizer.zero_grad()
        loss = functional.cross_entropy(net(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
        schedule.step()
        return loss.item()

    return net, step


def cost_of(work):
    before = berth.torch.stats()
    work()
    return {name: total - before[name] for name, total in berth.torch.stats().items()}


def script(server, text, *launcher):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(text)
        env = dict(os.environ, BERTH_SERVER=server.target)
        return subprocess.run(
            [sys.executable, *launcher, "train.py"],
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
        )


class Cost(unittest.TestCase):
    @in_own_process()
    def test_from_its_third_step_a_loop_sends_only_its_batch(self, server):
        _, step = classifier("berth")
        step(), step()
        for _ in range(5):
            cost = cost_of(step)
            self.assertEqual(
                (cost["compilations"], cost["round_trips"], cost["fallbacks"]), (0, 1, 0)
            )
            self.assertLess(cost["bytes_sent"], 256 * (64 * 4 + 8) + 1024)

    @in_own_process()
    def test_batches_sliced_on_the_device_share_a_program(self, server):
        data = torch.arange(4000.0).view(100, 40)
        there, sums = data.to("berth"), []
        cost = cost_of(
            lambda: sums.extend(there[i : i + 10].sum().item() for i in range(0, 100, 10))
        )
        self.assertEqual(sums, data.view(10, -1).sum(1).tolist())
        self.assertEqual(cost["compilations"], 1)

    @in_own_process("--memory-limit", "64MiB", "--host-memory-limit", "0")
    def test_a_loop_that_reads_nothing_frees_its_batches(self, server):
        total = torch.zeros((), device="berth")
        for _ in range(600):
            total += torch.ones(MIB // 4).to("berth").mean()
        self.assertEqual(total.item(), 600)

    @in_own_process("--memory-limit", "96MiB", "--host-memory-limit", "0")
    def test_attention_does_not_store_its_scores(self, server):
        """They would take 256 MiB."""
        gradients = []
        for device in "cpu", "berth":
            torch.manual_seed(0)
            x = torch.randn(3, 1, 4, 4096, 8).to(device).requires_grad_()
            functional.scaled_dot_product_attention(*x, is_causal=True).square().sum().backward()
            gradients.append(x.grad.cpu())
        assert_close(*gradients)

    @in_own_process()
    def test_generation_stops_compiling(self, server):
        """Its caches pass one multiple of their padding on the way."""
        sizes = {
            "vocab_size": 99,
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
        }
        sizes.update(bos_token_id=0, eos_token_id=None, initializer_range=0.5)
        for config, prompts in [
            (transformers.GPT2Config(**sizes), [[5, 6, 7]]),
            (
                transformers.LlamaConfig(**sizes, num_key_value_heads=2, intermediate_size=64),
                [[5, 6], [8, 9]],
            ),
        ]:
            torch.manual_seed(0)
            net, results = transformers.AutoModelForCausalLM.from_config(config).eval(), []
            for device in "cpu", "berth":
                options = {
                    "max_new_tokens": 150,
                    "output_logits": True,
                    "return_dict_in_generate": True,
                }
                generate = functools.partial(
                    net.to(device).generate, torch.tensor(prompts, device=device)
                )
                cost = cost_of(lambda: results.append(generate(**options)))
            assert_close(results[1].sequences, results[0].sequences)
            assert_close(results[1].logits, results[0].logits, atol=1e-2)
            self.assertLess(cost["compilations"], 25)

    @in_own_process()
    def test_sizes_and_offsets_that_move_give_the_same_results(self, server):
        def results(device):
            torch.manual_seed(0)
            grown, table = torch.randn(2, 2, 3).to(device), torch.zeros(4, 140).to(device)
            for step in range(140):
                grown = torch.cat([grown, grown[:, -1:] * 0.9 + 1], 1)
                table[:, step] = grown[1, step, 0]
                weights = grown.softmax(1)
                summary = [(weights * grown).sum(1), grown.cumsum(1)[:, -2], (grown > -9).all(1)]
                yield torch.stack(summary).cpu(), (grown.transpose(1, 2) @ weights).cpu()
            yield table.cpu(), grown.cpu()

        assert_close(list(results("berth")), list(results("cpu")))
        self.assertLess(berth.torch.stats()["compilations"], 25)

    @in_own_process()
    def test_an_axis_that_is_sometimes_broadcast(self, server):
        for rows, columns in enumerate([1, 5, 1, 5, 5, 1, 5], 2):
            x, y = torch.randn(rows, columns), torch.randn(5)
            assert_close((x.to("berth") + y.to("berth")).cpu(), x + y)

    @in_own_process()
    def test_an_op_that_the_server_lacks_warns_once(self, server):
        x = torch.eye(3) * 2
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(2):
                assert_close(torch.linalg.cholesky(x.to("berth")), x.sqrt())
        self.assertEqual([each.category for each in caught], [berth.torch.FallbackWarning])
        self.assertEqual(berth.torch.stats()["fallbacks"], 2)


class Errors(unittest.TestCase):
    @in_own_process()
    def test_a_late_error_names_its_line_and_stops_what_follows(self, server):
        weight, table = torch.ones(3).to("berth"), torch.ones(5, 3, device="berth")
        weight += 1
        line = sys._getframe().f_lineno + 1
        row = functional.embedding(torch.tensor(9, device="berth"), table)
        weight += row
        with self.assertRaisesRegex(IndexError, rf"(?s)index 9 .* size 5.*device.py:{line}"):
            weight.cpu()
        self.assertEqual((weight.tolist(), table.sum().item()), ([2, 2, 2], 15))
        with self.assertRaisesRegex(IndexError, "index 9"):
            (row * 2).cpu()

    @in_own_process()
    def test_mistakes_are_raised_at_once(self, server):
        x = torch.ones(2, 3, device="berth")
        for words, mistake in [
            ("same device", lambda: x + torch.ones(2, 3)),
            ("same dtype", lambda: x @ x.T.double()),
            ("must match|broadcast", lambda: x + x.T),
            ("single memory location", lambda: x[:1].expand(2, 3).add_(1)),
            ("one device", lambda: x.to("berth:1")),
        ]:
            self.assertRaisesRegex(RuntimeError, words, mistake)
        self.assertEqual(berth.torch.stats()["compilations"], 0)

    @in_own_process("--memory-limit", "64MiB", "--host-memory-limit", "0")
    def test_out_of_memory_names_parameters_and_loses_nothing(self, server):
        net, step = classifier("berth", 4096)
        step()
        before = net[0].weight.cpu()
        with self.assertRaisesRegex(torch.OutOfMemoryError, "64.00 MiB") as caught:
            net(torch.ones(1, 64, device="berth").expand(8192, 64)).sum().item()
        self.assertIn("0.weight/exp_avg", [chunk.name for chunk in caught.exception.memory.chunks])
        self.assertIn("0.weight", str(caught.exception))
        assert_close(net[0].weight.cpu(), before)
        self.assertLess(step(), 100)

    def test_no_server_is_a_clear_error(self):
        with Server("--device", "cpu") as server:
            pass
        done = script(server, "import berth.torch, torch\ntorch.ones(1).to('berth').cpu()")
        self.assertIn("no Berth server answers at " + server.target, done.stderr)


class Lifetime(unittest.TestCase):
    @in_own_process()
    def test_training_goes_on_after_a_restart_and_a_broken_connection(self, server):
        # The proxy is a thread, and the server would take it for a client of its own machine.
        hello = functools.partial(berth.torch._protocol.hello, process=0)
        berth.torch._protocol.hello = lambda handle, _: hello(handle)
        with Proxy(server.address) as proxy:
            berth.torch.connect(proxy.address)
            (_, step), (_, local_step), losses = classifier("berth"), classifier("cpu"), []
            for upset in [server.restart, proxy.cut, server.restart, proxy.cut]:
                losses += step(), step()
                upset()
            assert_close([*losses, step()], [local_step() for _ in range(9)])

    @in_own_process()
    def test_a_session_saved_by_the_first_release_opens(self, server):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(SAMPLES / "state", folder, dirs_exist_ok=True)
            with Server("--device", "cpu", "--state-dir", folder) as later:
                stream, found = berth.torch.recorder.stream, bytearray(12)
                stream.configure(later.target, None, None)
                stream._handle, stream._process = (SAMPLES / "handle").read_text(), os.getpid()
                stream._connection = berth.torch._stream.Connection(
                    *berth.torch._stream.parse_addresses(later.target), None, None
                )
                stream.read(2, 0, memoryview(found))
        self.assertEqual(torch.frombuffer(found, dtype=torch.float32).tolist(), [2, 4, 6])

    def test_memory_goes_when_a_program_ends_or_is_killed(self):
        text = "import berth.torch, os, torch\nx = torch.ones(9, device='berth')\n"
        text += "print(x.sum().item(), flush=True)\n"
        with Server("--device", "cpu") as server:
            for ending, code in ("", 0), ("os.kill(os.getpid(), 9)", -signal.SIGKILL):
                done = script(server, text + ending)
                self.assertEqual((done.returncode, done.stdout), (code, "9.0\n"), done.stderr)
                wait_until(
                    lambda: not command(server, "sessions")["sessions"], "the session has gone"
                )

    @in_own_process()
    def test_a_killed_session_says_so(self, server):
        x = torch.ones(2, device="berth")
        x.cpu()
        subprocess.check_output([BERTH, "kill", "session 1", "--server", server.address])
        self.assertRaisesRegex(RuntimeError, "killed", x.cpu)

    @in_own_process()
    def test_threads_share_the_device(self, server):
        totals = [torch.zeros((), device="berth") for _ in range(4)]
        threads = [
            threading.Thread(target=lambda x=x: [x.add_(1).item() for _ in range(50)])
            for x in totals
        ]
        for action in threading.Thread.start, threading.Thread.join:
            list(map(action, threads))
        self.assertEqual([x.item() for x in totals], [50] * 4)


class Sharing(unittest.TestCase):
    @in_own_process()
    def test_a_user_has_a_token_and_a_quota(self, _):
        with Lab() as lab:
            token = lab.add_user("ann", 'memory_quota = "8MiB"')
            with lab.serve() as server:
                berth.torch.connect(server.target, "berth_wrong", lab.certificate)
                self.assertRaisesRegex(RuntimeError, "token", berth.torch.synchronize)
                berth.torch.connect(server.target, token, lab.certificate)
                large = torch.ones(4 * MIB).to("berth")
                self.assertRaisesRegex(torch.OutOfMemoryError, "quota", large.cpu)
                self.assertEqual(torch.ones(4, device="berth").sum().item(), 4)

    @in_own_process("--memory-limit", "64MiB")
    def test_tensorflow_and_pytorch_train_together_in_less_than_they_need(self, server):
        """Each keeps 48 MiB."""
        job = f"""
import sys, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
weights = [tf.Variable(tf.ones([{MIB}])) for _ in range(12)]
loss = tf.add_n([tf.reduce_sum(w * w) for w in weights]) / 2
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)
with tf.Session("{server.target}") as session:
    session.run(tf.global_variables_initializer())
    for _ in sys.stdin:
        session.run(train)
        print(session.run(weights[-1])[0], flush=True)
"""
        weights = [torch.ones(MIB, device="berth", requires_grad=True) for _ in range(6)]
        optimizer = torch.optim.SGD(weights, 0.5)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(
            [environment("tf-2.19") / "bin/python", "-c", job], text=True, **pipes
        ) as other:
            for wanted in 0.5, 0.25, 0.125:
                print(file=other.stdin, flush=True)
                optimizer.zero_grad()
                (sum(w.square().sum() for w in weights) / 2).backward()
                optimizer.step()
                self.assertEqual(
                    (weights[-1][0].item(), float(other.stdout.readline())), (wanted, wanted)
                )
        self.assertGreater(int(command(server, "memory")["total_evicted_bytes"]), 0)


class Libraries(unittest.TestCase):
    @in_own_process()
    def test_trainer(self, server):
        def losses(**where):
            torch.manual_seed(0)
            sizes = {
                "vocab_size": 50,
                "n_embd": 16,
                "n_layer": 1,
                "n_head": 2,
                "bos_token_id": 0,
                "eos_token_id": 0,
            }
            net = transformers.GPT2LMHeadModel(
                transformers.GPT2Config(**sizes, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0)
            )
            rows = [{"input_ids": row, "labels": row} for row in torch.randint(50, [16, 8])]
            with tempfile.TemporaryDirectory() as folder:
                settings = {
                    "max_steps": 4,
                    "logging_steps": 1,
                    "save_steps": 4,
                    "learning_rate": 1e-2,
                    "disable_tqdm": True,
                }
                trainer = transformers.Trainer(
                    net,
                    transformers.TrainingArguments(folder, **settings, **where),
                    train_dataset=rows,
                )
                trainer.remove_callback(transformers.PrinterCallback)
                trainer.train()
            return net.device.type, [entry["loss"] for entry in trainer.state.log_history[:4]]

        (device, got), (_, wanted) = losses(), losses(use_cpu=True)
        self.assertEqual((device, berth.torch.stats()["fallbacks"]), ("berth", 0))
        assert_close(got, wanted)

    @in_own_process()
    def test_a_scaler_skips_a_step_that_overflows(self, server):
        for fused in False, True:
            weight = torch.ones(2, device="berth", requires_grad=True)
            optimizer, scaler = (
                torch.optim.SGD([weight], 0.25, fused=fused),
                torch.amp.GradScaler("berth", 8),
            )
            for factor in float("inf"), 1:
                optimizer.zero_grad()
                scaler.scale((weight * factor).sum()).backward()
                scaler.step(optimizer)
                scaler.update()
            self.assertEqual((weight.tolist(), scaler.get_scale()), ([0.75, 0.75], 4))

    @in_own_process()
    def test_random_numbers_have_their_distributions(self, server):
        x = torch.empty(200_000, device="berth")
        for draw, mean, deviation in [
            (lambda: x.uniform_(2, 4), 3, 1 / 3**0.5),
            (lambda: x.normal_(1, 2), 1, 2),
            (lambda: x.bernoulli_(0.2), 0.2, 0.4),
            (lambda: x.exponential_(2), 0.5, 0.5),
            (lambda: x.geometric_(0.5), 2, 2**0.5),
            (lambda: x.random_(3, 5), 3.5, 0.5),
            (lambda: functional.dropout(x.fill_(1), 0.2), 1, 0.5),
            (lambda: x.new_tensor([1, 0, 1]).multinomial(len(x), True).float(), 1, 1),
            (lambda: nn.init.trunc_normal_(x), 0, 0.88),
        ]:
            assert_close(
                torch.stack(torch.std_mean(draw())), torch.Tensor([deviation, mean]), atol=0.02
            )
        self.assertEqual(sorted(torch.randperm(50, device="berth").tolist()), list(range(50)))
        first, second = (
            torch.rand(5, device="berth", generator=torch.Generator("berth").manual_seed(3))
            for _ in range(2)
        )
        self.assertTrue(torch.equal(first, second))
        self.assertEqual(berth.torch.stats()["fallbacks"], 0)

    def test_under_exec_cuda_means_berth(self):
        text = """
import threading, torch
device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
net = torch.nn.Linear(3, 2).cuda()
optimizer, scaler = torch.optim.Adam(net.parameters()), torch.amp.GradScaler("cuda")
loader = torch.utils.data.DataLoader(torch.ones(8, 3), 4, pin_memory=True, num_workers=1)
for x in loader:
    with torch.autocast("cuda", torch.bfloat16):
        y = net(x.to(device, non_blocking=True))
        y = y + torch.zeros(2, device="cuda", dtype=torch.bfloat16)
    scaler.scale(y.float().sum()).backward()
    scaler.step(optimizer), scaler.update()
torch.cuda.synchronize(), torch.cuda.empty_cache(), torch.cuda.manual_seed_all(1)
torch.save(net.state_dict(), "net.pt")
loaded = torch.load("net.pt", map_location="cuda")["bias"]
thread = threading.Thread(target=lambda: print(torch.ones(1).to("cuda").device))
thread.start(), thread.join()
print(y.dtype, loaded.device, torch.equal(loaded, net.bias), end=" ")
print(torch.cuda.FloatTensor([1]), torch.cuda.memory_allocated() > 0)
"""
        with Server("--device", "cpu") as server:
            done = script(server, text, "-m", "berth.exec")
            self.assertEqual(len(re.findall("opened .* for PyTorch", server.log())), 1, done.stderr)
        self.assertEqual(
            done.stdout,
            "berth:0\ntorch.bfloat16 berth:0 True tensor([1.], device='berth:0') True\n",
            done.stderr,
        )


if __name__ == "__main__":
    unit.main()
