"""The errors that users are meant to see."""


class InputError(ValueError):
    """Something that the caller gave cannot be used. The text says what, and what to do."""


class UnknownClass(InputError):
    """Words that name none of the model's classes."""


class ModelFailure(InputError):
    """The user's own code failed. The text may quote secrets, so the app only logs it."""


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]
