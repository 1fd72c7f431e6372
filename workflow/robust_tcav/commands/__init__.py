"""What each command of `robust-tcav` does. `cli.py` only declares them."""
