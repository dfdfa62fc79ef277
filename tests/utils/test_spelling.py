import pytest

from videoloop.utils.fulltext import TextIndex
from videoloop.utils.spelling import Spellings
from videoloop.utils.terms import query_terms


def near(query, *texts):
    terms, spellings = query_terms(query), Spellings.of(texts)
    return spellings.near(terms, list(map(TextIndex(texts).search, terms)))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Zhang Yimou", "A film by Zangimou."),
        ("Kubernetes", "We run Cooper Netties here."),
        ("Catherine", "Ask Katharine."),
        ("Tchaikovsky", "Then Chaikowski wrote it."),
        ("zhang yimou", "captions by zangimou have no capitals"),
        ("accomodation", "The accommodation is fine."),
        ("Горбачёв", "Пришёл Гарбачев."),
    ],
)
def test_near_spellings_are_found(query, text):
    assert all(numbers == {1} for numbers in near(query, "Nothing here.", text))


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("elephant", "An element."),
        ("button", "At the bottom."),
        ("batter", "Better is better."),
        ("Ana", "Ask Ann."),
        ("1984 2001", "In 1985."),
        ("red Katharine", "Ask Katharine."),
    ],
)
def test_other_words_are_not(query, text):
    assert not any(near(query, text))
