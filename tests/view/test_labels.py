"""Long names can be told apart at every width."""

import itertools

import pytest

from permview._view.labels import ROOMS, by_room, cut, pairs_by_room, printable, sets_by_room

START = "customer_lifetime_value_in_the_trailing_window_of_"
FAMILIES = {
    "one start": [f"{START}{days}_days" for days in (7, 14, 30, 300)],
    "two differences": [
        f"{START}{a}_and_then_a_long_way_further_on_{b}" for a, b in itertools.product("xy", "12")
    ],
    "among others": [f"{START}{n}" for n in range(12)] + ["cost", "age", START],
    "no words": ["x" * 60 + "a", "x" * 60 + "b", "x" * 60],
}


@pytest.mark.parametrize("room", [7, *ROOMS])
@pytest.mark.parametrize("names", FAMILIES.values(), ids=FAMILIES)
def test_cut_names_differ(names, room):
    labels = cut(names, room)
    assert len(set(labels.values())) == len(names)
    assert max(map(len, labels.values())) <= room


@pytest.mark.parametrize("names", FAMILIES.values(), ids=FAMILIES)
def test_cut_pairs_and_sets_differ_and_keep_their_sign(names):
    pairs = pairs_by_room({f"{a} × {b}": (a, b) for a, b in itertools.combinations(names, 2)})
    sets = sets_by_room({f"{name} + 5 more": 6 for name in names})
    for labels, sign in [(pairs, " × "), (sets, " +")]:
        for room, *texts in list(zip(ROOMS, *labels.values(), strict=True))[1:]:
            assert len(set(texts)) == len(labels)
            assert all(sign in text and len(text) <= room for text in texts)


def test_names_that_differ_early_are_left_alone():
    assert by_room(["age", "a very long name that goes on and on", "another one"]) == {}


def test_only_control_codes_are_spelled_out():
    assert printable("a\n\x1b[1m\ud800") == r"a\n\x1b[1m\ud800"
    assert printable("10\xa0kg 東京\u3000駅") == "10\xa0kg 東京\u3000駅"
