"""What every package uses: errors, settings, digests, atomic writes, tables and large matrix products."""
