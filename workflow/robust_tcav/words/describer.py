"""The embeddings of crops and words. Each is kept under its content, so it is computed once."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PIL import Image

from robust_tcav.backends.hub_files import HUB, downloaded_commit, note_in_cache
from robust_tcav.core.blocks import Values
from robust_tcav.core.files import digest_of
from robust_tcav.core.messages import OngoingCount, counted, progress
from robust_tcav.images.image import InputImage
from robust_tcav.images.word_regions import BoxCrop
from robust_tcav.store.memory import MemoryRowStore
from robust_tcav.store.packs import PackWriter, RowStore
from robust_tcav.words.settings import DescriberChoice

if TYPE_CHECKING:
    from robust_tcav.backends.torch.describer import ImageTextModel

PROMPT = "a photo of {}."
CROP_SIZE = (224, 224)
Item = TypeVar("Item")

_in_memory: dict[Path, RowStore] = {}  # so that a second call from Python embeds nothing again


class Describer:
    """The model is loaded only if something has not been embedded before."""

    def __init__(self, choice: DescriberChoice, cache: Path | None) -> None:
        """Without a `cache` folder, the embeddings last as long as the process."""
        self._choice = choice
        self._cache = cache
        self._row_stores = {} if cache else _in_memory
        self._name, _, self._revision = choice.source.removeprefix(HUB).partition("@")

    def of_words(self, words: Sequence[str]) -> Values:
        prompts = [PROMPT.format(phrase) for phrase in words]
        by_key = {digest_of(prompt): prompt for prompt in prompts}
        row_store = self._filled("word", by_key, lambda batch: self._model.of_texts(batch))
        return row_store.rows([*map(digest_of, prompts)])[:, :]

    def of_crops(self, crops: Sequence[BoxCrop], images: Mapping[str, InputImage]) -> Values:
        @lru_cache(maxsize=1)
        def picture(photo: str) -> Image.Image:
            return images[photo].picture("described")

        def embedded(batch: list[BoxCrop]) -> Values:
            return self._model.of_images([crop.of(picture(crop.photo), CROP_SIZE) for crop in batch])

        by_key = {crop.digest: crop for crop in sorted(crops, key=lambda crop: crop.photo)}
        return self._filled("crop", by_key, embedded).rows([crop.digest for crop in crops])[:, :]

    def load(self) -> "ImageTextModel":
        """It is downloaded if need be."""
        return self._model

    @cached_property
    def _model(self) -> "ImageTextModel":
        from robust_tcav.backends.torch.describer import ImageTextModel

        if self._choice.contents:
            progress.info("loading the describer")
            return ImageTextModel(self._choice.source, None, self._choice.may_use_gpu)
        progress.info("loading the describer %s, which the first use downloads", self._name)
        model = ImageTextModel(self._name, self._version, self._choice.may_use_gpu)
        note_in_cache(self._name, self._revision or None, self._version)
        return model

    @cached_property
    def _version(self) -> str:
        return self._choice.contents or downloaded_commit(self._name, self._revision or None)

    def _filled(self, noun: str, items: Mapping[str, Item], embed: Callable[[list[Item]], Values]) -> RowStore:
        folder = Path(self._version[:24], f"{noun}s")
        if folder not in self._row_stores:  # a new one would open all its packs again
            self._row_stores[folder] = RowStore(self._cache / folder) if self._cache else MemoryRowStore(folder)
        row_store = self._row_stores[folder]
        if not (missing := [key for key in items if key not in row_store.index]):
            return row_store
        size = self._model.batch_size
        count = OngoingCount()
        with PackWriter() as writer:
            for start in range(0, len(missing), size):
                batch = missing[start : start + size]
                for key, row in zip(batch, embed([items[key] for key in batch]), strict=True):
                    writer.add(row_store, key, row)
                writer.flush_if_full()
                count.show(f"describer: {start + len(batch):,} of {counted(len(missing), noun)}")
        progress.info("the describer saw %s", counted(len(missing), noun))
        return row_store
