"""A TCAV score by the framework's own gradients, with nothing of ours."""

import numpy as np

ONE_RUN = {"layers": "middle", "seeds": 1, "test_fraction": 0}


def random_sets(shape, dtype="f4"):
    """From 0 to 1, or to 255 as bytes."""
    rng = np.random.default_rng(0)
    sets = {
        name: rng.random((12, *shape)) ** power for name, power in {"class": 1, "concept": 0.5, "others": 1.5}.items()
    }
    return {name: (own * (255 if dtype == "u1" else 1)).astype(dtype) for name, own in sets.items()}


def with_keras(model, output_of):
    """A function from inputs to the activations at `middle`, and the gradients of `output_of` there."""
    import tensorflow as tf

    library = __import__(type(model).__module__.partition(".")[0])
    both = library.Model(model.input, [model.get_layer("middle").output, model.output])

    def direct(inputs):
        inputs = tf.nest.map_structure(tf.constant, inputs)
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            activations, outputs = both(inputs, training=False)
            total = output_of(outputs)
        return activations.numpy(), tape.gradient(total, activations).numpy()

    return direct


def with_torch(model, output_of):
    import torch

    def direct(inputs):
        found, (images, *others) = [], map(torch.tensor, inputs if isinstance(inputs, list) else [inputs])
        with model.middle.register_forward_hook(lambda _, __, output: found.append(output)):
            total = output_of(model(images.movedim(-1, 1), *others))
        return found[0].detach().numpy(), torch.autograd.grad(total, found[0])[0].numpy()

    return direct


def assert_scores(row, direct, inputs):
    """`row` is one of the summary. Class photos without a gradient are left out."""
    (_, gradients), (concept, _), (others, _) = (direct(inputs[name]) for name in ("class", "concept", "others"))
    cav, gradients = (concept.mean(axis=0) - others.mean(axis=0)).ravel(), gradients.reshape(len(gradients), -1)
    gradients = gradients[gradients.any(axis=1)].astype(float)
    cosines = gradients @ cav / np.linalg.norm(gradients, axis=1) / np.linalg.norm(cav)
    assert abs(cosines.mean()) > 1e-4
    np.testing.assert_allclose([row["score_mean"], row["alignment"]], [np.mean(cosines > 0), cosines.mean()], atol=2e-5)
    return len(gradients)
