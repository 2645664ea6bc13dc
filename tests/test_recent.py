from tickwright.recent import RecentDict


def test_the_key_that_was_set_longest_ago_is_forgotten():
    recent = RecentDict(2)
    recent["first"] = 1
    recent["second"] = 2
    recent["first"] = 3
    assert recent["second"] == 2
    recent["third"] = 4
    assert list(recent.items()) == [("first", 3), ("third", 4)]
