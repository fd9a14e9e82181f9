"""How a symbol is spelled: inside the program, and in a file that a spreadsheet may open."""

import re
import unicodedata

# Where a spreadsheet would see a formula begin: at the start, or after a semicolon, at which many locales split a line.
_FORMULA = re.compile(r"""(^|;[ "]*)'*(?=[-=+@])""")


def symbol(text: str) -> str:
    """A symbol's one spelling, so that a digest does not depend on how a file typed it.

    >>> symbol(" brk.b "), symbol(spreadsheet_text("=1+1"))
    ('BRK.B', '=1+1')
    """
    words = unicodedata.normalize("NFKC", text).split()
    printable = "".join(filter(str.isprintable, " ".join(words)))
    return _FORMULA.sub(r"\1", printable.strip().upper())


def spreadsheet_text(name: str) -> str:
    """A symbol with the apostrophe that stops a spreadsheet from running it as a formula. `symbol` takes it off."""
    return _FORMULA.sub(r"\1'", name)
