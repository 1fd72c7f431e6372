"""The command, from a checkout that is not installed: python -m robust_tcav.cli"""

from robust_tcav.cli import app

app(prog_name="robust-tcav")
