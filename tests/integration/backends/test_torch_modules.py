"""Modules as people write them, against autograd on their parts."""

import copy
from collections import namedtuple

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import robust_tcav
from frameworks import tiny_model
from robust_tcav import Model, StudyError
from rows import some
from tiny_scores import CONCEPT, NEGATIVES, TARGET, assert_scores, softmax_slopes

IMAGES = torch.rand(3, 3, 8, 8, generator=torch.Generator().manual_seed(1)) - 0.5
INPUTS, LABELS = IMAGES.permute(0, 2, 3, 1).numpy(), np.ones((3, 1), np.int32)
Pair = namedtuple("Pair", "tokens weights")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Net(nn.Module):
    def __init__(self, forward, **parts):
        super().__init__()
        self.work = forward
        for name, part in parts.items():
            self.add_module(name, part)

    def forward(self, x):
        return self.work(self, x)


def convolutional(forward, **parts):
    """Its feature maps are cubes, so that a mistaken axis changes only the values."""
    return Net(forward, conv=nn.Conv2d(3, 8, 3, padding=1), fc=nn.Linear(512, 3), **parts)


def loaded(module, size=8, **keys):
    return Model(module, pixels=(0, 1), size=size, **keys).loaded


def assert_layer(module, layer, activations, rest, order=(0, 2, 3, 1)):
    """`rest` takes the layer's activations to the logits, and `order` puts their images first and channels last."""
    model, activations = loaded(module), activations.detach().requires_grad_()
    [gradients] = torch.autograd.grad((logits := rest(activations))[:, 1].sum(), activations)
    result, pushed = model.run(INPUTS, [layer], LABELS, "logit"), activations + torch.rand_like(activations)
    pairs = [(result.activations[layer], activations.permute(order)), (result.logits, logits)]
    pairs += [(result.gradients[0][layer], gradients.permute(order))]
    pairs += [(model.continue_from(layer, pushed.permute(order).flatten(1).numpy(force=True), INPUTS), rest(pushed))]
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected.detach(), atol=1e-5)
    return model


def test_an_in_place_relu_does_not_overwrite_the_layer_before_it():
    net = convolutional(lambda m, x: m.fc(m.relu(m.conv(x)).view(len(x), -1)), relu=nn.ReLU(inplace=True))
    assert_layer(net, "conv", net.conv(IMAGES), lambda a: net.fc(a.relu().flatten(1)))
    assert_layer(net, "relu", net.conv(IMAGES).relu(), lambda a: net.fc(a.flatten(1)))


def test_a_model_may_overwrite_its_input():
    net = convolutional(lambda m, x: m.fc(m.conv(x.mul_(2)).flatten(1)))
    model = assert_layer(net, "conv", net.conv(2 * IMAGES), lambda a: net.fc(a.flatten(1)))
    images = IMAGES.clone().requires_grad_()
    [expected] = torch.autograd.grad(net(images.clone())[:, 1].sum(), images)
    np.testing.assert_allclose(model.class_gradients(INPUTS, 1, "logit", False)[1], expected.movedim(1, 3), atol=1e-6)


def test_each_call_of_a_shared_module_is_a_layer():
    net = convolutional(lambda m, x: m.fc(m.act(2 * m.act(m.conv(x))).flatten(1)), act=nn.Tanh())
    first = net.conv(IMAGES).tanh()
    assert_layer(net, "act@1", first, lambda a: net.fc((2 * a).tanh().flatten(1)))
    model = assert_layer(net, "act@2", (2 * first).tanh(), lambda a: net.fc(a.flatten(1)))
    with pytest.raises(StudyError, match=r"'act' runs more than once. Choose one call: act@1 or act@2"):
        model.info.choose_layers(["act"], "layers")


def test_a_module_that_returns_its_input_has_only_its_own_branchs_gradient():
    net = convolutional(lambda m, x: m.fc((m.same(y := m.conv(x)) + y.tanh()).flatten(1)), same=nn.Identity())
    own = net.conv(IMAGES)
    assert_layer(net, "same", own, lambda a: net.fc((a + own.tanh()).flatten(1)))


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (lambda y: (None, y), lambda parts: parts[1]),
        (lambda y: [y, y.argmax(1)], lambda parts: parts[0]),
        (lambda y: Pair(y, y.mean()), lambda parts: parts.tokens),
        (lambda y: {"unused": 2 * y, "out": y}, lambda parts: parts["out"]),
    ],
)
def test_a_layer_that_returns_several_things_is_the_tensor_that_goes_on(pack, unpack):
    block = Net(lambda m, y: pack(y.tanh()))
    net = convolutional(lambda m, x: {"map": x, "logits": m.fc(unpack(m.block(m.conv(x))).flatten(1))}, block=block)
    assert_layer(net, "block", net.conv(IMAGES).tanh(), lambda a: net.fc(a.flatten(1)))


def test_channels_that_are_already_last_stay_there():
    there, back = Net(lambda m, y: y.permute(0, 2, 3, 1).contiguous()), Net(lambda m, y: y.transpose(1, 3) + 1)
    net = convolutional(lambda m, x: m.fc(m.back(m.there(m.conv(x))).flatten(1)), there=there, back=back)
    last = there(net.conv(IMAGES))
    assert_layer(net, "there", last, lambda a: net.fc(back(a).flatten(1)), order=(0, 1, 2, 3))
    assert_layer(net, "back", back(last), lambda a: net.fc(a.flatten(1)))


@pytest.mark.parametrize("batch_first", [True, False])
def test_tokens(batch_first):
    order = (0, 1, 2) if batch_first else (1, 0, 2)
    one, two = (nn.TransformerEncoderLayer(8, 2, 16, batch_first=batch_first).eval() for _ in range(2))

    def embed(m, x):
        return m.conv(x).flatten(2).transpose(1, 2).permute(order)

    def rest(m, tokens):
        return m.fc(m.two(tokens).permute(order).flatten(1))

    net = convolutional(lambda m, x: rest(m, m.one(embed(m, x))), one=one, two=two)
    info = assert_layer(net, "one", one(embed(net, IMAGES)), lambda a: rest(net, a), order).info
    assert (info.shape_of("one"), info.choose_layers(None, "layers")) == ((64, 8), ["one", "two"])


def test_a_backbone_that_is_frozen_by_no_grad():
    def forward(m, x):
        with torch.no_grad():
            features = m.conv(x).tanh()
        return m.fc(features.flatten(1))

    net = convolutional(forward).requires_grad_(False)
    assert_layer(net, "conv", net.conv(IMAGES), lambda a: net.fc(a.tanh().flatten(1)))


def test_a_no_grad_block_that_starts_with_a_function():
    def forward(m, x):
        y = m.conv(x)
        with torch.no_grad():
            branch = m.act(y.sin())
        return m.fc((y + branch).flatten(1))

    net = convolutional(forward, act=nn.Tanh())
    assert_layer(net, "conv", net.conv(IMAGES), lambda a: net.fc((a + a.sin().tanh()).flatten(1)))


@pytest.mark.parametrize("depth", [2, 3])
def test_a_recurrent_layers_state_is_not_mixed_between_images(depth):
    parts = {"gru": nn.GRU(8, 6, depth, batch_first=True), "fc": nn.Linear(6, 3)}
    net = Net(lambda m, x: m.fc(m.gru(x.mean(1))[1][-1]), **parts)
    assert_layer(net, "gru", net.gru(IMAGES.mean(1))[1], lambda state: net.fc(state[-1]), order=(1, 0, 2))


def test_a_grey_model_that_would_take_each_colour_for_an_image():
    net = Net(lambda m, x: m.fc(m.hidden(x.view(-1, 64)).relu()), hidden=nn.Linear(64, 5), fc=nn.Linear(5, 3))
    assert loaded(net).info.input_shape == [8, 8, 1]
    with pytest.raises(StudyError, match=r"not one row each.*Check size"):
        loaded(net, size=16)


def test_a_model_built_in_inference_mode_is_refused_untouched():
    with torch.inference_mode():
        net = convolutional(lambda m, x: m.fc(m.conv(x).flatten(1)))
    with pytest.raises(StudyError, match="Build it outside"):
        loaded(net)
    assert [each.requires_grad for each in net.parameters()] == [True] * 4


@pytest.mark.parametrize("reentrant", [True, False])
def test_gradient_checkpointing_is_named(reentrant):
    def forward(m, x):
        return m.fc(checkpoint(m.body, m.conv(x), use_reentrant=reentrant).flatten(1))

    net = convolutional(forward, body=nn.Sequential(nn.Tanh(), nn.Tanh()))
    with pytest.raises(StudyError, match="uses gradient checkpointing"):
        loaded(net).run(INPUTS, ["conv" if reentrant else "body.0"], LABELS, "logit")


def test_the_start_is_run_on_one_image_unless_the_model_notes_the_batchs_size():
    plain = convolutional(lambda m, x: m.fc(m.conv(x).flatten(1)))
    noting = convolutional(lambda m, x: m.fc(m.conv(x).view(len(x), -1)))  # which also needs the usual layout
    for net, expected in ((plain, 1), (noting, 3)):
        model, sizes = assert_layer(net, "conv", net.conv(IMAGES), lambda a, fc=net.fc: fc(a.flatten(1))), []
        net.conv.register_forward_pre_hook(lambda _, inputs, sizes=sizes: sizes.append(len(inputs[0])))
        model.continue_from("conv", np.zeros((3, 512), np.float32), INPUTS)
        assert sizes == [expected]


@pytest.mark.parametrize("ending", [lambda z: z, lambda z: z.softmax(1)])
def test_a_lone_image_in_a_model_that_squeezes(ending):
    net = convolutional(lambda m, x: ending(m.fc(m.flat(m.conv(x)))), flat=Net(lambda m, y: y.flatten(1).squeeze()))
    whole, lone = (loaded(net).run(INPUTS[:n], ["flat"], LABELS[:n], "log_odds") for n in (3, 1))
    np.testing.assert_allclose(lone.logits, net.fc(net.conv(IMAGES).flatten(1))[:1].detach(), atol=1e-6)
    np.testing.assert_allclose(lone.gradients[0]["flat"], whole.gradients[0]["flat"][:1], atol=1e-6)


def test_a_grey_model_with_a_map_for_each_class():
    net = nn.Sequential(nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Conv2d(4, 2, 1), nn.AdaptiveAvgPool2d(1))
    info = loaded(net, size=(8, 12)).info
    assert (info.input_shape, info.class_count, info.choose_layers(None, "layers")) == ([8, 12, 1], 2, ["1"])


@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16, torch.float64])
def test_any_precision_runs_in_float32(precision):
    net = convolutional(lambda m, x: m.fc(m.conv(x).tanh().flatten(1))).to(precision)
    wide = copy.deepcopy(net).float()
    assert_layer(net, "conv", wide.conv(IMAGES), lambda a: wide.fc(a.tanh().flatten(1)))


def test_a_model_that_insists_on_half_precision_gets_it():
    net = convolutional(lambda m, x: m.fc(m.conv(x.half()).flatten(1))).half()
    result = loaded(net).run(INPUTS, ["conv"], LABELS, "logit")
    np.testing.assert_allclose(result.logits, net(IMAGES).detach().float(), atol=2e-3)


def state_of(net):
    modules = [(each.training, *map(list, (each._forward_hooks, each._forward_pre_hooks))) for each in net.modules()]  # noqa: SLF001
    tensors = [*net.parameters(), *net.buffers()]
    values = [(t.data_ptr(), t.dtype, t.requires_grad, t.tolist(), t.grad is None or t.grad.tolist()) for t in tensors]
    settings = torch.backends.cudnn.conv.fp32_precision, torch.backends.cudnn.deterministic, torch.get_num_threads()
    return modules, values, settings, torch.is_grad_enabled(), torch.get_rng_state().tolist()


@pytest.mark.parametrize("context", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_model_in_training_is_scored_in_eval_mode_and_left_as_it_was(context):
    parts = [nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.Dropout(), nn.Flatten(), nn.Linear(144, 3)]
    net = nn.Sequential(*parts).bfloat16()
    net[0].requires_grad_(False).eval().register_forward_hook(lambda *_: None)
    net(IMAGES.bfloat16()).sum().backward()
    question = {0: TARGET}, {"red": CONCEPT}, [NEGATIVES]
    expected = robust_tcav.score(copy.deepcopy(net).float().eval(), *question, pixels=(0, 1))
    with context():
        before = state_of(net)
        results = robust_tcav.score(net, *question, pixels=(0, 1))
        with pytest.raises(StudyError, match="does not run on a batch of 9 × 9 images"):
            loaded(net, size=9)
        assert state_of(net) == before
    assert all(results.tables[name].equals(expected.tables[name]) for name in ("scores", "reliance"))


@pytest.mark.parametrize(("keys", "precision"), [({}, "ieee"), ({"tf32": True}, "tf32")])
def test_tf32_is_off_unless_it_is_asked_for(keys, precision):
    model, seen = loaded(net := tiny_model("torch"), **keys), set()
    holders = torch.backends.cudnn.conv, torch.backends.cuda.matmul
    net.register_forward_pre_hook(lambda *_: seen.update(each.fp32_precision for each in holders))
    model.run(INPUTS, ["first"], LABELS, "logit")
    assert seen == {precision}


@pytest.mark.parametrize("wrap", [nn.DataParallel, lambda net: torch.compile(net, backend="eager")])
def test_a_wrapper_keeps_the_layers_names(wrap):
    assert_scores(wrap(tiny_model("torch")), 0, softmax_slopes())


def test_photos_may_be_tensors_with_channels_first():
    assert_scores(tiny_model("torch"), 0, softmax_slopes(), photos=lambda each: torch.tensor(each).movedim(3, 1))
    model, photo = Model(tiny_model("torch"), pixels=(-1, 1), size=8), torch.tensor(TARGET[0]).movedim(2, 0)
    results = robust_tcav.score(model, {0: photo}, {"red": CONCEPT}, [NEGATIVES], layers="first")
    assert results.tables["classes"]["photos"].item() == 1


@pytest.mark.parametrize(
    ("forward", "keys", "cure"),
    [
        (lambda m, x: m.fc(functional.dropout(m.conv(x)).flatten(1)), {}, "training=self.training"),
        (lambda m, x: m.fc(m.conv(x - x.mean(0)).flatten(1)), {}, "depends on the rest of the batch"),
        (lambda m, x: m.fc(m.conv(x).detach().flatten(1)), {}, r"take any detach\(\)"),
        (lambda m, x: m.fc(m.conv(x).flatten(1)).argmax(1), {}, "Return the logits"),
        (lambda m, x: x.register_hook(print) and m.fc(m.conv(x).flatten(1)), {}, "cannot register a hook"),
        (lambda m, x: m.conv(x).relu(), {}, "not one score per class"),
        (lambda m, x: m.conv(x).relu().mean((2, 3)), {}, "no classifier head"),
        (lambda m, x: m.fc(m.conv(x).flatten(1)), {"size": None}, "Give size"),
        (lambda m, x: x, {"pixels": None, "preprocess": "resnet50"}, "numbers of your Normalize"),
        (lambda m, x: x, {"pixels": None, "preprocess": nn.Identity()}, "cannot be a PyTorch transform"),
        (lambda m, x: x, {"pixels": None, "preprocess": {"mean": 128, "std": 64}}, "Divide them by 255"),
        (lambda m, x: x, {"framework": "keras"}, "this is a torch model"),
    ],
)
def test_a_model_that_would_be_misread_is_refused(forward, keys, cure):
    with pytest.raises(StudyError, match=cure):
        Model(convolutional(forward), **{"pixels": (0, 1), "size": 8} | keys)


def test_the_default_layers_of_a_plain_chain_come_after_their_activations():
    def stage(inputs):
        return [nn.Conv2d(inputs, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout()]

    net = nn.Sequential(*stage(3), *stage(4), *stage(4), nn.Flatten(), nn.Linear(256, 3))
    layers = some(loaded(net).info.choose_layers(None, "layers"))
    assert layers == ["2", "6", "10"]


def test_a_train_that_would_start_a_training_run_is_never_called():
    runs = []

    class Trainable(Net):
        def train(self, trainer=None, **settings):
            runs.append(trainer)

    net = Trainable(lambda net, x: net.body(x), body=nn.Sequential(nn.Flatten(), nn.Linear(192, 3)))
    loaded(net)
    assert runs == []
    net.body.insert(1, nn.Dropout())
    logits = loaded(net).logits(INPUTS)
    assert (runs, net.training, net.body[1].training) == ([], True, True)
    np.testing.assert_allclose(logits, net.body.eval()(IMAGES).detach(), atol=1e-5)


@pytest.mark.parametrize("tf32", [False, True])
def test_a_forward_pass_may_set_cudnns_flags(tf32):
    def forward(net, x):
        with torch.backends.cudnn.flags(enabled=False):
            return net.fc(net.conv(x).flatten(1))

    net = convolutional(forward)
    np.testing.assert_allclose(loaded(net, tf32=tf32).logits(INPUTS), net(IMAGES).detach(), atol=1e-5)


def test_a_recurrent_layer_gets_its_gradients_without_cudnn_and_never_runs_in_tf32():
    seen = set()

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ == "lstm" and args[0].requires_grad:
                seen.add(("cuDNN", torch.backends.cudnn.enabled))
            return function(*args, **(kwargs or {}))

    def forward(net, x):
        seen.add(("precision", torch.backends.cudnn.rnn.fp32_precision))
        return net.fc(net.lstm(net.conv(x).flatten(2))[0].flatten(1))

    model = loaded(convolutional(forward, lstm=nn.LSTM(64, 64, batch_first=True)))
    with Watching():
        model.run(INPUTS, ["conv"], LABELS, "logit")
    assert seen == {("cuDNN", False), ("precision", "ieee")}
