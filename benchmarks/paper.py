"""The TimeGAN paper's table: `python benchmarks/paper.py [--stocks PATH] [--energy PATH]`.

Sines is generated. Stocks and Energy are data/stock_data.csv and data/energy_data.csv of jsyoon0823/TimeGAN on GitHub.
At full budgets `timegan_paper` takes about seven minutes of one core for each set; --quick only tries the command.
"""

import argparse
import sys
from functools import partial

import synth_models as sm
from synth_models.data.scalers import fit_scaler
from synth_models.data.sequences import Sequences
from synth_models.evaluation.literature.paper import SCORES, paper_scores, read_table, sines
from synth_models.models.registry import model_class

MODELS = ["tforcing", "timegci", "timegan", "timegan_paper"]
# (discriminative, predictive)
PUBLISHED = {
    "TimeGAN, Table 2": {"Sines": (".011", ".093"), "Stocks": (".102", ".038"), "Energy": (".236", ".273")},
    "TimeGAN, others' reruns": {
        "Sines": (".04", ".095"),
        "Stocks": (".13 to .20", ".039"),
        "Energy": (".47 to .50", ".33"),
    },
    "Diffusion-TS": {"Sines": (".006", ".093"), "Stocks": (".067", ".036"), "Energy": (".122", ".250")},
}


def fit_and_sample(model, data):
    """`fit` would refuse these sets, which are levels and not returns."""
    scaler = fit_scaler(model.settings.scaler, data.rows)
    model.fit_sequences(Sequences(scaler.transform(data.rows), data.window, data.stride), scaler)
    return model.sample(len(data.windows), data.window)


def print_row(name, cells):
    print(f"| {name} | {' | '.join(cell for pair in cells for cell in pair)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stocks", metavar="PATH")
    parser.add_argument("--energy", metavar="PATH")
    parser.add_argument("--model", action="append", help=f"may be repeated; default: {', '.join(MODELS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="smoke budgets, and one scorer for each score")
    args = parser.parse_args()
    paths = {"Stocks": args.stocks, "Energy": args.energy}
    sets = {"Sines": sines()} | {name: read_table(path) for name, path in paths.items() if path}
    generators = {"The real windows": lambda data: data.windows}
    for name in args.model or MODELS:
        model = sm.create(name, seed=args.seed, **model_class(name).quick if args.quick else {})
        generators[f"`{name}`{', quick' * args.quick}"] = partial(fit_and_sample, model)

    print_row("", [[f"{name}, {score}" for score in SCORES] for name in sets])
    print("|---" * (1 + 2 * len(sets)) + "|")
    for source, figures in PUBLISHED.items():
        print_row(source, [figures[name] for name in sets])
    for title, generate in generators.items():
        results = [paper_scores(data, generate, 1 if args.quick else 10).values() for data in sets.values()]
        print_row(title, [[f"{mean:.3f} ± {sd:.3f}".replace("0.", ".") for mean, sd in pair] for pair in results])


if __name__ == "__main__":
    try:
        main()
    except sm.SynthError as error:
        sys.exit(str(error))
