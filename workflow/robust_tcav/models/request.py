"""What a study asks of a model, and its answer in the model's own terms."""

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, PrivateAttr

from robust_tcav.files import is_whole, read_json, write_json
from robust_tcav.messages import StudyError, progress
from robust_tcav.models.card import ModelCard
from robust_tcav.study.network import NetworkSpec

if TYPE_CHECKING:
    from robust_tcav.network.probe import Network


class ResolvedModel(BaseModel):
    card: ModelCard
    layers: list[str]
    labels: dict[str, int]  # by class
    class_names: list[str] | None


class ModelRequest(BaseModel):
    name: str
    spec: NetworkSpec
    identity: str  # a digest of the spec, with each file standing for its content
    card_file: Path
    layers: list[str] | None = None
    labels: dict[str, int | str] = {}  # by class
    class_names: list[str] | None = None
    _network: "Network | None" = PrivateAttr(None)

    def network(self) -> "Network":
        """Load TensorFlow and the model, once, and renew its card."""
        if self._network is None:
            progress.info("loading %s", self.name)
            from robust_tcav.network.probe import Network

            try:
                self._network = Network(self.spec, self.identity)
            except StudyError as error:
                raise StudyError(f"models.{self.name}: {error}") from error
            write_json(self.card_file, self._network.card)
        return self._network

    @property
    def has_card(self) -> bool:
        return is_whole(self.card_file)

    def card(self) -> ModelCard:
        if not self.has_card:
            self.network()
        return ModelCard.model_validate(read_json(self.card_file))

    def resolve(self) -> ResolvedModel:
        card = self.card()
        return ResolvedModel(
            card=card,
            layers=card.choose_layers(self.layers, f"models.{self.name}.layers"),
            labels={name: self.label_of(name, card) for name in self.labels},
            class_names=self._names(card),
        )

    def label_of(self, name: str, card: ModelCard) -> int:
        return card.find_label(self.labels[name], self._names(card), f"classes.{name}, for model {self.name}")

    def _names(self, card: ModelCard) -> list[str] | None:
        return card.names_of_classes(self.class_names, f"models.{self.name}.labels")
