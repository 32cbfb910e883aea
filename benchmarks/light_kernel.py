"""The ASM's online update on the numba kernel, beside the same update in batched torch.

python -m benchmarks.light_kernel
"""

import json
import time
from collections.abc import Callable

import numpy as np
import torch

from fadecast.models.light import asm
from fadecast.models.light.history import History
from fadecast.models.light.layout import ROOTS, WINDOW
from fadecast.models.light.model import builtin_model
from fadecast.models.light.simulator import simulate_fleet

BATCHES = (1_024, 4_096, 16_384)


def _elementwise(weights: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """With the nets on the last axis, as in the kernel. It is the fastest form of the update that we found."""
    return (weights * inputs[:, None]).sum(0) + bias[0]


def _matrix_product(weights: torch.Tensor, bias: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """With the nets on the first axis, which is the usual way to batch models."""
    return torch.baddbmm(bias, inputs[:, None], weights)[:, 0]


def torch_update(nets: np.ndarray, samples: np.ndarray, passes: int, rate: float, bmm: bool = False) -> np.ndarray:
    """Train nets (n, 28) by autograd, with a step after each of their samples (n, m, three inputs and a target)."""
    layer_of, axis = (_matrix_product, 0) if bmm else (_elementwise, -1)
    units = torch.tensor(nets).reshape(-1, 7, 4).transpose(1, 2)
    parts = [part for layer in units.split(3, dim=2) for part in layer.split(3, dim=1)]
    leaves = [part.movedim(0, axis).contiguous().requires_grad_() for part in parts]
    data = torch.tensor(samples, dtype=units.dtype).unbind(1)
    steps = [[part.movedim(0, axis).contiguous() for part in sample.split(3, dim=1)] for sample in data]
    for values, targets in steps * passes:
        for weights, bias in zip(leaves[::2], leaves[1::2], strict=True):
            values = torch.sigmoid(layer_of(weights, bias, values))
        gradients = torch.autograd.grad((values - targets).square().sum() / 2, leaves)
        with torch.no_grad():
            for leaf, gradient in zip(leaves, gradients, strict=True):
                leaf.sub_(gradient, alpha=rate)
    for part, leaf in zip(parts, leaves, strict=True):
        part.copy_(leaf.detach().movedim(axis, 0))
    return units.transpose(1, 2).reshape(len(nets), -1).numpy()


def _rate(work: Callable[[], object], updates: int, repeats: int) -> float:
    work()
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return updates / float(np.median(seconds))


def measure(repeats: int = 3) -> dict[str, float]:
    """Updates per CPU-second, each at its best batch size. The kernel's include scaling, root weights and WCR."""
    torch.set_num_threads(1)
    p = builtin_model().packed
    history = History.of(simulate_fleet(max(BATCHES), 10).readings)
    rings, counts = history.rings(history.starts[1:] - 1, WINDOW)
    samples = asm.scaled(p, rings.reshape(-1, 4)).reshape(rings.shape).repeat(ROOTS, axis=0)
    nets = np.tile(asm.root_start(p), (len(rings), 1))

    def best(update: Callable[[int], object]) -> float:
        return round(max(_rate(lambda n=n: update(n), n, repeats) for n in BATCHES))

    def in_torch(bmm: bool) -> float:
        rest = asm.PASSES, asm.LEARNING_RATE, bmm
        return best(lambda n: torch_update(nets[: n * ROOTS], samples[: n * ROOTS], *rest))

    kernel, tuned, usual = best(lambda n: asm.adapt(p, rings[:n], counts[:n])), in_torch(False), in_torch(True)
    return {
        "kernel_per_cpu_second": kernel,
        "torch_per_cpu_second": max(tuned, usual),
        "torch_bmm_per_cpu_second": usual,
        "kernel_vs_torch_bmm": round(kernel / usual, 1),
        "kernel_vs_torch": round(kernel / max(tuned, usual), 1),
    }


if __name__ == "__main__":
    print(json.dumps(measure()))
