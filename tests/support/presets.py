import keras_hub


def small_classifier(**converter_keys):
    backbone = keras_hub.models.ResNetBackbone([64], [3], [64, 4], [1, 1], [1, 2], "basic_block")
    converter = keras_hub.layers.ResNetImageConverter((16, 16), [0.01, 0.02, 0.03], [-1, -2, -3], **converter_keys)
    preprocessor = keras_hub.models.ResNetImageClassifierPreprocessor(image_converter=converter)
    return keras_hub.models.ResNetImageClassifier(backbone, 5, preprocessor)
