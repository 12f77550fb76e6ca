"""The try after a rejection, and that rejections never hold up the queue for good."""

from random import Random

import pytest
from scripted import queue, status, stored

from siud.core.stages import Effort
from siud.core.verdict import Aspect, Check, Verdict
from siud.daemon.advice import advice
from siud.gate.checks import broken
from siud.gate.remedy import next_effort


def failing(aspect, name="check"):
    return Verdict((Check(aspect, name, 0, 1, True, "So."),))


@pytest.mark.parametrize(
    ("verdict", "effort"),
    [
        (failing(Aspect.LEARNED), Effort(rate=1.25, new=1.5)),
        (failing(Aspect.KEPT), Effort(replay=2, passages=5, forgetful=1)),
        (failing(Aspect.GENERAL), Effort(rate=0.5, general=2, passages=5)),
        (failing(Aspect.GENERAL, "false recall"), Effort(decoys=2, general=2)),
        (broken("training", "diverged"), Effort(rate=0.5)),
        (broken("weights", "not finite"), Effort(rate=0.5)),
        (broken("files", "cut short"), Effort()),
    ],
)
def test_the_next_try_answers_the_reason(verdict, effort):
    assert next_effort(Effort(), 9, verdict) == effort


@pytest.mark.parametrize(("most", "remembered"), [(0.3, 0.25), (0.6, 1)])
def test_a_rate_that_was_far_off_is_remembered_and_the_rest_goes_back(home, run, most, remembered):
    queue(home, *"abcdefgh")
    while run(fails=lambda plan: [Aspect.GENERAL] * (plan.effort.rate > most)).version is None:
        assert "times the learning rate" in advice(status(home))
    assert len(run.plan.passages) < 8
    queue(home, "i")
    run()
    assert run.plan.effort == Effort(rate=remembered, usual_rate=remembered)


def test_what_one_article_keeps_causing_costs_no_other_its_rate_its_place_or_its_chance(home, run):
    queue(home, "old")
    run()
    queue(home, "poison")
    for aspect in [Aspect.GENERAL] * 3 + [Aspect.KEPT] * 3:
        run(fails=[aspect], hard=["poison"])
    queue(home, "new")
    assert run().retired == 0
    assert run.plan.effort.rate == 0.5
    assert [state for state, _ in stored(home).values()] == ["learned", "queued", "learned"]


def test_a_passage_that_comes_back_but_is_never_learned_is_found_and_fails_alone(home, run):
    queue(home, "dull", *"abc")
    while run(fails=lambda plan: [Aspect.LEARNED] * any("dull" in p.text for p in plan.passages)):
        assert run.plan.stage < 16
    assert [state for state, _ in stored(home).values()] == ["failed", "learned", "learned", "learned"]


def test_what_cannot_be_kept_at_any_effort_is_retired(home, run):
    queue(home, "old", "later")
    run()
    queue(home, "new")
    verdicts = [run(fails=lambda plan: [Aspect.KEPT] * (1 in run.due)).state for _ in range(4)]
    assert verdicts == ["rejected"] * 3 + ["promoted"]
    assert [state for state, _ in stored(home).values()] == ["retired", "learned", "learned"]


@pytest.mark.parametrize("seed", range(3))
def test_the_queue_drains_past_hard_articles_lost_passages_and_bad_luck(home, run, seed):
    random = Random(seed)
    names = [f"{random.choice(['hard', 'plain', 'plain'])} {number}" for number in range(8)]

    def fails(plan):
        hard = [passage.text.startswith("hard") for passage in plan.passages]
        return [Aspect.LEARNED] * (2 * sum(hard) > len(hard)) or random.choices(
            list(Aspect), k=random.random() < 0.2
        )

    for number in range(40):
        queue(home, *names[4 * number : 4 * number + 4])
        if not run(fails=fails, hard=["hard"], lost=[1, 2], stage={"passages": 4}):
            break
    assert {name: state for name, (state, _) in stored(home).items()} == {
        name: "failed" if name.startswith("hard") else "learned" for name in names
    }


@pytest.mark.parametrize(
    ("aspect", "name"),
    [
        (Aspect.GENERAL, "general facts"),
        (Aspect.GENERAL, "false recall"),
        (Aspect.KEPT, "earlier probes"),
        (Aspect.WHOLE, "training"),
        (Aspect.WHOLE, "weights"),
    ],
)
def test_an_article_that_ruins_every_candidate_holds_up_no_other(home, run, aspect, name):
    def fails(plan):
        return [aspect] * any("poison" in passage.text for passage in plan.passages)

    queue(home, "poison", *"abc")
    for _ in range(10):
        run(fails=fails, called={aspect: name})
    assert [state for state, _ in stored(home).values()] == ["queued", "learned", "learned", "learned"]


def test_one_article_cannot_have_all_the_others_retired(home, run):
    queue(home, *(f"old {number}" for number in range(10)))
    run()
    queue(home, "poison")
    leaving = []
    for _ in range(8):
        run(fails=lambda plan: [Aspect.KEPT] * bool(plan.due))
        leaving.append(len(run.plan.retiring))
    assert leaving == [0, 0, 0, 2, 4, 6, 6, 6]
    assert status(home).replay.retired == 0


@pytest.mark.parametrize(("drift", "fade"), [(-0.1, 0), (0.25, 0), (0.25 / 0.81, 0.1), (0.5, 0.2)])
def test_a_parent_past_half_the_drifts_limit_is_faded_and_no_passage_rests(home, run, drift, fade):
    for name in "abc":
        queue(home, name)
        run(drift=lambda _: drift * (name == "c"))  # noqa: B023
    queue(home, "d")
    assert run().effort.fade == pytest.approx(fade)
    assert (sorted(run.due) == [1, 2, 3]) == bool(fade)


@pytest.mark.parametrize("unfaded", ["forgets", "drifts"])
def test_news_is_retired_only_once_a_try_without_fading_has_failed(home, run, unfaded):
    queue(home, "a")
    run(drift=lambda _: 0.5)
    queue(home, "b")
    tries = [run(fails=[Aspect.KEPT]) for _ in range(2)]
    tries += [run(fails=[Aspect.KEPT]) if unfaded == "forgets" else run(drift=lambda _: 0.6), run()]
    assert [(stage.effort.fade, stage.retired) for stage in tries] == [(0.2, 0), (0.1, 0), (0, 0), (0.2, 1)]


def test_drift_that_every_stage_adds_to_never_reaches_its_limit(home, run):
    drifts, random = [0.0], Random(0)

    def drift(plan):
        drifts.append(drifts[-1] * (1 - plan.effort.fade) ** 2 + random.uniform(0.05, 0.15))
        return drifts[-1]

    for number in range(20):
        queue(home, f"news {number}")
        assert run(drift=drift).version
