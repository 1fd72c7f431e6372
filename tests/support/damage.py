"""What a power cut, a failing disk or a bad copy does to a file."""

import os
import random
import time

import h5py

DAMAGES = ["truncated", "zeroed", "partly zeroed", "one bit flipped", "deleted"]


def damage(file, how, seed):
    """Its modification time stays."""
    content, rng, before = bytearray(file.read_bytes()), random.Random(seed), file.stat()
    if how == "deleted":
        return file.unlink()
    place = rng.randrange(len(content))
    if how == "truncated":
        del content[place:]
    elif how == "one bit flipped":
        content[place] ^= 1 << rng.randrange(8)
    else:
        part = slice(None) if how == "zeroed" else slice(place, place + 1 + len(content) // 4)
        if how == "values zeroed":  # a pack that still opens
            with h5py.File(file) as pack:
                part = slice(start := pack["values"].id.get_offset(), start + pack["values"].nbytes // 2)
        content[part] = bytes(len(content[part]))
    time.sleep(0.005)  # the file system's clock ticks coarsely
    file.write_bytes(content)
    return os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
