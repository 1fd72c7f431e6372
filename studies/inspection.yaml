# What the concepts are, and what they do to ResNet-18: the study behind the second half of docs/findings.md.
#
# Put a folder named photos beside this file, with zebra and horse, the concepts below (50 or more photos each) and
# random (500 or more photos of anything else). docs/findings.md says where ours came from.
name: inspection

models:
  resnet18:
    source: hf://timm/resnet18.a1_in1k
    layers: [stack1_block1_out, stack2_block1_out, stack3_block0_out]

classes:
  zebra: photos/zebra

concepts:
  striped: {path: photos/striped, count: 50, category: texture}
  dotted: {path: photos/dotted, count: 50, category: texture}
  banded: {path: photos/banded, count: 50, category: texture}
  forest: {path: photos/forest, count: 50, category: scene}
  sea: {path: photos/sea, count: 50, category: scene}

negatives: photos/random

experiments:
  embedding: {}
  sort: {}
  maps: {}
  dream: {photos: {path: photos/horse, count: 1}, concepts: [striped, dotted, forest]}
  perturb:
    photos: photos/horse
    concepts: striped
    alphas: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2, 3]
    random_cavs: 5
  relative: {}
  saliency: {}
