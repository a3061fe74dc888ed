from shop import total


def test_total_has_the_tax():
    assert total(["10", "2"]) == 12
