"""The HDF5 store of activations and gradients, how it is filled, and the files of CAVs."""
