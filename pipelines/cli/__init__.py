"""The `synth` command. Commands import what they need when they run, so that `--help` is instant."""

import signal
import sys
from collections.abc import Callable

import typer

from pipelines.cli import champion, operate, prices, scenarios
from synth_models.errors import SynthError

app = typer.Typer(
    help="Synthetic market scenarios, tested out of time and traced to their data, settings and seed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: list[Callable[..., None]] = [
    prices.init,
    prices.data,
    operate.run,
    operate.status,
    champion.champion,
    scenarios.sample,
    scenarios.risk,
    scenarios.evaluate,
    scenarios.lineage,
    operate.ui,
    operate.worker,
    operate.forget,
]
for command in COMMANDS:
    app.command()(command)


def _exit(signum: int, _: object) -> None:
    """Unwind as Ctrl-C does, so that no partial file is left."""
    sys.exit(128 + signum)


def main() -> None:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_DFL:  # under nohup, it is not
            signal.signal(ending, _exit)
    try:
        app()
    except (SynthError, OSError) as error:
        from pipelines.project.errors import describe

        sys.exit(f"error: {describe(error)}")
