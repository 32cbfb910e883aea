import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fadecast.models.light import asm, kernel, roots
from fadecast.models.light.history import History
from fadecast.models.light.model import builtin_model
from fadecast.models.light.simulator import simulate_fleet

P = builtin_model().packed
HISTORY = History.of(simulate_fleet(5, 20).readings)
RINGS, COUNTS = HISTORY.rings(np.arange(100), 5)


@pytest.fixture(scope="module")
def torch_update():
    pytest.importorskip("torch")
    from benchmarks.light_kernel import torch_update

    return torch_update


def respond(net, inputs):
    units = net.reshape(7, 4)
    for layer in (units[:3], units[3:6], units[6:]):
        inputs = 1 / (1 + np.exp(-(inputs @ layer[:, :3].T + layer[:, 3])))
    return inputs[:, 0]


def test_gradients_agree_with_autograd(torch_update):
    rng = np.random.default_rng(0)
    nets, sample = rng.normal(0, 1, (200, 28)), np.array([[0.3, -0.8, 0.5, 0.9]])
    stepped, _ = kernel.train(nets, np.append(sample, [[1.0]], axis=1), 1)
    expected = nets - torch_update(nets, np.tile(sample, (200, 1, 1)), 1, 1.0)
    assert np.abs(expected).max() > 0.1
    np.testing.assert_allclose(nets - stepped, expected, atol=1e-5)


def test_online_update_agrees_with_autograd(torch_update):
    rings, counts = HISTORY.rings(np.flatnonzero(HISTORY.ranks >= 2), 3)
    samples = asm.scaled(P, rings.reshape(-1, 4)).reshape(rings.shape).repeat(4, axis=0)
    start = np.tile(asm.root_start(P), (len(rings), 1)).astype(float)
    expected = torch_update(start, samples, asm.PASSES, asm.LEARNING_RATE)
    assert np.abs(expected - start).max() > 0.05
    np.testing.assert_allclose(asm.adapt(P, rings, counts).weights.reshape(-1, 28), expected, atol=5e-4)


def test_root_weights_change_ratio_and_output_follow_their_definitions():
    ring = RINGS[30:31, -3:]
    adapted, window, before = asm.adapt(P, ring, np.array([3])), asm.scaled(P, ring[0]), asm.root_start(P)
    fitted = np.array([respond(net, window[:, :3]) for net in adapted.weights[0]])
    inverse = 1 / np.maximum(np.sqrt(np.mean((fitted - window[:, 3]) ** 2, axis=1)), asm.ERROR_FLOOR)
    np.testing.assert_allclose(adapted.root_weights[0], inverse / inverse.sum(), rtol=0.02)
    ratios = (adapted.weights[0] - before) / np.maximum(np.abs(before), asm.WEIGHT_FLOOR)
    assert adapted.change_ratio[0] == pytest.approx(np.sqrt(np.mean(ratios**2)), rel=1e-4)
    loss = builtin_model().loss
    expected = 1 - np.interp(adapted.root_weights[0] @ fitted, [0.2, 0.8], [loss.lowest, loss.highest])
    np.testing.assert_allclose(asm.outputs(P, adapted, ring)[0], expected, atol=1e-4)


@given(st.lists(st.integers(0, 99), min_size=1, max_size=70))
def test_results_are_bit_identical_in_any_batch(rows):
    whole, part = asm.adapt(P, RINGS, COUNTS), asm.adapt(P, RINGS[rows], COUNTS[rows])
    for everything, some in zip(whole, part, strict=True):
        assert everything[rows].tobytes() == some.tobytes()
    assert asm.outputs(P, whole, RINGS)[rows].tobytes() == asm.outputs(P, part, RINGS[rows]).tobytes()


def progress(history):
    rows = np.arange(len(history.rows))
    start = np.tile(asm.root_start(P), (len(rows), 1, 1))
    return asm.adapt(P, *history.rings(rows, 3), start, np.where(history.ranks > 0, rows - 1, -1))


def test_progressing_in_one_batch_equals_one_reading_at_a_time():
    weights = asm.root_start(P)[None]
    for row in range(20, 40):
        weights = asm.adapt(P, RINGS[row : row + 1], COUNTS[row : row + 1], weights).weights
    assert progress(HISTORY).weights[39].tobytes() == weights.tobytes()


def test_change_ratio_peaks_at_a_discontinuity():
    history = History.of(simulate_fleet(30, 30, drop_share=0).readings)
    history.rows[history.ranks >= 18, 3] -= 0.1
    peaks = progress(history).change_ratio.reshape(30, 30)[:, 3:].argmax(axis=1) + 3
    assert set(peaks) <= {18, 19, 20}  # the three updates whose window holds the step, or has just left it


@pytest.mark.parametrize(("misses", "hours"), [([0, 0, 0, 0], 600), ([0, 0.03, 0, 0], 300), ([0, 0, 0, 0.03], 0)])
def test_pc_p_spans_the_newest_run_that_fits(misses, hours):
    ring = np.array([[[0, 0, 0, 1], [100, 0, 0, 0.9], [300, 0, 0, 0.8], [600, 0, 0, 0.7], [0, 0, 0, 0.0]]])
    assert asm.pc_p(ring, np.array([4]), ring[:, :, 3] + np.array([*misses, 9]), 0.02) == [hours]


def test_aligning_undoes_reordered_and_mirrored_units_and_keeps_the_function():
    rng = np.random.default_rng(1)
    net, other = rng.normal(0, 2, (2, 28)).astype(np.float32)
    inputs, moved = rng.uniform(-1, 1, (20, 3)), roots.align(net, other)
    assert np.abs(moved - net).max() > 1
    np.testing.assert_allclose(respond(moved, inputs), respond(net, inputs), atol=1e-5)
    np.testing.assert_allclose(roots.align(moved, net), net, atol=1e-5)


def test_merge_takes_what_nets_share_and_otherwise_the_first():
    near = np.array([np.full(28, 0.05), np.full(28, -0.05)])
    np.testing.assert_allclose(roots.merge(np.vstack([np.full(28, 3), near])), 0, atol=1e-3)
    np.testing.assert_allclose(roots.merge(np.outer([4, 0, 8], np.ones(28))), 4)
