# The classic question: does "zebra" rely on stripes, rather than on dots or zigzags?
#
# The first run downloads about 2 GB: ResNet-50 (timm), horse2zebra (Zhu et al. 2017), the Describable Textures
# (Cimpoi et al. 2014) and ImageNetV2 (Recht et al. 2019). Each has its own terms of use.
name: zebra

models:
  resnet50:
    source: hf://timm/resnet50.a1_in1k
    layers: [stack1_block3_out, stack2_block5_out, stack3_block0_out]

classes:
  zebra:
    archive: https://efrosgans.eecs.berkeley.edu/cyclegan/datasets/horse2zebra.zip
    sha256: a74d9d392eecca9966b51287a76ca126af473d9de4f3e8fc0e9cda08fa1730a1
    folder: horse2zebra/trainB
    sample: 150

concepts:
  striped: &texture
    archive: https://www.robots.ox.ac.uk/~vgg/data/dtd/download/dtd-r1.0.1.tar.gz
    sha256: e42855a52a4950a3b59612834602aa253914755c95b0cff9ead6d07395f8e205
    folder: dtd/images/striped
    sample: 50
    category: texture
  # Many of the striped photos show zebra hide. These are stripes without animals.
  banded: {<<: *texture, folder: dtd/images/banded}
  dotted: {<<: *texture, folder: dtd/images/dotted}
  zigzagged: {<<: *texture, folder: dtd/images/zigzagged}

negatives:
  pool:
    archive: hf://datasets/vaishaal/ImageNetV2/imagenetv2-matched-frequency.tar.gz
    sha256: f0c37fdf925916b19ea1323cd9a2208cdb6959ba2c32eef2a7fc393835c9ca7c
    folder: imagenetv2-matched-frequency-format-val
  sets: 10
  sizes: [50]

cavs:
  methods: [mean, sgd]
