import numpy as np
import pytest
from pytest import approx

from rundelta.stats.classification import RECALL, class_changes
from rundelta.stats.kappa import cohens_kappa
from rundelta.stats.significance import paired_boolean
from support.command import answer
from support.files import write_run
from support.label_simulation import CLASS_SCENES, KAPPA_SCENES, class_coverage, kappa_coverage, tally_of
from support.labels import marks, tickets


@pytest.mark.parametrize("scene", CLASS_SCENES)
def test_class_intervals_hold_the_true_change(scene):
    rare, macro, named = class_coverage(*CLASS_SCENES[scene], rounds=120)
    assert min(*rare, *macro) >= 0.91
    assert named <= 0.07 or "no change" not in scene


@pytest.mark.parametrize("scene", KAPPA_SCENES)
def test_kappa_intervals_hold_the_true_value(scene):
    assert kappa_coverage(*KAPPA_SCENES[scene], rounds=200) >= 0.92


def test_recall_has_the_interval_of_a_pass_rate():
    table = np.array([[[70, 20], [4, 6]], [[5, 0], [0, 50]]])
    low, high = class_changes(tally_of(table))[1].intervals()
    assert (low[RECALL, 0], high[RECALL, 0]) == approx(paired_boolean(100, regressions=20, fixes=4).interval)


@pytest.mark.parametrize(("is_ordinal", "statsmodels"), [(False, (0.58726, 0.63225)), (True, (0.71172, 0.75944))])
def test_a_large_sample_has_the_usual_interval_unless_it_repeats_its_cases(is_ordinal, statsmodels):
    ratings = np.tile(np.array(marks(), float), 50)
    assert cohens_kappa(ratings, np.arange(3000), is_ordinal)[1] == approx(statsmodels, abs=1e-3)
    once = cohens_kappa(ratings[:, :60], np.arange(60), is_ordinal)[1]
    assert cohens_kappa(ratings, np.arange(3000) % 60, is_ordinal)[1] == approx(once)


def test_turns_that_repeat_their_conversation_add_no_evidence(tmp_path):
    def summary(turns):
        runs = (
            [
                item | {"id": f"{item['id']}.{turn}", "conversation_id": item["id"]} | rating
                for item, rating in zip(items, ratings, strict=True)
                for turn in range(turns)
            ]
            for items in tickets(60)
        )
        return answer("compare", *(write_run(tmp_path / f"{turns}-{n}.jsonl", run) for n, run in enumerate(runs)))

    def intervals(found):
        by_class = [row[name]["interval"] or () for row in found["labels"]["classes"] for name in ("recall", "f1")]
        return [end for each in (*by_class, found["agreement"][0]["interval"]) for end in each]

    ratings = [{"human_tone": one, "judge_tone": other} for one, other in zip(*marks(), strict=True)]
    once, repeated = summary(1), summary(8)
    assert intervals(repeated) == approx(intervals(once))
    assert repeated["labels"]["macro"]["f1"]["interval"] == approx(once["labels"]["macro"]["f1"]["interval"], abs=0.02)


def test_huge_scores_do_not_overflow():
    ratings = np.array([[-1e308, 0, 1e308], [-1e308, 1e308, 1e308]])
    assert cohens_kappa(ratings, np.arange(3), True)[0] == approx(0.8)
