"""Snakemake's command line, without two of its waits."""

import atexit
import gc
import threading

if __name__ == "__main__":
    # Little of what it imports is ever garbage, and looking for that takes a quarter of a short run.
    gc.set_threshold(10**5)
    atexit.register(gc.freeze)
    from snakemake.cli import main

    try:
        main()
    finally:
        for thread in threading.enumerate():  # its scheduler leaves one that waits a second
            if isinstance(thread, threading.Timer):
                thread.cancel()
