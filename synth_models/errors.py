"""The errors that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class SynthError(ValueError):
    """Something the user can put right. The message names the cause; interfaces show it without a traceback."""


class Unavailable(SynthError):
    """A service or an input is not there now, and may be later."""


def unknown(kind: str, name: str, known: Iterable[str]) -> SynthError:
    """The error for a name that is not among the known ones, with the likeliest typo.

    >>> print(unknown("model", "garc", ["gaussian", "garch"]))
    unknown model 'garc' (did you mean 'garch'?); choose from gaussian, garch
    """
    known = list(known)
    matches = get_close_matches(name, known, n=1)
    hint = f" (did you mean {matches[0]!r}?)" if matches else ""
    return SynthError(f"unknown {kind} {name!r}{hint}; choose from {', '.join(known)}")
