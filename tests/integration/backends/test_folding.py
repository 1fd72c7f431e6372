"""Folding batch normalisation must change no number, also where it cannot be done."""

import numpy as np
import pytest
import torch
from torch import nn

from robust_tcav import Model


class Normalised(nn.Module):
    def __init__(self, between):
        super().__init__()
        torch.manual_seed(0)
        self.between, self.squash, self.last = between, nn.Tanh(), nn.Linear(4, 3)
        self.first, self.second = nn.Conv2d(3, 4, 1), nn.Conv2d(4, 4, 3, padding=1, bias=False)
        self.norms = nn.ModuleList(nn.BatchNorm2d(4) for _ in range(2))
        for tensor in (
            each for norm in self.norms for each in (*norm.parameters(), norm.running_mean, norm.running_var)
        ):
            tensor.data.uniform_(0.5, 2)

    def forward(self, x):
        x = self.between(self, self.second(self.squash(self.norms[0](self.first(x)))))
        return self.last(x.tanh().mean((2, 3)))


@pytest.mark.parametrize("layer", ["first", "squash", "norms.0"])
@pytest.mark.parametrize(
    ("between", "folds"),
    [
        (lambda net, x: net.norms[1](x), True),
        (lambda net, x: net.norms[1](x) + x, True),  # the first pair alone
        (lambda net, x: net.norms[1](x) * (x > 0), False),  # which autograd does not see
        (lambda net, x: net.norms[0](x), False),
    ],
)
def test_activations_and_gradients_are_the_modules_own(between, folds, layer):
    net, found = Normalised(between).eval(), []
    images = np.random.default_rng(0).random((3, 6, 6, 3), np.float32)
    with net.get_submodule(layer).register_forward_hook(lambda _, __, output: found.append(output)):
        logits = net(torch.tensor(images).movedim(3, 1))
    if len(found) > 1:
        pytest.skip("a layer that runs twice cannot be asked for")
    [gradients] = torch.autograd.grad(logits[:, 1].sum(), found)
    loaded = Model(net, size=6, pixels=(0, 1)).loaded
    ours = loaded.run(images, [layer], np.ones((3, 1), np.int32), "logit")
    for own, known in ((ours.activations[layer], found[0]), (ours.gradients[0][layer], gradients)):
        np.testing.assert_allclose(own, known.detach().movedim(1, 3), atol=1e-5)
    continued = loaded.continue_from(layer, ours.activations[layer].reshape(3, -1), images)
    np.testing.assert_allclose(continued, logits.detach(), atol=1e-5)
    assert loaded.network._folds[layer,] == (folds and layer != "first")  # noqa: SLF001
