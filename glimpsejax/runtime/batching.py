"""Feeding the kernels: few distinct shapes, and one thread for each core."""

import contextvars
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np
from numpy.typing import NDArray

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 16
_ALIGNMENT = 64  # bytes
_SHORTEST_PADDED, _MOST_SIZES = 64, 5
_FRAMES_WORTH_A_COMPILATION = 4_000_000  # either takes a core about 4 s
_thread = threading.local()


def thread_count() -> int:
    """The cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_THREADS)


def default_device() -> Any:
    """The device that this thread's work runs on, which `jax.default_device` chooses."""
    return _device_for(jax.default_device.value)


@cache
def _device_for(_: Any) -> Any:
    return jax.device_put(np.zeros(0, np.float32)).device


def batch_scale() -> int:
    """How many times larger than a CPU's the batches of the default device are.

    A CPU is fastest with what fits its caches. An accelerator needs many rows to keep it busy.
    """
    memory = (default_device().memory_stats() or {}).get("bytes_limit", 0)
    return 1 << min(4, (memory >> 31).bit_length())


@cache
def compiled(kernel: Callable[P, R]) -> Callable[P, R]:
    """A kernel compiled for `ordered_map`, whose threads already fill the cores.

    Left alone, XLA would also share out each small loop among them, which costs more than it saves.
    """
    options: dict[str, Any] = {"xla_disable_hlo_passes": "cpu-parallel-task-assigner"}
    if jax.default_backend() == "cpu":
        options["xla_backend_optimization_level"] = 2  # level 3 compiles slower, and runs no faster
        options["xla_cpu_parallel_codegen_split_count"] = thread_count()  # each part has its cost
        options["xla_cpu_prefer_vector_width"] = 512  # where the processor has it
    jitted: Callable[P, R] = jax.jit(kernel, compiler_options=options)
    return jitted


def _submit(pool: ThreadPoolExecutor, function: Callable[..., R], *arguments: Any) -> Future[R]:
    """The work gets the caller's context and default device."""
    device = jax.default_device.value

    def on_device() -> R:
        with jax.default_device(device):
            return function(*arguments)

    return pool.submit(contextvars.copy_context().run, on_device)


@contextmanager
def background(threads: int = 1) -> Iterator[Callable[..., Future[Any]]]:
    """Gives the `submit` of more threads, whose work may use `ordered_map` in its turn.

    Leaving drops what has not started and does not wait for the rest, so that Ctrl-C is prompt.
    """
    pool = ThreadPoolExecutor(threads)
    try:
        yield partial(_submit, pool)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@cache
def _workers(threads: int, _process: int) -> ThreadPoolExecutor:
    """Kept, as starting threads would take a tenth of a small call."""
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "is_worker", True))


def ordered_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on all cores, in order, with only a few results held at once.

    The first items start now, so the caller can do other work before it asks for them.
    """
    if getattr(_thread, "is_worker", False):
        return map(function, items)
    threads = thread_count() + 1  # one is usually waiting for the interpreter or for a kernel
    submitted = map(partial(_submit, _workers(threads, os.getpid()), function), items)
    pending = deque(islice(submitted, 2 * threads))

    def results() -> Iterator[R]:
        try:
            while pending:
                pending.extend(islice(submitted, 1))
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()

    return results()


def side_by_side(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map` with a thread for each of a few items, whose own `ordered_map`s share the cores."""
    if getattr(_thread, "is_worker", False):
        yield from map(function, items)
        return
    with background(len(items)) as submit:
        for future in [submit(function, item) for item in items]:
            yield future.result()


def longest_first(lengths: Sequence[int] | NDArray[Any], size: int) -> list[list[int]]:
    """Indices in batches of `size`, with like lengths together."""
    order = np.argsort(np.negative(lengths), kind="stable").tolist()
    return [order[start : start + size] for start in range(0, len(order), size)]


def map_batches(
    function: Callable[[list[int]], Iterable[R]], lengths: Sequence[int], size: int
) -> list[R]:
    """Run on batches of indices, and return one result for each index, in the original order."""
    batches = longest_first(lengths, size)
    results: dict[int, R] = {}
    for batch, done in zip(batches, ordered_map(function, batches), strict=True):
        results.update(zip(batch, done, strict=False))
    return [results[index] for index in range(len(lengths))]


class Padding:
    """Rounds lengths in frames up to a few sizes, as every new shape is compiled anew."""

    def __init__(self, lengths: Sequence[int] | NDArray[Any] = (), passes: int = 1) -> None:
        """Sizes are powers of two, or for many `lengths`, those that repay their compiling.

        `passes` is how often each of the lengths will go through the kernels.
        """
        self._sizes: list[int] = []
        if len(lengths) < 256:
            return
        distinct, tokens = np.unique(lengths, return_counts=True)
        sizes, places = np.unique([_round_up(n, 4) for n in distinct.tolist()], return_inverse=True)
        counts = np.bincount(places, tokens)
        padded = np.full_like(sizes, sizes[-1])
        for _ in range(_MOST_SIZES - 1):
            with_each = np.where(
                sizes <= sizes[:, None], np.minimum(padded, sizes[:, None]), padded
            )
            saved = passes * (padded - with_each) @ counts
            if saved.max() < _FRAMES_WORTH_A_COMPILATION:
                break
            padded = with_each[saved.argmax()]
        self._sizes = np.unique(padded).tolist()

    def __call__(self, length: int) -> int:
        return next((size for size in self._sizes if size >= length), _round_up(length, 1))


def _round_up(length: int, steps_an_octave: int) -> int:
    length = max(length, _SHORTEST_PADDED)
    stride = (1 << length.bit_length() - 1) // steps_an_octave
    return math.ceil(length / stride) * stride


def padding_value(values: NDArray[Any]) -> Any:
    """What stands after the end of a shorter token in a result: NaN, False or −1."""
    return {"b": False, "i": -1, "f": np.nan}[values.dtype.kind]


def stack_padded(
    arrays: Sequence[NDArray[Any]],
    rows: int | None = None,
    length: int | None = None,
    fill: Any = 0,
) -> NDArray[Any]:
    """Stack arrays of any sizes, as (row, length, ...). Each axis is the longest's by default."""
    sizes = [*map(max, zip(*(values.shape for values in arrays), strict=True))]
    if length:
        sizes[0] = length
    stacked = _aligned((rows or len(arrays), *sizes), arrays[0].dtype)
    if len({values.shape[1:] for values in arrays}) > 1:
        stacked.fill(fill)
        for row, values in zip(stacked, arrays, strict=False):
            row[tuple(map(slice, values.shape))] = values
        return stacked
    # One call, as each of many would queue for the interpreter's lock.
    spare, missing = len(stacked) - len(arrays), [sizes[0] - len(values) for values in arrays]
    blank = np.full((sizes[0] if spare else max(missing), *sizes[1:]), fill, stacked.dtype)
    parts = [part for x, count in zip(arrays, missing, strict=True) for part in (x, blank[:count])]
    parts += [blank] * spare
    np.concatenate(parts, out=stacked.reshape(len(stacked) * sizes[0], *sizes[1:]))
    return stacked


def _aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An empty array that a CPU's kernels can read where it lies."""
    if dtype.hasobject:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def stack_ragged(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Stack tokens' results, with `padding_value` after the end of the shorter ones."""
    return stack_padded(arrays, fill=padding_value(arrays[0]))


def row_lengths(arrays: Sequence[NDArray[Any]], rows: int) -> NDArray[np.int32]:
    """The lengths that go with `stack_padded`; spare rows have none."""
    return np.array([*map(len, arrays)] + [0] * (rows - len(arrays)), np.int32)
