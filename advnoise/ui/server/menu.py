"""The models that a visitor may choose from."""

__lazy_modules__ = ["advnoise.models.classifier", "advnoise.models.loading"]

from concurrent.futures import Future

from advnoise.errors import InputError
from advnoise.labels import Labels
from advnoise.models.catalogue import DEFAULT_MODEL, TITLES, full_name, is_script, known_labels
from advnoise.models.classifier import Classifier
from advnoise.models.loading import Model
from advnoise.ui.server import engine

type MenuModel = str | Classifier


class Menu:
    def __init__(self, added: Model = None) -> None:
        """Load an `added` script or object now. A model given by name is left to `load`."""
        self.titles, self.first = dict(TITLES), DEFAULT_MODEL
        self._own: Classifier | None = None
        self._own_is_black_box = False
        self._first_labels = Future[Labels]()
        if isinstance(added, str) and not is_script(added):
            self.first = full_name(added)
        elif added is not None:
            self._own = own = engine.work().models.served(added)
            self._own_is_black_box = engine.work().models.has_black_box(own)
            self.first = own.name + (" (yours)" if own.name in TITLES else "")
        if self.first not in TITLES:
            self.titles = {self.first: self.first} | self.titles

    def load(self) -> None:
        """Import torch and load the added model, so that whoever starts the app sees any error."""
        try:
            models = engine.work().models
            if self.first not in TITLES:
                self._first_labels.set_result(models.load_model(self.model(self.first)).labels)
        except BaseException:
            self._first_labels.set_exception(InputError(f"{self.first} could not be loaded."))
            raise

    def model(self, key: object) -> MenuModel:
        """The model for a menu key. Others are refused: timm would open any path or repository."""
        if not isinstance(key, str) or key not in self.titles:
            raise InputError(f"Choose a model from the menu: {', '.join(self.titles.values())}.")
        return self._own if self._own and key == self.first else key

    def has_labels(self, key: object) -> bool:
        return bool(known_labels(self.model(key))) or self._first_labels.done()

    def labels(self, key: object) -> Labels:
        """The model's labels. Blocks until `load` ends if only the loaded model knows them."""
        return known_labels(self.model(key)) or self._first_labels.result()

    def is_black_box(self, model: MenuModel) -> bool:
        return self._own_is_black_box and model in (self.first, self._own)
