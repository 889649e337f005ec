"""The models that a visitor may choose from."""

from advnoise.errors import InputError
from advnoise.models.catalogue import DEFAULT_MODEL, MENU, full_name, known_labels
from advnoise.models.classifier import Classifier
from advnoise.models.labels import Labels
from advnoise.models.loading import Model, load_model


class Menu:
    def __init__(self, added: Model = None) -> None:
        self.titles = dict(MENU)
        self.first = DEFAULT_MODEL
        self._own: Classifier | None = None
        if isinstance(added, str) and full_name(added) in MENU:
            self.first = full_name(added)
        elif added is not None:
            classifier = load_model(added)  # now, so that whoever starts the app sees any error
            self.first = classifier.name + (" (yours)" if classifier.name in MENU else "")
            self.titles = {self.first: self.first} | self.titles
            self._own = classifier if isinstance(added, Classifier) else None

    def model(self, key: object) -> str | Classifier:
        """What to give the engine. timm would open any folder or repository that is named."""
        if not isinstance(key, str) or key not in self.titles:
            raise InputError(f"Choose a model from the menu: {', '.join(self.titles.values())}.")
        return self._own if self._own and key == self.first else key

    def labels(self, key: object) -> Labels:
        model = self.model(key)
        return (isinstance(model, str) and known_labels(model)) or load_model(model).labels
