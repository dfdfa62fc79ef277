"""--limit with --seed."""

from collections import Counter

from click.testing import CliRunner

from support.quiz import investigator, number_of, outcomes_in, write_quiz
from videoloop.cli import main
from videoloop.evaluation.datasets import load_dataset

SAMPLE = ["q4", "q5", "q6"]


def drawn(quiz, limit, seed=None):
    return [sample.id for sample in load_dataset(quiz, limit=limit, seed=seed).samples]


def test_a_sample_is_fixed_by_its_seed_and_holds_the_smaller_ones(minute, tmp_path):
    quiz = write_quiz(tmp_path, [minute] * 10)
    assert drawn(quiz, 3) == ["q1", "q2", "q3"]
    assert drawn(quiz, 3, 0) == SAMPLE  # Stored evaluations resume on this draw, so it must never change.
    assert set(SAMPLE) < set(drawn(quiz, 5, 0))
    assert load_dataset(quiz, limit=10, seed=0).seed is None

    times = Counter(id for seed in range(100) for id in drawn(quiz, 3, seed))
    assert len(times) == 10 and all(15 <= count <= 45 for count in times.values())
    quiz.write_text("\n".join(reversed(quiz.read_text().splitlines())))
    assert drawn(quiz, 3, 0) == SAMPLE[::-1]


def test_an_evaluation_resumes_with_its_sample(evaluate, provider, minute, tmp_path, out):
    quiz = write_quiz(tmp_path, [minute] * 10)
    guess = ["--mode", "no-video"]
    _, summary, _ = evaluate(quiz, *guess, "--limit", 3, "--seed", 0)
    assert summary["seed"] == 0 and [one["id"] for one in outcomes_in(out)] == SAMPLE
    assert "A random sample, with seed 0." in (out / "summary.md").read_text()

    provider.script = investigator()
    for other in ([], ["--seed", 1]):
        code, failure, _ = evaluate(quiz, *guess, "--limit", 3, *other)
        assert code == 1 and "--seed was 0" in failure["error"]
    evaluate(quiz, *guess, "--limit", 4, "--seed", 0)
    assert [f"q{number_of(sent)}" for sent in provider.script.history] == [*{*drawn(quiz, 4, 0)} - {*SAMPLE}]
    assert evaluate(quiz, *guess)[1]["total"] == 10


def test_a_seed_needs_a_limit(tmp_path):
    ran = CliRunner().invoke(main, ["eval", "quiz.jsonl", "--out", str(tmp_path), "--seed", "1"])
    assert ran.exit_code == 2 and "needs --limit" in ran.stderr
