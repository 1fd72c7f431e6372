from robust_tcav.cavs.fitting import Fitter, Pair


def fit_cavs(activations, concept, negatives, methods, seeds, test_fraction):
    """By method. `methods` are names, or names with their settings."""
    settings = methods if isinstance(methods, dict) else {name: {} for name in methods}
    fitter = Fitter(methods=settings, seeds=seeds, test_fraction=test_fraction)
    return fitter.fit("layer", Pair(len(negatives), 0, list(concept), list(negatives)), activations, {}).cavs
