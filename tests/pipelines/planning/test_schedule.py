"""What is due, on plans made by hand."""

from dataclasses import dataclass, field

from hypothesis import given
from hypothesis import strategies as st

from pipelines.planning.plan import Status
from pipelines.planning.schedule import Request, due
from pipelines.project.tasks import INGEST, PUBLISH, Cell, Task

A1, A2, B1 = CELLS = Cell("a", 1), Cell("a", 2), Cell("b", 1)


@dataclass
class Plan:
    """By default, a project that is up to date."""

    states: dict = field(default_factory=dict)  # cell: its state, or "quick"
    unprepared: set = field(default_factory=set)
    ingested: bool = True
    published: bool = True
    source_is_remote: bool = False
    data: object = "rows"

    @property
    def cells(self):
        return {cell: self.status(cell) for cell in CELLS}

    def status(self, cell):
        state = self.states.get(cell, "current")
        return Status(cell, "current", quick=True) if state == "quick" else Status(cell, state)

    def prepared(self, model):
        return model not in self.unprepared

    def finish(self, task):
        self.published = task == PUBLISH
        self.ingested |= task == INGEST
        if task.job == "prepare":
            self.unprepared.discard(task.model)
        if task.job == "cell":
            self.states[task.cell] = "current"


def cell(which):
    return Task("cell", *which)


def test_a_remote_source_is_asked_only_on_request():
    plan = Plan(source_is_remote=True)
    assert (due(plan, Request()), due(plan, Request(fetch=True))) == ([], [INGEST])
    assert due(Plan(), Request(fetch=True)) == []


def test_refused_prices_leave_the_last_good_ones_to_work_on_if_there_are_any():
    plan = Plan({B1: "stale"}, ingested=False)
    assert (due(plan, Request()), due(plan, Request(), settled={INGEST})) == ([INGEST], [cell(B1)])
    assert due(Plan({B1: "missing"}, ingested=False, data=None), Request(), settled={INGEST}) == []


def test_a_quick_fit_meets_a_quick_request_alone():
    plan = Plan({A2: "quick"})
    assert (due(plan, Request(quick=True)), due(plan, Request())) == ([], [cell(A2)])


def test_a_request_for_some_cells_leaves_the_others_and_retraining_takes_current_ones():
    plan = Plan({A1: "missing"})
    assert due(plan, Request(frozenset([B1]))) == []
    assert due(plan, Request(frozenset([B1]), retrain=True)) == [cell(B1)]


def test_the_leaderboard_waits_for_a_cell_at_work_but_not_for_one_that_was_given_up():
    assert due(Plan(published=False), Request(), busy={cell(A1)}) == [cell(A1)]
    failed = Plan({A1: "failed", B1: "failed"}, unprepared={"b"}, published=False)
    assert due(failed, Request(), settled={cell(A1), Task("prepare", "b")}) == [PUBLISH]


@given(
    st.dictionaries(st.sampled_from(CELLS), st.sampled_from(["missing", "stale", "failed", "quick"])),
    st.sets(st.sampled_from("ab")),
    st.booleans(),
    st.randoms(),
)
def test_doing_what_is_due_in_any_order_does_each_task_once_and_after_its_inputs(states, unprepared, ingested, random):
    plan, done = Plan(dict(states), set(unprepared), ingested, published=False), []
    while tasks := due(plan, Request()):
        task = random.choice(tasks)
        assert task not in done
        assert task == INGEST or plan.ingested
        assert task.job != "cell" or plan.prepared(task.model)
        plan.finish(task)
        done.append(task)
    assert {task.cell for task in done if task.job == "cell"} == set(states) and done[-1] == PUBLISH
