"""How a photo is brought to a size."""

from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats


@dataclass(frozen=True)
class Framing:
    height: int
    width: int
    channels: int
    resize: str
    interpolation: str = "bilinear"
    crop_share: float = 1  # of the shorter side, which a crop keeps
    antialias: bool = True

    @property
    def description(self) -> str:
        """Part of the store's key."""
        share = f" to the middle {self.crop_share:.1%}" if self.crop_share < 1 else ""
        return f"{self.resize}{share} ({self.interpolation}{'' if self.antialias else ', without antialiasing'})"

    def in_photo(self, points: Floats, size: tuple[int, int]) -> Floats:
        """From x and y as shares of what the network sees to shares of a whole photo of this width and height."""
        scales = np.divide([self.width, self.height], size)
        if self.resize == "stretch" or (scales == 1).all():
            return points
        seen = scales / scales.min() if self.resize == "pad" else scales / scales.max() * self.crop_share
        shares: Floats = np.clip(0.5 + (points - 0.5) * seen, 0, 1)
        return shares
