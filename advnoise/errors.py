"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something that the caller gave cannot be used. The text says what, and what to do."""
