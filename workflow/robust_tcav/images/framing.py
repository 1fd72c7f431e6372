"""How an image is brought to a size."""

from dataclasses import dataclass

import numpy as np

from robust_tcav.core.blocks import Floats

NOT_RESIZED = "not resized"


@dataclass(frozen=True)
class Framing:
    height: int
    width: int
    channels: int
    resize: str
    interpolation: str = "bilinear"
    crop_share: float = 1  # of the resized image's sides, which are then cropped to the model's
    antialias: bool = True
    depth: int = 1
    rank: int = 2  # its axes besides the channels: 3 for a volume, and 0 for a vector of features
    has_scaling: bool = True  # without one, only arrays can reach the model
    value_range: tuple[float, float] | None = None  # the values of an array or a scan that stand for 0 and 255
    usual_range: tuple[float, float] | None = None  # the same where the study gives none, or else they stay as they are
    columns: tuple[tuple[str, float | None], ...] = ()  # that fill the model's further inputs, each with its default
    fill: tuple[int, ...] = ()  # the colour of padding, unless it is black
    orientation: str | None = None  # to which NIfTI volumes are turned, such as RAS

    @property
    def sides(self) -> tuple[int, ...]:
        return (self.depth, self.height, self.width)[3 - self.rank :]

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self.sides, self.channels)

    @property
    def is_picture(self) -> bool:
        return self.rank == 2 and self.channels in (1, 3)

    @property
    def description(self) -> str:
        """Part of the store's key."""
        share = f" to the middle {self.crop_share:.1%}" if self.crop_share < 1 else ""
        share += f" on the colour {self.fill}" if self.fill else ""
        if self.resize == NOT_RESIZED:
            return self.resize
        return f"{self.resize}{share} ({self.interpolation}{'' if self.antialias else ', without antialiasing'})"

    def seen_shares(self, size: tuple[int, int]) -> Floats:
        """How much of this width and height the network sees, about the middle. With padding, it is more than all."""
        scales = np.divide([self.width, self.height], size)
        if self.resize == NOT_RESIZED or (scales == 1).all():
            return np.ones(2)
        seen: Floats = scales / {"pad": scales.min(), "crop": scales.max()}.get(self.resize, scales) * self.crop_share
        return seen

    def in_photo(self, points: Floats, size: tuple[int, int]) -> Floats:
        """From x and y as shares of what the network sees to shares of a whole image of this width and height."""
        shares: Floats = np.clip(0.5 + (points - 0.5) * self.seen_shares(size), 0, 1)
        return shares
