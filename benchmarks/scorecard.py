"""Measure the scorecard itself: how often its gates are right on simulated laws, and how fast it runs.

python benchmarks/scorecard.py gates [--repeats 30] [--law NAME]
python benchmarks/scorecard.py speed [--assets 64] [--model garch]
"""

import argparse
import resource
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

import synth_models as sm
from synth_models.data.sequences import windows
from synth_models.evaluation import scorecard
from synth_models.evaluation.fidelity.classifier import blocked_auc
from synth_models.evaluation.fidelity.scores import Reference

BURN_IN = 300
"""Days after which a law has all but forgotten its start."""
WINDOW = 24
FAULTS_EVERY = 3
"""Faults, the classifier and utility are tried on one history in this many, since they take most of the time."""
FORECAST_EVERY = 5
"""Likewise the true conditional forecast."""
DEMO_TRAIN_DAYS = 4627
DEMO_DAYS = 5784
DEMO_PATHS = 4096


@dataclass(frozen=True)
class Law:
    """A process whose every conditional law is known. A subclass writes `step`, whose state [paths, 2, assets] starts
    at zero."""

    assets: int = 4
    freedom: float = 7

    def step(self, state, rng):
        """A day's returns [paths, assets] of variance near 1, and the state that follows."""
        raise NotImplementedError

    def shocks(self, paths, rng, stress=0):
        """Student-t with one factor, on which the assets load differently, and more so under stress."""
        loading = np.linspace(0.5, 0.8, self.assets) + 0.15 * stress
        normal = loading * rng.standard_normal((paths, 1))
        normal += np.sqrt(1 - loading**2) * rng.standard_normal((paths, self.assets))
        return normal * np.sqrt((self.freedom - 2) / rng.chisquare(self.freedom, (paths, 1)))

    def run(self, state, days, rng):
        """Paths [paths, days, assets] from a state, and the state before each day."""
        moves = []
        states = []
        for _ in range(days):
            states.append(state)
            move, state = self.step(state, rng)
            moves.append(move)
        return np.stack(moves, axis=1) * np.linspace(0.01, 0.02, self.assets), states

    def stationary(self, paths, rng):
        """States drawn from the long-run law."""
        state = np.zeros((paths, 2, self.assets))
        for _ in range(BURN_IN):
            _, state = self.step(state, rng)
        return state


@dataclass(frozen=True)
class Garch(Law):
    """GJR-GARCH(1,1) with an AR(1) mean. The state is the variance less 1, and the last return."""

    alpha: float = 0.04
    gamma: float = 0.08
    beta: float = 0.89
    ar: float = 0

    def step(self, state, rng):
        shock = np.sqrt(1 + state[:, 0]) * self.shocks(len(state), rng)
        news = (self.alpha + self.gamma * (shock < 0)) * shock**2 - self.alpha - self.gamma / 2
        move = self.ar * state[:, 1] + shock
        return move, np.stack([news + self.beta * state[:, 0], move], axis=1)


class StochasticVolatility(Law):
    """Log volatility is a slow part that the assets share, plus a fast part of their own."""

    def step(self, state, rng):
        slow = 0.985 * state[:, 0] + 0.06 * rng.standard_normal((len(state), 1))
        fast = 0.85 * state[:, 1] + 0.13 * rng.standard_normal((len(state), self.assets))
        return np.exp(slow + fast - 0.18) * self.shocks(len(state), rng), np.stack([slow, fast], axis=1)


class Regimes(Law):
    """Calm spells of 100 days on average, and crises of 25 that are more volatile and more correlated."""

    def step(self, state, rng):
        crisis = rng.random((len(state), 1)) < np.where(state[:, 0, :1], 0.96, 0.01)
        move = np.where(crisis, 1.75, 0.7) * self.shocks(len(state), rng, crisis)
        return move, np.broadcast_to(crisis[..., None], state.shape)


class Case(NamedTuple):
    law: Law
    train_days: int
    holdout_days: int


LAWS = {
    "GJR-GARCH": Case(Garch(), 3000, 750),
    "persistent GARCH": Case(Garch(6, freedom=5, alpha=0.08, gamma=0, beta=0.905), 3000, 750),
    "nearly integrated": Case(Garch(freedom=6, alpha=0.03, gamma=0.12, beta=0.9), 2500, 600),
    "stochastic volatility": Case(StochasticVolatility(5, freedom=12), 3000, 750),
    "regimes": Case(Regimes(freedom=12), 3000, 750),
    "one asset": Case(Garch(1), 3000, 750),
    "short history": Case(Garch(3), 1000, 250),
    "Gaussian AR(1)": Case(Garch(freedom=1e6, alpha=0, gamma=0, beta=0, ar=0.2), 3000, 750),
}


class Trial:
    """One history of a law, and paths from its true generator."""

    def __init__(self, name, seed, paths=2048):
        case = LAWS[name]
        self.law = case.law
        self.rng = np.random.default_rng(seed)
        start = self.law.stationary(1, self.rng)
        (history,), self.states = self.law.run(start, case.train_days + case.holdout_days, self.rng)
        self.train, self.holdout = np.split(history, [case.train_days])
        self.paths, _ = self.law.run(self.law.stationary(paths, self.rng), WINDOW, self.rng)

    def forecast(self, origins, paths, horizon):
        """The true conditional law."""
        for origin in origins:
            state = self.states[len(self.train) + origin]
            draws, _ = self.law.run(state.repeat(paths, 0), horizon, self.rng)
            yield draws

    @cached_property
    def reference(self):
        return Reference(self.train, WINDOW)

    def card(self, paths, gates=scorecard.GATES):
        """The sections that hold these gates. The training period is resampled once for all the paths tried."""
        card = scorecard.Card()
        if set(gates) - {"not_copied", "coverage"}:
            card |= self.reference.score(paths)
        if "not_copied" in gates:
            card |= scorecard.privacy(paths, self.train, self.holdout)
        if "coverage" in gates:
            card |= scorecard.risk(paths, self.train, self.holdout)
        return card

    def catches(self, fault):
        """Whether the fault of this name fails its gate."""
        spoil, gate = FAULTS[fault]
        return not self.card(spoil(self), [gate]).gates[gate]


def copy(trial, noise=0.0, share=1.0):
    """Put training windows in the place of a share of the paths, with noise in units of the training volatility."""
    real = windows(trial.train, WINDOW)
    copies = real[trial.rng.integers(len(real), size=round(share * len(trial.paths)))]
    copies = copies + trial.rng.normal(0, noise * trial.train.std(0), copies.shape)
    return np.concatenate([copies, trial.paths[len(copies) :]])


def shuffle_days(trial):
    return trial.rng.permutation(trial.paths.reshape(-1, trial.law.assets)).reshape(trial.paths.shape)


def shuffle_within_paths(trial):
    order = trial.rng.random(trial.paths.shape[:2]).argsort(1)
    return np.take_along_axis(trial.paths, order[..., None], axis=1)


def shuffle_assets(trial):
    return np.stack([trial.rng.permutation(asset) for asset in np.moveaxis(trial.paths, 2, 0)], axis=2)


def calmest(trial, share):
    volatility = trial.paths.std((1, 2))
    return trial.paths[volatility < np.quantile(volatility, share)]


class Fault(NamedTuple):
    """A spoiling of the true generator's paths, and the gate that should notice."""

    spoil: Callable[[Trial], np.ndarray]
    gate: str


FAULTS = {
    "copier": Fault(copy, "not_copied"),
    "copier, 30% noise": Fault(lambda trial: copy(trial, noise=0.3), "not_copied"),
    "a tenth copied": Fault(lambda trial: copy(trial, share=0.1), "not_copied"),
    "shrunken to 0.7": Fault(lambda trial: trial.paths * 0.7, "not_collapsed"),
    "shrunken to 0.5": Fault(lambda trial: trial.paths * 0.5, "not_collapsed"),
    "20 paths repeated": Fault(lambda trial: trial.paths[np.arange(len(trial.paths)) % 20], "not_collapsed"),
    "inflated to 1.5": Fault(lambda trial: trial.paths * 1.5, "tails"),
    "inflated to 2": Fault(lambda trial: trial.paths * 2, "tails"),
    "days shuffled": Fault(shuffle_days, "dynamics"),
    "days shuffled within paths": Fault(shuffle_within_paths, "dynamics"),
    "stormiest half left out": Fault(lambda trial: calmest(trial, 0.5), "dynamics"),
    "stormiest fifth left out": Fault(lambda trial: calmest(trial, 0.8), "dynamics"),
    "assets shuffled": Fault(shuffle_assets, "dependence"),
    "risk halved": Fault(lambda trial: trial.paths * 0.5, "coverage"),
    "risk doubled": Fault(lambda trial: trial.paths * 2, "coverage"),
}


def table(corner, columns):
    """Print {column: {row: text}} as Markdown."""
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    print(f"| {corner} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for row in rows:
        print(f"| {row} | {' | '.join(column.get(row, '') for column in columns.values())} |")


def shares(outcomes):
    return {row: f"{np.mean(happened):.0%}" for row, happened in outcomes.items()}


def gates(names, repeats, first):
    """Print how often each gate is right on `repeats` histories of each law, whose seeds count from `first`."""
    columns = {}
    failures = Counter()
    inside = defaultdict(list)
    for name in names:
        outcomes = defaultdict(list)
        for repeat in range(repeats):
            trial = Trial(name, first + repeat)
            card = trial.card(trial.paths)
            outcomes["true generator passes every gate"].append(card.passed)
            failures.update(card.reasons.keys())
            constant = scorecard.risk(trial.paths, trial.train, trial.holdout, standard="conditional")
            outcomes["its paths alone pass the conditional standard"].append(constant.gates["coverage"])
            if repeat % FAULTS_EVERY == 0:
                auc, band = blocked_auc(trial.reference.windows, trial.paths / trial.reference.unit)
                card |= scorecard.Card({"auc": auc}, bands={"auc": band})
                card |= scorecard.utility(trial.paths, trial.train, trial.holdout)
            for metric, (low, high) in card.bands.items():
                inside[f"`{metric}`"].append(low <= card.metrics[metric] <= high)
            if repeat % FORECAST_EVERY == 0:
                card = scorecard.risk(trial.paths, trial.train, trial.holdout, forecast=trial.forecast)
                outcomes["true forecast passes `coverage`"].append(card.gates["coverage"])
            if repeat % FAULTS_EVERY == 0:
                for fault, (_, gate) in FAULTS.items():
                    if gate != "dependence" or trial.law.assets > 1:
                        outcomes[f"{fault} fails `{gate}`"].append(trial.catches(fault))
        columns[name] = shares(outcomes)
    table("Share of histories", columns)
    print(f"\nGates that the true generator failed, in {repeats * len(names)} histories: {dict(failures)}\n")
    table("Score", {"The true generator is inside its band": shares(inside)})


def speed(assets, name):
    """On a history as long as the demo's. A stepwise model's time to forecast counts in `risk`."""
    law = Garch(assets)
    rng = np.random.default_rng(0)
    (history,), _ = law.run(law.stationary(1, rng), DEMO_DAYS, rng)
    train, holdout = np.split(history, [DEMO_TRAIN_DAYS])
    model = sm.create(name).fit(train)
    paths = model.sample(DEMO_PATHS, WINDOW)

    sections = {
        "fidelity": lambda: scorecard.fidelity(paths, train),
        "utility": lambda: scorecard.utility(paths, train, holdout),
        "privacy": lambda: scorecard.privacy(paths, train, holdout),
        "risk": lambda: scorecard.risk(paths, train, holdout, model=model),
    }
    seconds = {}
    for section, run in sections.items():
        start = time.process_time()
        run()
        seconds[section] = time.process_time() - start
    seconds["all"] = sum(seconds.values())
    cells = {section: f"{value:.1f} s" for section, value in seconds.items()}
    cells["peak memory"] = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB"
    table("CPU time", {section: {f"{assets} assets, `{name}`": text} for section, text in cells.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["gates", "speed"])
    parser.add_argument("--law", choices=LAWS, action="append")
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--assets", type=int, default=6)
    parser.add_argument("--model", default="garch")
    given = parser.parse_args()
    if given.job == "speed":
        speed(given.assets, given.model)
    else:
        gates(given.law or LAWS, given.repeats, given.first_seed)
