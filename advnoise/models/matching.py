"""The same aim for several models, whose classes may differ."""

from advnoise.errors import InputError
from advnoise.labels import Aim, Classes
from advnoise.models.classifier import Classifier


def aims_by_model(classifier: Classifier, aim: Aim) -> dict[Classifier, Aim]:
    """The aim for each member, in its own classes. `aim` is in the first member's."""
    aims = {member: matched(aim, classifier, member) for member in classifier.members}
    return {member.knowing(own): own for member, own in aims.items()}


def matched(aim: Aim, source: Classifier, other: Classifier) -> Aim:
    """Translate an aim from `source`'s classes to `other`'s, by name if their lists differ."""
    if other.labels.names == source.labels.names and type(other.labels) is type(source.labels):
        return aim

    def find(classes: Classes | None) -> Classes | None:
        if classes is None:
            return None
        spelling = source.labels.spelling(classes)
        if spelling.isdecimal() and spelling not in other.labels.names:
            spelling = classes.name  # a number would mean another class there
        if spelling.isdecimal() and spelling not in other.labels.names:
            raise InputError(f'{other.name} has no class called "{spelling}".')
        try:
            return other.labels.resolve(spelling)
        except InputError as error:
            raise InputError(f"The models' classes differ. For {other.name}: {error}") from None

    return Aim(find(aim.target), find(aim.true_label))
