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

BATCHES = (1_024, 4_096)


def torch_forward(layers: list[torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    """Outputs (nets, samples) for inputs (nets, samples, 3)."""
    for weights, bias in zip(layers[::2], layers[1::2], strict=True):
        inputs = torch.sigmoid(torch.baddbmm(bias, inputs, weights))
    return inputs[..., 0]


def torch_layers(nets: np.ndarray) -> list[torch.Tensor]:
    """Each layer's weights and bias, from nets (n, 28) in the kernel's order."""
    layers = torch.tensor(nets).reshape(-1, 7, 4).transpose(1, 2).split(3, dim=2)
    return [part.contiguous().requires_grad_() for layer in layers for part in layer.split(3, dim=1)]


def torch_update(nets: np.ndarray, samples: np.ndarray, passes: int, rate: float, together: bool = False) -> np.ndarray:
    """Train nets (n, 28) on their samples (n, m, three inputs and a target) by autograd.

    Like the kernel, it steps after each sample, unless `together` asks for one step a pass.
    """
    layers = torch_layers(nets)
    data = torch.tensor(samples, dtype=layers[0].dtype)
    steps = [(part[..., :3].contiguous(), part[..., 3]) for part in ([data] if together else data.split(1, dim=1))]
    for inputs, targets in steps * passes:
        loss = (torch_forward(layers, inputs) - targets).square().sum() / 2
        gradients = torch.autograd.grad(loss, layers)
        with torch.no_grad():
            for layer, gradient in zip(layers, gradients, strict=True):
                layer.sub_(gradient, alpha=rate)
    whole = torch.cat([torch.cat(pair, dim=1) for pair in zip(layers[::2], layers[1::2], strict=True)], dim=2)
    return whole.transpose(1, 2).reshape(len(nets), -1).detach().numpy()


def _rate(work: Callable[[], object], updates: int, repeats: int) -> float:
    work()
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return updates / float(np.median(seconds))


def measure(repeats: int = 5) -> dict[str, float]:
    """Updates per CPU-second, each at its best batch size. The kernel's include scaling, root weights and WCR."""
    torch.set_num_threads(1)
    p = builtin_model().packed
    history = History.of(simulate_fleet(max(BATCHES), 10).readings)
    rings, counts = history.rings(history.starts[1:] - 1, WINDOW)
    samples = asm.scaled(p, rings.reshape(-1, 4)).reshape(rings.shape).repeat(ROOTS, axis=0)
    nets = np.tile(asm.root_start(p), (len(rings), 1))

    def best(update: Callable[[int], object]) -> float:
        return round(max(_rate(lambda n=n: update(n), n, repeats) for n in BATCHES))

    def in_torch(together: bool) -> float:
        rest = asm.PASSES, asm.LEARNING_RATE, together
        return best(lambda n: torch_update(nets[: n * ROOTS], samples[: n * ROOTS], *rest))

    kernel, same = best(lambda n: asm.adapt(p, rings[:n], counts[:n])), in_torch(False)
    return {
        "kernel_per_cpu_second": kernel,
        "torch_per_cpu_second": same,
        "torch_one_step_a_pass_per_cpu_second": in_torch(True),
        "kernel_vs_torch": round(kernel / same, 1),
    }


if __name__ == "__main__":
    print(json.dumps(measure()))
