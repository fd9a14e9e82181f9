"""How a failure reads, and whether it is worth trying again."""

from synth_models.errors import SynthError, Unavailable


def describe(error: BaseException) -> str:
    """The cause, without a traceback.

    >>> describe(OSError(28, "No space left on device", "store/x"))
    'No space left on device: store/x'
    """
    if isinstance(error, SynthError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror + (f": {error.filename}" if error.filename else "")
    if cause := error.__cause__ or error.__context__:  # libraries wrap the error that matters
        return describe(cause)
    return f"{type(error).__name__}: {error}".splitlines()[0]


def is_final(error: BaseException) -> bool:
    """Whether the same inputs are sure to fail again."""
    return isinstance(error, SynthError) and not isinstance(error, Unavailable)
