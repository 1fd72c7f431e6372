"""The networks that are worked out by hand, built in either framework."""

import numpy as np

from residual import ResidualNetwork
from tiny import TinyNetwork

FRAMEWORKS = ["keras", "torch"]


def tiny_model(framework, outputs=((3, None),), gather=lambda only: only[0]):
    """Each output is a number of units, and their activation."""
    return {"keras": _tiny_keras, "torch": _tiny_torch}[framework](TinyNetwork(), outputs, gather)


def residual_model(framework):
    return ResidualNetwork().model() if framework == "keras" else residual_torch()


def _tiny_keras(tiny, outputs, gather):
    import keras

    def dense(weights, activation, name=None):
        start = keras.initializers.Constant(weights)
        return keras.layers.Dense(weights.shape[1], activation, False, start, name=name)

    image = keras.Input((8, 8, 3))
    x = dense(tiny.second, "tanh", "second")(dense(tiny.first, "tanh", "first")(keras.layers.Flatten()(image)))
    return keras.Model(image, gather([dense(tiny.last[:, :units], ending)(x) for units, ending in outputs]))


def _tiny_torch(tiny, outputs, gather):
    from torch import nn

    endings = {None: nn.Identity, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}
    endings |= {"softmax": lambda: nn.Softmax(1), "log_softmax": lambda: nn.LogSoftmax(1)}

    def dense(weights, activation):
        return nn.Sequential(holding(nn.Linear(*weights.shape, bias=False), weights), endings[activation]())

    class Tiny(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.second = dense(tiny.first, "tanh"), dense(tiny.second, "tanh")
            self.heads = nn.ModuleList(dense(tiny.last[:, :units], ending) for units, ending in outputs)

        def forward(self, x):
            x = self.second(self.first(x.permute(0, 2, 3, 1).flatten(1)))
            return gather([head(x) for head in self.heads])

    return Tiny()


def residual_torch():
    from torch import nn

    def convolution(weights):
        return nn.Sequential(holding(nn.Conv2d(*weights.shape, 1, bias=False), weights), nn.ReLU(inplace=True))

    class Residual(nn.Module):
        def __init__(self, own):
            super().__init__()
            self.stem, self.branch = convolution(own.stem), convolution(own.branch)
            self.pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
            self.head = holding(nn.Linear(6, 3, bias=False), own.head)

        def forward(self, x):
            x = self.stem(x)
            return self.head(self.pooled(x + self.branch(x)))

    return Residual(ResidualNetwork())


def holding(module, weights):
    """`weights` are inputs × outputs."""
    module.weight.data = module.weight.new_tensor(np.ascontiguousarray(weights.T)).reshape(module.weight.shape)
    return module
