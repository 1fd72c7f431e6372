"""How a photo is brought to a size."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Framing:
    height: int
    width: int
    channels: int
    resize: str
    interpolation: str = "bilinear"
