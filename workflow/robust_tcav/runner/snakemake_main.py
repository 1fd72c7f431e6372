"""Snakemake's command line, with less collecting of garbage."""

import atexit
import gc

if __name__ == "__main__":
    # Little of what it imports is ever garbage, and looking for that takes a quarter of a short run.
    gc.set_threshold(10**5)
    atexit.register(gc.freeze)
    from snakemake.cli import main

    main()
