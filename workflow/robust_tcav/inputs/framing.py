"""How a photo is brought to a size."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Framing:
    height: int
    width: int
    channels: int
    resize: str
    interpolation: str = "bilinear"
    crop_share: float = 1  # of the shorter side, which a crop keeps

    @property
    def description(self) -> str:
        """Part of the store's key."""
        share = f" to the middle {self.crop_share:.1%}" if self.crop_share < 1 else ""
        return f"{self.resize}{share} ({self.interpolation})"
