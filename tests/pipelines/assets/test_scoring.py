"""Which standard of coverage the pipeline's cells, and scenarios from elsewhere, are held to."""

import numpy as np

from pipelines import outside


def test_a_cell_that_cannot_condition_is_held_to_the_conditional_standard(original):
    metrics = original.plan.cells["gaussian", 1].metrics
    assert (metrics["conditional"], metrics["conditional_standard"]) == (0, 1)
    assert "<b>conditional standard</b>" in original.project.report.read_text("utf-8")


def test_scenarios_from_elsewhere_are_held_to_the_unconditional_standard(original, tmp_path):
    np.save(tmp_path / "days.npy", np.random.default_rng(0).normal(0, 0.002, (200, 1, 2)))
    result = outside.evaluate(tmp_path / "days.npy", original.root, out=tmp_path / "days.html")
    assert result.card.reasons["coverage"].startswith("by the unconditional standard")
    assert any("unconditional standard" in note for note in result.notes)
