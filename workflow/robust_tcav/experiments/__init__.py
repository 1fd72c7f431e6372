"""One module per key under `experiments`, each with a class of the same name. The rest is what they share."""
