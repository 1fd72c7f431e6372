"""What one model's results came from."""

from pydantic import BaseModel

from robust_tcav.backends.request import ResolvedModel
from robust_tcav.images.selection import Selection


class ModelRecord(BaseModel):
    source: str
    gradient: str
    model: ResolvedModel
    photos: Selection
