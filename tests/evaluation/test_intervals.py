import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.evaluation.analysis.intervals import difference, proportion, t_quantile


def ends(estimate):
    return pytest.approx((estimate.low, estimate.high), abs=1e-3)


@pytest.mark.parametrize(
    ("freedom", "tabled"), [(1, 12.706), (2, 4.303), (3, 3.182), (9, 2.262), (30, 2.042), (100_000, 1.960)]
)
def test_t_quantile_matches_the_printed_table(freedom, tabled):
    assert t_quantile(freedom) == pytest.approx(tabled, abs=5e-4)


def test_questions_that_go_together_count_as_few():
    # The videos' accuracies are 1, 1, 0, 0: a variance of 1/3 over 4, so 3 effective questions and t = 3.182.
    estimate = proportion([1] * 10 + [0] * 10, "aaaaabbbbbcccccddddd")
    assert (estimate.value, estimate.questions, estimate.videos) == (0.5, 20, 4)
    assert estimate.standard_error == pytest.approx((1 / 12) ** 0.5, abs=1e-6)
    reach = 0.5 * 3.182 / (3 + 3.182**2) ** 0.5
    assert ends(estimate) == (0.5 - reach, 0.5 + reach)


def test_videos_that_agree_count_as_no_more_than_their_questions():
    estimate = proportion([1, 0] * 4, "aabbccdd")
    reach = 0.5 * 3.182 / (8 + 3.182**2) ** 0.5
    assert estimate.standard_error == 0
    assert ends(estimate) == (0.5 - reach, 0.5 + reach)


def test_a_large_video_is_scaled_for_its_pull_on_the_mean():
    # Residuals 0.75 and -0.75, over shares of 3/4 and 1/4: (0.5625 / 0.25 + 0.5625 / 0.75) / 16.
    assert proportion([1, 1, 1, 0], "aaab").standard_error == pytest.approx(0.1875**0.5, abs=1e-6)


def test_all_right_or_all_wrong_still_has_an_interval():
    bound = 10 / (10 + 2.262**2)
    assert ends(proportion([1] * 10, range(10))) == (bound, 1)
    assert ends(proportion([0] * 10, range(10))) == (0, 1 - bound)


def test_the_questions_of_a_single_video_are_taken_as_independent():
    scores = [1] * 7 + [0] * 3
    alone, apart = proportion(scores, "a" * 10), proportion(scores, range(10))
    assert alone.standard_error == pytest.approx((0.21 / 9) ** 0.5, abs=1e-6)
    assert (alone.low, alone.high, alone.videos) == (apart.low, apart.high, 1)


def test_one_question_says_next_to_nothing():
    estimate = proportion([1], "a")
    assert estimate.standard_error is None
    assert ends(estimate) == (1 / (1 + 12.706**2), 1)


def test_modes_that_never_disagree_are_not_proved_equal():
    # Ten zeros, a win and a loss: a variance of 2/11 over 12.
    reach = 2.262 * (2 / 11 / 12) ** 0.5
    assert ends(difference([0] * 10, range(10))) == (-reach, reach)


def test_a_difference_is_wider_when_its_wins_share_videos():
    gains = [1] * 12 + [0] * 48
    together, apart = difference(gains, np.arange(60) // 6), difference(gains, np.arange(60) % 10)
    assert together.value == apart.value == 0.2
    # The videos' gains are 1, 1 and eight zeros: a variance of 1.6/9 over 10.
    assert together.standard_error == pytest.approx(2 / 15, abs=1e-6)
    assert together.low < 0 < apart.low


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_an_interval_is_open_and_holds_its_estimate(questions):
    thirds, videos = zip(*questions, strict=True)
    share = proportion([abs(third) / 3 for third in thirds], videos)
    gain = difference([third / 3 for third in thirds], videos)
    assert 0 <= share.low <= share.value <= share.high <= 1
    assert -1 <= gain.low <= gain.value <= gain.high <= 1
    assert share.low < share.high and gain.low < gain.high


@pytest.mark.parametrize("truth", [0.5, 0.85])
@pytest.mark.parametrize(
    ("sizes", "most"),
    [([3] * 40, 0.98), ([10] * 30, 0.98), ([7] * 6, 1), ([10] * 3, 1), ([40, 10, 5, 3, 2, 1, 1, 1], 1)],
    ids=["40 of 3", "30 of 10", "6 of 7", "3 of 10", "uneven"],
)
def test_intervals_cover_the_truth_when_videos_differ(sizes, most, truth):
    random = np.random.default_rng(0)
    videos = np.repeat(np.arange(len(sizes)), sizes).tolist()

    def draw(rate):
        # Two questions about one video then have a correlation of 0.2.
        return random.random(len(videos)) < random.beta(4 * rate, 4 * (1 - rate), len(sizes))[videos]

    covered = []
    for _ in range(500):
        right = draw(truth)
        share = proportion(right, videos)
        gain = difference(right.astype(int) - (right & draw(0.85)), videos)
        covered.append([share.low <= truth <= share.high, gain.low <= 0.15 * truth <= gain.high])
    assert all(0.92 <= coverage <= most for coverage in np.mean(covered, axis=0))
