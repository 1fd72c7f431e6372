"""The least that the small job's extraction could do: python bare_loop.py PHOTOS

It decodes the photos and passes them through a compiled ResNet-18, as far as is needed. It keeps and checks nothing.
"""

import sys
import time
from pathlib import Path
from typing import Any

import keras
import keras_hub
import numpy as np
import tensorflow as tf
from PIL import Image, ImageOps

LAYERS = ["stack1_block1_out", "stack2_block1_out", "stack3_block0_out"]
BATCH, ZEBRA = 16, 340  # the fastest batch on a CPU, as for the product
SIGNATURE = [tf.TensorSpec([None, 224, 224, 3])]


def main(photos: Path) -> None:
    classifier = keras_hub.models.ImageClassifier.from_preset("hf://timm/resnet18.a1_in1k")
    backbone, converter = classifier.backbone, classifier.preprocessor.image_converter
    tapped = keras.Model(backbone.input, [*(backbone.get_layer(name).output for name in LAYERS), backbone.output])

    @tf.function(input_signature=SIGNATURE, autograph=False)
    def forward(inputs: Any) -> Any:
        return tapped(inputs)[:-1]

    @tf.function(input_signature=SIGNATURE, autograph=False)
    def forward_and_back(inputs: Any) -> Any:
        *activations, features = tapped(inputs)
        logits = classifier.output_dense(classifier.pooler(features))
        return activations + tf.gradients(logits[:, ZEBRA], activations)

    counts = {"striped": 50, "dotted": 50, "zigzagged": 50, "random": 500}
    plain = [file for name, count in counts.items() for file in sorted((photos / name).iterdir())[:count]]
    scale, offset = np.float32(converter.scale), np.float32(converter.offset)
    start = time.monotonic()
    for run, files in ((forward_and_back, sorted((photos / "zebra").iterdir())), (forward, plain)):
        for first in range(0, len(files), BATCH):
            pixels = [
                ImageOps.fit(Image.open(file).convert("RGB"), (224, 224)) for file in files[first : first + BATCH]
            ]
            for result in run(np.array(pixels, np.float32) * scale + offset):
                result.numpy()
    print(f"its batches took {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
