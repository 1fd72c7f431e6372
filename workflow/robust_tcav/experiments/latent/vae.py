"""A variational autoencoder that is small enough for a few dozen images, and needs no framework.

The encoder and the decoder are each a linear map plus one hidden layer. They start as probabilistic PCA, and bend only
as far as held-out images reward that.
"""

from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats

HIDDEN, RATE, STEPS, LOOK_EVERY = 16, 0.01, 600, 10
DRAWS = 4  # of the latent noise, for each image
LEAST_NOISE = 1e-4  # of the decoder, as a variance: the images' total is 1

Weights = dict[str, Floats]


@dataclass(frozen=True)
class Vae:
    weights: Weights

    def encode(self, rows: Floats) -> Floats:
        """The means of the latent positions."""
        return np.hsplit(_through(self.weights, "encoder", rows)[0], 2)[0]

    def decode(self, positions: Floats) -> Floats:
        return _through(self.weights, "decoder", positions)[0]

    def loss(self, rows: Floats, noise: Floats) -> tuple[float, Weights]:
        """The negative evidence lower bound of an image, less a constant, and its gradients."""
        weights, count = self.weights, len(rows)
        posterior, encoded = _through(weights, "encoder", rows)
        means, log_variances = np.hsplit(posterior, 2)
        offsets = np.exp(log_variances / 2) * noise
        outputs, decoded = _through(weights, "decoder", means + offsets)
        errors = outputs - rows
        variance = np.exp(weights["noise"]) + LEAST_NOISE
        misfit = (errors**2).sum() / variance + errors.size * np.log(variance)
        divergence = (means**2 + np.exp(log_variances) - log_variances - 1).sum()

        gradients, on_positions = _back(weights, "decoder", means + offsets, decoded, errors / variance / count)
        on_log_variances = (on_positions * offsets + (np.exp(log_variances) - 1) / count) / 2
        gradients |= _back(
            weights, "encoder", rows, encoded, np.hstack([on_positions + means / count, on_log_variances])
        )[0]
        on_variance = (errors.size / variance - (errors**2).sum() / variance**2) / 2 / count
        return float(misfit + divergence) / 2 / count, gradients | {"noise": on_variance * np.exp(weights["noise"])}


def oriented(directions: Floats) -> Floats:
    """Each row with its largest value positive. A decomposition leaves that to rounding, and training would follow."""
    signs: Floats = np.sign(np.take_along_axis(directions, abs(directions).argmax(axis=1)[:, None], 1))
    return directions * signs


def linear_start(rows: Floats, axes: int, rng: np.random.Generator) -> Vae:
    """The best linear one. `rows` need more columns than there are axes."""
    centre = rows.mean(axis=0)
    (variances, directions) = np.linalg.eigh(np.cov(rows.T, bias=True))
    noise = max(variances[:-axes].mean(), 0) + 2 * LEAST_NOISE
    kept = np.maximum(variances[::-1][:axes], 1.01 * noise)
    loadings = oriented(directions.T[::-1][:axes]).T * np.sqrt(kept - noise)
    encoder = np.hstack([loadings / kept, np.zeros_like(loadings)])
    starts = {
        "encoder": (encoder, np.append(-centre @ loadings / kept, np.log(noise / kept))),
        "decoder": (loadings.T, centre),
    }
    weights = {"noise": np.log(noise - LEAST_NOISE)}
    for part, (linear, bias) in starts.items():
        weights |= {f"{part} linear": linear, f"{part} bias": bias, f"{part} out": np.zeros((HIDDEN, len(bias)))}
        weights |= {f"{part} in": rng.normal(0, 1, (len(linear), HIDDEN)), f"{part} shift": rng.normal(0, 1, HIDDEN)}
    return Vae(weights)


def trained(start: Vae, rows: Floats, held_out: Floats, rng: np.random.Generator) -> Vae:
    """By Adam, as it stood when it did best on the held-out rows."""
    rows = rows.repeat(DRAWS, 0)
    held_out = held_out.repeat(4 * DRAWS, 0)
    axes = len(start.weights["decoder linear"])
    held_out_noise = rng.normal(size=(len(held_out), axes))
    vae = start
    looks = [start]
    means, squares = (dict.fromkeys(start.weights, np.zeros(())) for _ in range(2))
    for step in range(1, STEPS + 1):
        gradients = vae.loss(rows, rng.normal(size=(len(rows), axes)))[1]
        weights = {}
        for name, gradient in gradients.items():
            means[name] = 0.9 * means[name] + 0.1 * gradient
            squares[name] = 0.99 * squares[name] + 0.01 * gradient**2
            change = means[name] / (1 - 0.9**step) / (np.sqrt(squares[name] / (1 - 0.99**step)) + 1e-8)
            weights[name] = vae.weights[name] - RATE * change
        vae = Vae(weights)
        if step % LOOK_EVERY == 0:
            looks.append(vae)
    return min(looks, key=lambda vae: vae.loss(held_out, held_out_noise)[0])


def _through(weights: Weights, part: str, inputs: Floats) -> tuple[Floats, Floats]:
    """The outputs, and the hidden layer."""
    hidden = np.tanh(inputs @ weights[f"{part} in"] + weights[f"{part} shift"])
    return inputs @ weights[f"{part} linear"] + hidden @ weights[f"{part} out"] + weights[f"{part} bias"], hidden


def _back(weights: Weights, part: str, inputs: Floats, hidden: Floats, on_outputs: Floats) -> tuple[Weights, Floats]:
    """The gradients of that part's weights, and of its inputs."""
    on_hidden = on_outputs @ weights[f"{part} out"].T * (1 - hidden**2)
    gradients = {"linear": inputs.T @ on_outputs, "out": hidden.T @ on_outputs, "bias": on_outputs.sum(axis=0)}
    gradients |= {"in": inputs.T @ on_hidden, "shift": on_hidden.sum(axis=0)}
    on_inputs = on_outputs @ weights[f"{part} linear"].T + on_hidden @ weights[f"{part} in"].T
    return {f"{part} {name}": gradient for name, gradient in gradients.items()}, on_inputs
