# The set-up of Martin's thesis (2019): InceptionV3, four classes, four concepts, five layers and 5,000 negatives.
#
# The textures are downloaded (Describable Textures, Cimpoi et al. 2014; 625 MB, for research use). ImageNet needs a
# login at image-net.org, so supply these beside this file, as folders or as links to them:
#
#   imagenet/train/<wnid>/   The ILSVRC 2012 training photos of the four classes below.
#                            Instead: any 150 photos of each. studies/zebra.yaml has a public archive of zebras.
#   imagenet/val/            The ILSVRC 2012 validation photos, with or without subfolders.
#                            Instead: the 10,000 photos of ImageNetV2, whose archive is in studies/zebra.yaml.
#   imagenet/grassland/      50 photos each. Neither is among the 1,000 classes: search the full ImageNet for them.
#   imagenet/ocean/          Instead: field/wild and ocean from Places365, or 50 of your own.
#
# docs/findings.md gives its time and size. The thesis's own code scaled pixels to 0 to 1, where the network expects -1 to 1, and did
# not normalise its CAVs. So expect its orderings rather than its numbers, and do not carry over its λ of 0.05.
name: thesis

models:
  inception_v3:
    source: keras.applications.InceptionV3
    layers: [mixed4, mixed6, mixed8, mixed9, mixed10]
    gradient: probability
    store_bits: 8

# The thesis asks about zebra and lion. It uses cab and aircraft carrier for the controls, which every class gets.
classes:
  zebra: {path: imagenet/train/n02391049, sample: 150, label: 340, concepts: [striped, dotted]}
  lion: {path: imagenet/train/n02129165, sample: 150, label: 291, concepts: [grassland, ocean]}
  cab: {path: imagenet/train/n02930766, sample: 150, label: 468, concepts: [striped]}
  aircraft carrier: {path: imagenet/train/n02687172, sample: 150, label: 403, concepts: [ocean]}

concepts:
  striped: &texture
    archive: https://www.robots.ox.ac.uk/~vgg/data/dtd/download/dtd-r1.0.1.tar.gz
    sha256: e42855a52a4950a3b59612834602aa253914755c95b0cff9ead6d07395f8e205
    folder: dtd/images/striped
    sample: 50
    category: texture
  dotted: {<<: *texture, folder: dtd/images/dotted}
  grassland: {path: imagenet/grassland, sample: 50, category: scene}
  ocean: {path: imagenet/ocean, sample: 50, category: scene}

negatives: {pool: imagenet/val, sets: 10, sizes: [50, 500]}

cavs:
  methods: [mean, sgd, sgd_average, svm, logistic]
  seeds: 10
  test_fraction: 0.33

experiments:
  variance: {}
  classifiers: {}
  leave_one_out: {classes: [zebra, lion]}
  remove: {classes: [zebra, lion], n: [10, 20, 30], trials: 50, methods: [mean, logistic]}
  add_noise: {classes: [zebra, lion], n: [10, 50], trials: 25}
  threshold: {classes: [zebra, lion], random_cavs: 20, noise_images: 150}
  retrain: {classes: zebra, concepts: striped, layers: mixed9, methods: [mean, svm]}
  all_layers: {classes: [zebra, lion], methods: mean}
