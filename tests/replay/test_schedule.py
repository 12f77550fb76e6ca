"""Which passages each stage replays and retires. The worker is scripted here."""

from scripted import kept_text, queue, status, stored

from siud.core.buffer import BufferEntry, Due
from siud.core.verdict import Aspect
from siud.replay.schedule import checkup

SMALL = {"budget": 4, "stage": {"passages": 4}}


def stages_with(run, home, passage, stages, **script):
    seen = []
    for number in stages:
        queue(home, f"news {number}")
        run(**script)
        seen += [number] * (passage in run.due)
    return seen


def test_a_passage_is_checked_more_rarely_as_it_lasts_and_more_often_when_it_does_not(home, run):
    assert stages_with(run, home, 1, range(1, 8)) == [2, 4]
    assert stages_with(run, home, 1, range(8, 11), drilled=[1]) == [8, 9, 10]


def test_no_passage_rests_for_longer_than_it_takes_to_fade_by_a_tenth(home, run):
    assert stages_with(run, home, 1, range(1, 9)) == [2, 4, 8]
    assert stages_with(run, home, 1, range(9, 16), drift=lambda _: 0.25 / 0.97**2) == [11, 14]


def test_a_passage_rests_only_after_a_run_of_firm_margins():
    def intervals(*margins):
        streak = 0
        for margin in margins:
            found = checkup(Due(BufferEntry(1, "Who?", "f", 1, 1, 1), streak, "v0001"), "", margin, held=True)
            streak = found.streak
            yield found.interval

    assert list(intervals(*[0.95] * 10, 0.7, 0.95)) == [1, 1, 1, 1, 1, 2, 4, 8, 16, 16, 1, 1]
    assert set(intervals(*[0.95, 0.95, 0.95, 0.7] * 5)) == {1}


def test_text_is_deleted_only_by_a_version_that_was_seen_to_regenerate_it(home, run):
    stages_with(run, home, 1, range(1, 4))
    assert 1 in kept_text(home)
    stages_with(run, home, 1, [4])
    assert 1 not in kept_text(home)


def test_what_slipped_goes_first_and_no_stage_passes_its_budget(home, run):
    queue(home, *"abcdefgh")
    run()
    queue(home, "i")
    run(slipped=[8])
    for name in "jk":
        queue(home, name)
        run(budget=2, stage={"passages": 2}, slipped=[8], fails=[Aspect.KEPT])
        assert len(run.due) == 2
        assert 8 in run.due


def test_past_its_capacity_the_oldest_are_retired_in_sight_and_can_be_added_again(home, run):
    script = SMALL | {"drilled": range(1, 99)}
    queue(home, "a+b", "c", "d")
    run(**script)
    queue(home, "e")
    assert run(**script).retired == 0
    queue(home, "f")
    run(**script, fails=[Aspect.GENERAL])
    assert status(home).replay.retired == 0
    assert run(**script).retired == 1
    assert (run.due, stored(home)["a+b"][0]) == ([2, 3, 4, 5], "learned")
    queue(home, "g")
    run(**script)
    assert stored(home)["a+b"] == ("retired", None)
    assert {probe.passage for probe in run.plan.probes} == {3, 4, 5, 6}
    replay = status(home).replay
    assert (replay.questions, replay.retired, replay.lost, replay.load) == (5, 2, 0, 5)
    queue(home, "a+b")
    run(**script)
    assert (stored(home)["a+b"][0], stored(home)["c"][0]) == ("learned", "retired")


def test_a_budget_lowered_by_mistake_retires_little_more_than_a_stage_learns(home, run):
    queue(home, *"abcdefghijklmnop")
    run()
    queue(home, "q")
    assert run(budget=1, stage={"passages": 1}).retired == 2


def test_stable_passages_are_not_retired_though_they_outnumber_the_budget(home, run):
    stages_with(run, home, 1, range(12), **SMALL)
    replay = status(home).replay
    assert (replay.questions, replay.retired) == (12, 0)
