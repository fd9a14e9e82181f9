"""The line of a project's `.env` that leads Dagster's own commands, such as `dagster dev`, to its instance.

They read `.env` in the working folder, and want an absolute DAGSTER_HOME. The line names no folder but the working
one, so it holds in a project that was moved, and a copy never opens its original's instance.
"""

import shutil
import sys
from pathlib import Path

from synth_models.errors import SynthError
from synth_models.files import atomic

VARIABLE = "DAGSTER_HOME"
MARK = b"  # synth keeps this line, for `dagster dev`"
# Only shells keep PWD true, so Linux's own name for the working folder is safer.
WORKING_FOLDER = "/proc/self/cwd" if sys.platform == "linux" else "${PWD}"


def write_dagster_home(root: Path, home: Path) -> None:
    """Add or renew our line, unless the user has set the variable. All other lines stay as they are."""
    path = root / ".env"
    if path.is_symlink() or path.is_dir():  # shared with other projects, or a virtual environment
        return
    before = path.read_bytes() if path.exists() else b""
    ours = f"{VARIABLE}={WORKING_FOLDER}/{home.relative_to(root).as_posix()}".encode() + MARK + b"\n"
    lines = [line for line in before.splitlines(keepends=True) if MARK not in line]
    if any(line.strip().removeprefix(b"export ").partition(b"=")[0].strip() == VARIABLE.encode() for line in lines):
        after = b"".join(lines)
    elif ours in before:
        after = before
    else:
        after = b"".join(line if line.endswith(b"\n") else line + b"\n" for line in lines) + ours
    if after == before:
        return
    with atomic(path) as scratch:
        scratch.touch()
        if path.exists():
            shutil.copymode(path, scratch)  # it may hold passwords
        scratch.write_bytes(after)


def check_dagster_home(root: Path, home: Path) -> None:
    """Refuse a line of the user's that would lead Dagster to another instance than the project's."""
    from dotenv import dotenv_values

    value = dotenv_values(root / ".env", interpolate=False).get(VARIABLE)
    if value is None:
        return
    named = value.replace(WORKING_FOLDER, str(root)).replace("${PWD}", str(root))
    if Path(named).expanduser().resolve() != home.resolve():
        raise SynthError(f"{root / '.env'} sets {VARIABLE} to {value}, which is not {home}: delete that line")
