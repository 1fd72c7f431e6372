"""The robust-tcav command. `commands.py` declares the subcommands, and the other modules do their work."""

from robust_tcav.cli.commands import app

__all__ = ["app"]
