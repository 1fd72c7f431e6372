"""Run in ../shared/peer: print what its functions give for erasing each concept from 50 zebras, at layer3."""

import torch
from layer_tests import erase_excess, fit
from resnet import ResNet, load, photos

ZEBRA = 340
torch.set_grad_enabled(False)
model = ResNet("resnet18")


def logits_of(files, change):
    hook = model.layer3.register_forward_hook(lambda module, inputs, output: change(output))
    logits = model(load(files)).double()
    hook.remove()
    return logits


def places_of(folder, count):
    outputs = []
    for start in range(0, count, 25):
        logits_of(photos(folder)[start : start + 25], outputs.append)
    return torch.cat(outputs).flatten(2).mT


def log_odds(logits):
    return logits[:, ZEBRA] - logits.index_fill(1, torch.tensor(ZEBRA), -torch.inf).logsumexp(1)


zebras, negatives, files = places_of("zebra", 50), places_of("random", 500), photos("zebra")[:50]
before = logits_of(files, lambda output: output)
print("concept,reliance,right_after")
for name in ("striped", "banded", "street", "dotted"):
    concept = places_of(name, 50)
    detector = fit(concept, negatives)
    erased = zebras + erase_excess(*map(detector.read, (zebras, concept, negatives)))[..., None] * detector.pattern
    after = logits_of(files, lambda output, erased=erased: erased.clamp(min=0).mT.reshape(output.shape))
    print(name, float((log_odds(before) - log_odds(after)).mean()), int((after.argmax(1) == ZEBRA).sum()), sep=",")
