from projects import REPOSITORY
from robust_tcav.pipeline.plan import Plan

# As the first release gave them. They are part of the store's keys, so with others its stores would go unused.
RELEASED = {
    "no_captions": "9c1535d5e6e0a00e23956d17bfe6077adbd3aab6917ed59392d1fced617cf63f",
    "wrong_30": "8f2d4ee75331b609211c845317fa00bfd921e49c0b5e76626627333d17816b83",
    "uses_ruler": "6bf66717c146ebf4afec7af5c00d8d8261882fd601bc08a146b97e5673496ef6",
}


def test_a_demos_network_keeps_its_place_in_the_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = Plan(REPOSITORY / "config.yaml", {}).models | Plan(REPOSITORY / "studies/audit.yaml", {}).models
    assert {name: models[name].request.identity for name in RELEASED} == RELEASED
