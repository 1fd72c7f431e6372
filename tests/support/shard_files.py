"""Images in Parquet files and WebDataset shards, written as their libraries do it. Their labels alternate, from 0."""

import io
import json
import tarfile

import numpy as np
from PIL import Image

LABELS = ["horse", "zebra"]


def encoded(image):
    Image.fromarray(image).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def encoded_images(count):
    return [encoded(image) for image in np.random.default_rng(0).integers(256, size=(count, 8, 8, 3), dtype=np.uint8)]


def write_parquet(file, images):
    import pyarrow as pa
    import pyarrow.parquet as pq

    kind = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
    columns = {"image": pa.array([{"bytes": image, "path": None} for image in images], kind)}
    table = pa.table(columns | {"label": pa.array([number % 2 for number in range(len(images))], pa.int64())})
    described = {"info": {"features": {"image": {"_type": "Image"}, "label": {"names": LABELS, "_type": "ClassLabel"}}}}
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(described)}), file)


def write_shard(file, images):
    with tarfile.open(file, "w") as shard:
        for number, image in enumerate(images):
            cells = json.dumps({"weight": 250 + 100 * (number % 2)})
            for ending, content in {"png": image, "cls": str(number % 2).encode(), "json": cells.encode()}.items():
                member = tarfile.TarInfo(f"{number:04}.{ending}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
