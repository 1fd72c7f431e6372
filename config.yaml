# The caption study: a check of TCAV against a known truth. It downloads nothing.
#
# Four small networks learn three textures, each with a class's name written underneath. One never sees a caption;
# the others see 0%, 30% and 100% wrong ones. Does each rely on the picture, or on the caption?
name: captions
seed: 0

models:
  # Each network is asked about class pictures like those that it was trained on.
  no_captions:
    train: {captions: false}
    layers: &layers [conv2, conv3, conv4]
    classes:
      zebra: {draw: {picture: zebra, caption: none}, count: 100, concepts: [zebra picture, zebra caption]}
      tartan: {draw: {picture: tartan, caption: none}, count: 100, concepts: [tartan picture, tartan caption]}
      leopard: {draw: {picture: leopard, caption: none}, count: 100, concepts: [leopard picture, leopard caption]}
  wrong_0:
    train: {wrong_captions: 0}
    layers: *layers
  wrong_30:
    train: {wrong_captions: 0.3}
    layers: *layers
  wrong_100:
    train: {wrong_captions: 1}
    layers: *layers
    classes:
      zebra: {draw: {picture: zebra, caption: wrong}, count: 100, concepts: [zebra picture, zebra caption]}
      tartan: {draw: {picture: tartan, caption: wrong}, count: 100, concepts: [tartan picture, tartan caption]}
      leopard: {draw: {picture: leopard, caption: wrong}, count: 100, concepts: [leopard picture, leopard caption]}

classes:
  zebra: {draw: {picture: zebra, caption: zebra}, count: 100, concepts: [zebra picture, zebra caption]}
  tartan: {draw: {picture: tartan, caption: tartan}, count: 100, concepts: [tartan picture, tartan caption]}
  leopard: {draw: {picture: leopard, caption: leopard}, count: 100, concepts: [leopard picture, leopard caption]}

# A concept and its negatives differ in that concept alone: whatever is not named varies at random.
concepts:
  zebra picture: {draw: {picture: zebra}, count: 50, category: picture}
  zebra caption: {draw: {caption: zebra}, count: 50, category: caption}
  tartan picture: {draw: {picture: tartan}, count: 50, category: picture}
  tartan caption: {draw: {caption: tartan}, count: 50, category: caption}
  leopard picture: {draw: {picture: leopard}, count: 50, category: picture}
  leopard caption: {draw: {caption: leopard}, count: 50, category: caption}

negatives:
  pool: {draw: {picture: any, caption: any}, count: 500}

# A taste of the experiments, narrowed to stay quick. studies/gallery.yaml has them all.
experiments:
  # How far can the scores be trusted? These take the network that may use both cues.
  variance: {models: wrong_30}
  leave_one_out: &zebra {models: wrong_30, classes: zebra}
  remove: *zebra
  # What are the concepts, and what do they do? These compare the network of pictures with that of captions.
  embedding: {models: &pair [no_captions, wrong_0], techniques: pca}
  sort: {models: *pair, classes: zebra, photos: {draw: {picture: any, caption: any}, count: 36, seed: 1}}
  maps: {models: *pair, classes: zebra, photos: {draw: {picture: any, caption: any}, count: 6, seed: 1}}
  dream: {models: *pair, classes: [zebra, leopard], count: 0}
  perturb: {models: *pair, classes: zebra, photos: {draw: {picture: leopard, caption: leopard}, count: 20, seed: 1}}
  relative: {models: *pair}
  saliency: {count: 1}
