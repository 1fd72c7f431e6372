# Every experiment, with four CAV methods, on two of the caption study's networks. It downloads only the describer, and
# `make gallery` turns its figures into docs/gallery.md.
name: gallery

models:
  wrong_30: {train: {wrong_captions: 0.3}, layers: &layers [conv2, conv3, conv4]}
  wrong_0: {train: {wrong_captions: 0}, layers: *layers}

classes:
  zebra:
    draw: {picture: zebra, caption: zebra}
    count: 100
    concepts: [zebra picture, zebra caption]
    expects: [zebra picture]
    rejects: [zebra caption]
  leopard: {draw: {picture: leopard, caption: leopard}, count: 100, concepts: [leopard picture, leopard caption]}

concepts:
  zebra picture: {draw: {picture: zebra}, count: 50, category: picture}
  zebra caption: {draw: {caption: zebra}, count: 50, category: caption}
  leopard picture: {draw: {picture: leopard}, count: 50, category: picture}
  leopard caption: {draw: {caption: leopard}, count: 50, category: caption}

negatives: {pool: {draw: {picture: any, caption: any}, count: 1000}, sets: 5, sizes: [50, 200]}

describer: hf://google/siglip-base-patch16-224

cavs:
  methods: [mean, sgd, svm, logistic]

experiments:
  scan: {models: wrong_0, classes: zebra, best: 4}
  discover: {models: wrong_0, classes: zebra, components: 5}
  search: {models: wrong_0, classes: zebra, photos: {draw: {picture: any, caption: any}, count: 200, seed: 1}}
  variance: &zebra {models: wrong_30, classes: zebra}
  classifiers: {}
  leave_one_out: *zebra
  remove: *zebra
  add_noise: *zebra
  threshold: *zebra
  retrain: *zebra
  all_layers: *zebra
  embedding: {models: wrong_30}
  sort: {models: wrong_30, classes: zebra, photos: {draw: {picture: any, caption: any}, count: 36, seed: 1}}
  maps: {models: wrong_30, classes: zebra, photos: {draw: {picture: any, caption: any}, count: 8, seed: 1}}
  dream: {models: wrong_30, count: 0}
  perturb: {models: wrong_30, classes: zebra, photos: {draw: {picture: leopard, caption: leopard}, count: 20, seed: 1}}
  relative: {models: wrong_30}
  saliency: {count: 1}
  adversarial: {models: wrong_30, classes: zebra, epsilon: 24}
  latent: *zebra

repair:
  models: wrong_0
  concepts: [zebra caption]
  train:
    zebra: {draw: {picture: zebra, caption: zebra}, count: 200, seed: 2}
    tartan: {draw: {picture: tartan, caption: tartan}, count: 200, seed: 2}
    leopard: {draw: {picture: leopard, caption: leopard}, count: 200, seed: 2}
