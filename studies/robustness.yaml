# Every robustness experiment on ResNet-18: the study behind docs/findings.md.
#
# Put a folder named photos beside this file, with zebra and lion (150 photos each); striped, dotted, forest and sea
# (50 or more each); and random (2,500 or more photos of anything else). docs/findings.md says where ours came from.
name: robustness

models:
  resnet18:
    source: hf://timm/resnet18.a1_in1k
    layers: [stack1_block1_out, stack2_block1_out, stack3_block0_out]

classes:
  zebra: {path: photos/zebra, concepts: [striped, dotted]}
  lion: {path: photos/lion, concepts: [forest, sea]}

concepts:
  striped: {path: photos/striped, count: 50}
  dotted: {path: photos/dotted, count: 50}
  forest: {path: photos/forest, count: 50}
  sea: {path: photos/sea, count: 50}

negatives: {pool: photos/random, sets: 5, sizes: [50, 500]}

cavs:
  methods: [mean, sgd, sgd_average, svm, logistic, median]
  seeds: 5

experiments:
  variance: {}
  classifiers: {}
  leave_one_out: {}
  remove: {}
  add_noise: {}
  threshold: {}
  retrain: {}
  all_layers: {}
