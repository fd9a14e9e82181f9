"""How a failure reads, and whether it is worth trying again."""

from pipelines.project.tasks import Task
from synth_models.errors import SynthError, Unavailable


class LostOutput(Unavailable):
    """What an earlier task made is gone, so that task is due again."""

    def __init__(self, task: Task, message: str) -> None:
        super().__init__(message)
        self.task = task


def describe(error: BaseException) -> str:
    """The cause, without a traceback.

    >>> describe(OSError(28, "No space left on device", "store/x"))
    'No space left on device: store/x'
    """
    if isinstance(error, SynthError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if cause := error.__cause__ or error.__context__:  # libraries wrap the error that matters
        return describe(cause)
    return f"{type(error).__name__}: {error}".splitlines()[0]


def is_final(error: BaseException) -> bool:
    """Whether the same inputs are sure to fail again."""
    return isinstance(error, SynthError) and not isinstance(error, Unavailable)
