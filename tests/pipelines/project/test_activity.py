"""Sharing a host's cores."""

import synth_models as sm
from pipelines.project import activity
from synth_models.kernels.workspace import workspace
from synth_models.models.monitor import Monitor


class Cores(Monitor):
    """Gives the fit the next number of threads at each report, and notes how many the kernels were running on."""

    def __init__(self, *threads):
        self.threads, self.seen = threads, set()

    def progress(self, done, total, losses):
        self.seen.add(1 + len(workspace.workers))
        activity.use_threads(self.threads[done % len(self.threads)])


def test_cores_that_come_free_during_a_fit_do_not_change_its_weights(returns):
    steady, changing = Cores(1), Cores(1, 2, 3)
    settings = {"device": "cpu", "steps": 6, "window": 10, "batch_size": 256}
    digests = {sm.create("timegan", **settings).fit(returns, cores).weights_digest for cores in (steady, changing)}
    assert steady.seen == {1} and changing.seen == {1, 2, 3}
    assert len(digests) == 1
