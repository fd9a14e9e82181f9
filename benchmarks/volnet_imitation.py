"""Whether TimeGCI's training improves volnet's policy, judged on the last fifth of the training rows.

python benchmarks/volnet_imitation.py [--seeds 0 1 2] [--prices FILE [--end DATE] [--train ROWS]]
"""

from dataclasses import dataclass

import numpy as np
from generators import arguments, assess, print_header, print_row

from synth_models.models.timegci.imitation import fit_imitation
from synth_models.models.timegci.model import TimeGCISettings
from synth_models.models.volnet.fit import VolnetActor
from synth_models.models.volnet.model import Volnet, VolnetSettings


class ImitatingVolnet(Volnet):
    @dataclass(frozen=True, kw_only=True)
    class Settings(VolnetSettings, TimeGCISettings):
        pass

    def _learn(self, data, monitor):
        return fit_imitation(VolnetActor, self, data, monitor)


if __name__ == "__main__":
    options, rows, _ = arguments(__doc__)
    train, validation = np.split(rows, [len(rows) * 4 // 5])
    print_header("Training")
    for title, kind in (("As shipped", Volnet), ("Then by imitation", ImitatingVolnet)):
        print_row([title], [assess(kind("volnet", seed), train, validation) for seed in options.seeds])
