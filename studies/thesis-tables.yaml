# Tables A.2 and A.3 of Martin's thesis (2019), on a trained InceptionV3: the study behind docs/thesis.md. It needs timm.
#
# Put a folder named photos beside this file, with zebra and lion (150 images each); striped, dotted, forest and sea
# (50 or more each); and random (2,500 or more images of anything else). docs/thesis.md says where ours came from.
name: thesis-tables

models:
  inception_v3:
    source: timm:inception_v3.tv_in1k
    # In Keras and in the thesis, these are mixed4, mixed6, mixed8, mixed9 and mixed10.
    layers: [Mixed_6b, Mixed_6d, Mixed_7a, Mixed_7b, Mixed_7c]
    # The thesis's code resizes the whole image, where timm would crop it.
    resize: stretch
    interpolation: bilinear
    store_bits: 16

# Forest and sea stand in for the thesis's grassland and ocean.
classes:
  zebra: {path: photos/zebra, count: 150, concepts: [striped, dotted]}
  lion: {path: photos/lion, count: 150, concepts: [forest, sea]}

concepts:
  striped: {path: photos/striped, count: 50}
  dotted: {path: photos/dotted, count: 50}
  forest: {path: photos/forest, count: 50}
  sea: {path: photos/sea, count: 50}

negatives: {pool: photos/random, sets: 5, sizes: [50, 500]}

cavs:
  methods: [sgd, sgd_average, svm, logistic, mean]
  seeds: 5

reliance: false
describer: false
