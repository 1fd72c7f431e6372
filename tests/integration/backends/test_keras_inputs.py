"""A Keras model gets the input that Keras itself would give it."""

import keras
import numpy as np
import pytest
from PIL import Image

from marks import mark_network
from presets import small_classifier
from robust_tcav import Model, StudyError
from robust_tcav.images.decoding import framed
from robust_tcav.images.framing import Framing

PHOTO = np.random.default_rng(0).integers(256, size=(37, 53, 3), dtype=np.uint8)


def logits_of(model, pixels=PHOTO):
    return model.loaded.logits(model.loaded.preprocess(framed(Image.fromarray(pixels), model.info.framing)[None]))


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"])
@pytest.mark.parametrize("resize", ["stretch", "crop", "pad"])
@pytest.mark.parametrize("size", [(16, 16), (50, 24), (60, 99)])
def test_without_antialiasing_a_photo_is_resized_as_keras_does_it(interpolation, resize, size):
    keys = {"crop_to_aspect_ratio": resize == "crop", "pad_to_aspect_ratio": resize == "pad"}
    expected = keras.ops.image.resize(PHOTO.astype("f4"), size, interpolation, **keys)
    framing = Framing(*size, 3, resize, interpolation.removesuffix("3"), antialias=False)
    # TensorFlow looks its bicubic weights up in a table.
    tolerance = 0.5 if interpolation == "bicubic" else 0.02
    np.testing.assert_allclose(framed(Image.fromarray(PHOTO), framing), expected, atol=tolerance)


@pytest.mark.parametrize(
    ("form", "keys", "converter"),
    [
        ("memory", {"pixels": (0, 255)}, {}),
        ("file", {}, {"crop_to_aspect_ratio": False, "interpolation": "lanczos3"}),
        ("preset", {}, {"crop_to_aspect_ratio": False, "pad_to_aspect_ratio": True}),
    ],
)
def test_a_keras_hub_classifier_keeps_its_preprocessor(tmp_path, form, keys, converter):
    sources = {"memory": (net := small_classifier(**converter)), "file": tmp_path / "net.keras", "preset": tmp_path}
    net.save(sources["file"]) if form == "file" else net.save_to_preset(tmp_path)
    model = Model(sources[form], **keys)
    np.testing.assert_allclose(logits_of(model), net.predict(PHOTO[None].astype("f4"), verbose=0), atol=1e-4)
    assert (model.loaded.spec.lacks_scaling, model.info.doubts) == (False, [])


def test_another_scaling_than_its_own_gets_a_warning_and_a_preset_without_a_head_is_refused(tmp_path):
    [doubt] = Model(net := small_classifier(), pixels=(0, 1)).info.doubts
    assert "a preprocessor of its own" in doubt
    net.save_to_preset(tmp_path)
    (tmp_path / "task.weights.h5").unlink()
    with pytest.raises(StudyError, match="no trained classifier head"):
        Model(tmp_path)


def test_a_fine_tuned_efficientnet_has_the_rescaling_that_it_was_tuned_with(tmp_path, monkeypatch):
    from keras.src.applications import efficientnet

    # One block is enough, and Keras builds it as for ImageNet's weights without getting any.
    monkeypatch.setattr(efficientnet, "DEFAULT_BLOCKS_ARGS", efficientnet.DEFAULT_BLOCKS_ARGS[:1])
    pixels = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)
    for start in ("imagenet", None):
        with monkeypatch.context() as offline:
            offline.setattr(efficientnet.file_utils, "get_file", lambda *_, **__: None)
            offline.setattr(keras.Model, "load_weights", lambda *_: None)
            net = keras.applications.EfficientNetB0(weights=start, classifier_activation=None)
        net.save_weights(file := tmp_path / f"{start}.weights.h5")
        model = Model("keras.applications.EfficientNetB0", weights=file)
        expected = net(pixels[None].astype("f4")).numpy()
        np.testing.assert_allclose(logits_of(model, pixels), expected, atol=1e-3 * abs(expected).max())
        assert ("Rescaling" in model.info.preprocessing) == bool(start)  # so the store's earlier rows are not reused


def test_a_model_file_is_resized_as_keras_loads_a_folder(tmp_path):
    (tmp_path / "images").mkdir()
    Image.fromarray(PHOTO).save(tmp_path / "images/a.png")
    [expected] = keras.utils.image_dataset_from_directory(tmp_path / "images", None, image_size=(16, 16), verbose=False)
    mark_network(0).save(tmp_path / "net.keras")
    framing = Model(tmp_path / "net.keras", pixels=(0, 1)).info.framing
    np.testing.assert_allclose(framed(Image.fromarray(PHOTO), framing), expected[0], atol=0.02)
