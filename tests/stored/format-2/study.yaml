name: sample
models:
  tiny: {source: tiny.keras, store_bits: 16, pixels: [-1, 1], layers: [first, second], labels: [warm, green, cold], gradient: logit}
classes: {warm: photos/warm}
concepts: {red: photos/red}
negatives: {folders: [photos/random]}
cavs: {methods: [mean, median], seeds: 1, test_fraction: 0}
