"""What `berth explain` makes of the logs that people paste."""

import json

from scenarios.harness import MIB, require, scenario
from scenarios.messages import berth, require_facts

GIB = 2**30
HOST = r"\b(host|RAM|(system|main|CPU) memory)\b"
ANOTHER_PROCESS = r"other (process|program|job|user)|something else"


class Explanation:
    """What `berth explain` makes of a text."""

    def __init__(self, log):
        plain = berth("explain", "-", stdin=log)
        require(plain.returncode != 2, "not recognized: " + plain.stderr)
        verdict = json.loads(berth("explain", "--json", "-", stdin=log).stdout).get("verdict", {})
        self.text, self.summary = plain.stdout, verdict.get("summary", "")
        self.cause = verdict.get("cause", "CAUSE_UNSPECIFIED")[len("CAUSE_") :]

    def require(self, cause, *facts):
        require(
            cause in (None, self.cause),
            "the cause is %s, not %s: %s" % (self.cause, cause, self.summary),
        )
        require_facts(self.text, *facts)

    def require_host(self, *facts):
        """The verdict must open with the host's memory, and not send its reader to the card."""
        require_facts(self.summary, HOST)
        require(
            self.cause not in ("DEVICE_FULL", "ONLY_A_WARNING"),
            "the cause is %s: %s" % (self.cause, self.summary),
        )
        require_facts(self.text, *facts)


def printed(size, space=""):
    power = max(power for power in range(5) if size >= 1024**power)
    return "%.2f%s%siB" % (size / 1024**power, space, " KMGT"[power]) if power else "%dB" % size


def line(level, source, text):
    return "2025-03-04 11:22:33.445566: %s tensorflow/%s] %s\n" % (level, source, text)


def bfc(level, text):
    return line(level, "core/common_runtime/bfc_allocator.cc:462", text)


def stats(limit, in_use, largest):
    rows = {
        "Limit": limit,
        "InUse": in_use,
        "MaxInUse": in_use,
        "NumAllocs": 4817,
        "MaxAllocSize": largest,
    }
    return "".join("%-14s%20d\n" % (key + ":", value) for key, value in rows.items())


def exception(shape, dtype="float", device="GPU:0", allocator="GPU_0_bfc"):
    return (
        "tensorflow.python.framework.errors_impl.ResourceExhaustedError: OOM when allocating "
        "tensor with shape[%s] "
        "and type %s on /job:localhost/replica:0/task:0/device:%s by allocator %s\n"
        % (",".join(map(str, shape)), dtype, device, allocator)
    )


def allocator_dump(allocator, request, used, free):
    """A failure in a heap of one region: the chunks `used`, then one hole."""
    limit, address = sum(used) + free, 0x7F3A00000000
    text = bfc(
        "W",
        "Allocator (%s) ran out of memory trying to allocate %s (rounded to %d)requested by op "
        "block3/conv" % (allocator, printed(request), request),
    )
    text += bfc("I", "BFCAllocator dump for " + allocator) + bfc(
        "I", "Next region of size %d" % limit
    )
    for number, size in enumerate(used, 1):
        text += bfc("I", "InUse at %x of size %d next %d" % (address, size, number))
        address += size
    text += bfc("I", "Free  at %x of size %d next %d" % (address, free, 2**64 - 1))
    text += bfc("I", "     Summary of in-use Chunks by size: ")
    for size in sorted(set(used)):
        count = used.count(size)
        text += bfc("I", "%d Chunks of size %d totalling %s" % (count, size, printed(count * size)))
    text += bfc("I", "Sum Total of in-use chunks: " + printed(sum(used)))
    return text + bfc("I", "Stats: \n" + stats(limit, sum(used), max(used)))


def async_failure(request, card_free, card, limit, in_use):
    source = "core/common_runtime/gpu/gpu_cudamallocasync_allocator.cc:288"
    text = (
        "gpu_async_0 cuMemAllocAsync failed to allocate %d bytes: CUDA error: out of memory "
        "(CUDA_ERROR_OUT_OF_MEMORY)\n Reported by CUDA: Free memory/Total memory: %d/%d"
    )
    return line("E", source, text % (request, card_free, card)) + line(
        "E", source, "Stats: " + stats(limit, in_use, request)
    )


def xla_failure(request, parameters, outputs, temporaries, buffers):
    """`buffers` are (op name, shape, bytes)."""
    rows = {
        "parameter": parameters,
        "constant": 64,
        "maybe_live_out": outputs,
        "preallocated temp": temporaries,
        "total": parameters + outputs + temporaries,
    }
    text = (
        "Out of memory while trying to allocate %d bytes.\nBufferAssignment OOM Debugging.\n"
        % request
    )
    text += "BufferAssignment stats:\n" + "".join(
        "%22s allocation: %10s\n" % (k, printed(v)) for k, v in rows.items()
    )
    return (
        text
        + "Peak buffers:\n"
        + "".join(
            '\tBuffer %d:\n\t\tSize: %s\n\t\tOperator: op_name="%s"\n\t\tXLA Label: '
            "fusion\n\t\tShape: %s\n\t\t%s\n\n" % (number, printed(size), name, shape, "=" * 26)
            for number, (name, shape, size) in enumerate(buffers, 1)
        )
    )


def tensor_listing(rows, rest):
    return (
        "\nCurrent usage from device: /job:localhost/replica:0/task:0/device:GPU:0, allocator: "
        "GPU_0_bfc\n"
        + "".join("  %s from %s\n" % (printed(size), node) for size, node in rows)
        + "  Remaining 311 nodes with %s\n" % printed(rest)
    )


def pytorch_1(request, card, allocated, free, reserved):
    return (
        "RuntimeError: CUDA out of memory. Tried to allocate %s (GPU 0; %s total capacity; %s "
        "already allocated; "
        "%s free; %s reserved in total by PyTorch)\n"
        % tuple(printed(size, " ") for size in (request, card, allocated, free, reserved))
    )


def pytorch_2(request, card, allocated, unallocated, others=()):
    """`others` are (process id, bytes)."""
    own = allocated + unallocated + 480 * MIB
    sizes = [
        printed(size, " ")
        for size in (
            request,
            card,
            card - own - sum(size for _, size in others),
            own,
            allocated,
            unallocated,
        )
    ]
    sizes.insert(
        3,
        "".join(
            "Process %d has %s memory in use. " % (pid, printed(size, " ")) for pid, size in others
        ),
    )
    return (
        "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate %s. GPU 0 has a total "
        "capacity of %s of "
        "which %s is free. %sIncluding non-PyTorch memory, this process has %s memory in use. Of "
        "the allocated "
        "memory %s is allocated by PyTorch, and %s is reserved by PyTorch but unallocated.\n"
        % tuple(sizes)
    )


@scenario()
def explain_stats_block_alone(server):
    limit, free = 7516192768, 1310720
    Explanation(stats(limit, limit - free, 96 * MIB)).require("TOO_LARGE", limit, free)


@scenario()
def explain_exception_alone(server):
    """No card holds this tensor, so the rest of the log is not needed."""
    Explanation(exception([96, 70000, 70000])).require("TOO_LARGE", 96 * 70000**2 * 4)


@scenario()
def explain_garbage_collection_warning(server):
    Explanation(
        bfc(
            "W",
            "Garbage collection: deallocate free memory regions (i.e., allocations) so that we can "
            "re-allocate a larger region to avoid OOM due to memory fragmentation.",
        )
    ).require("ONLY_A_WARNING")


@scenario()
def explain_failed_copy_to_the_card(server):
    """The exception does not say so, but the card had no room for the array."""
    Explanation(
        "InternalError: Failed copying input tensor from "
        "/job:localhost/replica:0/task:0/device:CPU:0 to "
        "/job:localhost/replica:0/task:0/device:GPU:0 in order to run _EagerConst: Dst tensor is "
        "not "
        "initialized.\n"
    ).require(None, "memory|room|fit", "cop(y|ie)|input|array")


@scenario()
def explain_xla(server):
    buffers = [
        ("attention/scores", "f32[48,16,2048,2048]", 12 * GIB),
        ("mlp/up", "f32[48,2048,4096]", 1536 * MIB),
    ]
    log = xla_failure(
        14 * GIB, parameters=900 * MIB, outputs=900 * MIB, temporaries=14 * GIB, buffers=buffers
    )
    Explanation(log).require(None, 14 * GIB, 12 * GIB, "attention/scores")


@scenario()
def explain_cuda_malloc_async(server):
    log = async_failure(
        3 * GIB, card_free=1100 * MIB, card=16 * GIB, limit=14800 * MIB, in_use=14200 * MIB
    )
    Explanation(log).require("TOO_LARGE", 3 * GIB, 14800 * MIB)


@scenario()
def explain_tensor_listing(server):
    """A node is listed once for each allocation: the largest holder is not the first row."""
    rows = (
        [(700 * MIB, "stem/Conv2D")]
        + [(450 * MIB, "decoder/up/Conv2D")] * 5
        + [(90 * MIB, "head/Softmax")]
    )
    Explanation(exception([32, 256, 120, 120]) + tensor_listing(rows, 41 * MIB)).require(
        None, "decoder/up", 2250 * MIB
    )


@scenario()
def explain_pytorch_too_large(server):
    log = pytorch_2(5 * GIB, card=24 * GIB, allocated=21 * GIB, unallocated=130 * MIB)
    Explanation(log).require("TOO_LARGE", 5 * GIB, 21 * GIB)


@scenario()
def explain_pytorch_card_held_by_another(server):
    log = pytorch_1(
        144 * MIB, card=32 * GIB, allocated=1200 * MIB, free=35 * MIB, reserved=1230 * MIB
    )
    Explanation(log).require("DEVICE_FULL", ANOTHER_PROCESS, 32 * GIB)


@scenario()
def explain_card_held_by_another(server):
    found = line(
        "I",
        "core/common_runtime/gpu/gpu_device.cc:1433",
        "Found device 0 with properties: \nname: Tesla "
        "V100-PCIE-16GB major: 7 minor: 0\ntotalMemory: 15.78GiB freeMemory: 455.00MiB",
    )
    log = found + allocator_dump("GPU_0_bfc", 98 * MIB, [49 * MIB] * 3, 8 * MIB)
    Explanation(log).require("DEVICE_FULL", ANOTHER_PROCESS, 15.78 * GIB)


@scenario()
def explain_cpu_allocator(server):
    Explanation(exception([64, 9000, 9000], device="CPU:0", allocator="cpu")).require_host(
        64 * 9000**2 * 4
    )


@scenario()
def explain_pinned_host_memory(server):
    log = line(
        "E",
        "stream_executor/cuda/cuda_driver.cc:796",
        "failed to alloc %d bytes on host: CUDA_ERROR_OUT_OF_MEMORY: out of memory" % (16 * GIB),
    )
    log += line(
        "W",
        "core/common_runtime/device/device_host_allocator.h:46",
        "could not allocate pinned host memory of size: %d" % (16 * GIB),
    )
    Explanation(log).require_host(16 * GIB)


@scenario()
def explain_killed_after_a_warning(server):
    log = line(
        "W",
        "core/framework/cpu_allocator_impl.cc:82",
        "Allocation of %d exceeds 10%% of free system memory." % (9 * GIB),
    )
    Explanation(log + "Killed\n").require_host("kill")
