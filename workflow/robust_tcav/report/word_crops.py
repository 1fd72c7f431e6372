"""The crops that stood for each concept that is words, so that a reader can judge them."""

from dataclasses import dataclass

from robust_tcav.images.word_regions import WordRegions
from robust_tcav.report.inlining import data_address
from robust_tcav.report.record import Record

MOST_CROPS, SIZE = 10, (96, 96)


@dataclass(frozen=True)
class WordCrops:
    concept: str
    models: list[str]
    regions: WordRegions
    crops: list[tuple[str, str]]  # each picture, with the name of its image


def word_crops(record: Record) -> list[WordCrops]:
    """They are spread from the best to the worst, since all of them count. Models with the same crops come together."""
    found: dict[tuple[str, str], WordCrops] = {}
    for model, of_model in record.models.items():
        if not of_model.photos.words:
            continue
        images = of_model.photos.images()
        for concept, words in of_model.photos.words.items():
            regions = words.regions
            if (concept, regions.file) not in found:
                count = min(MOST_CROPS, len(regions.crops)) if record.settings.photos else 0
                crops = [regions.crops[number * len(regions.crops) // count] for number in range(count)]
                pictures = [
                    (data_address(crop.of(images[crop.photo].picture(), SIZE)), str(images[crop.photo].name))
                    for crop in crops
                    if not record.withholds(images[crop.photo])
                ]
                found[concept, regions.file] = WordCrops(concept, [], regions, pictures)
            found[concept, regions.file].models.append(model)
    return list(found.values())
