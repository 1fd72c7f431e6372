"""Studies whose answers are known, since they draw their own images and train their own networks.

The rest of the package reaches them only through this list and the modules beside it.
"""

DEMOS = ["captions", "clinic"]
