"""The models that a visitor may choose from."""

from advnoise.errors import InputError
from advnoise.methods import DEFAULT_METHOD, square
from advnoise.models.black_box import BlackBox
from advnoise.models.catalogue import DEFAULT_MODEL, TITLES, full_name, is_script, known_labels
from advnoise.models.classifier import Classifier
from advnoise.models.labels import Labels
from advnoise.models.loading import Model, load_model


class Menu:
    def __init__(self, added: Model = None) -> None:
        """`added` is loaded now, so that whoever starts the app sees any error."""
        self.titles, self.first = dict(TITLES), DEFAULT_MODEL
        self._own: Classifier | None = None
        self._labels: dict[str, Labels] = {}
        if isinstance(added, str) and not is_script(added):
            self.first = full_name(added)
            if self.first not in TITLES:
                self._labels[self.first] = load_model(self.first).labels
        elif added is not None:
            self._own = load_model(added)
            self.first = self._own.name + (" (yours)" if self._own.name in TITLES else "")
        if self.first not in TITLES:
            self.titles = {self.first: self.first} | self.titles

    def model(self, key: object) -> str | Classifier:
        """What to give the engine. timm would open any folder or repository that is named."""
        if not isinstance(key, str) or key not in self.titles:
            raise InputError(f"Choose a model from the menu: {', '.join(self.titles.values())}.")
        return self._own if self._own and key == self.first else key

    def labels(self, key: object) -> Labels:
        """Without loading anything: the page needs them at once."""
        model = self.model(key)
        return known_labels(model) or self._labels[str(key)]

    def default_method(self, key: object) -> str:
        model = self.model(key)
        return square.METHOD.name if isinstance(model, BlackBox) else DEFAULT_METHOD
