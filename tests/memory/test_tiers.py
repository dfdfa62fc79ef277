"""The window, the manifest, the filesystem, search and token counts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from videoloop.errors import VideoLoopError
from videoloop.memory import budget
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import Filesystem
from videoloop.memory.manifest import Manifest, Record
from videoloop.memory.retrieval import PassageIndex, Retrieval
from videoloop.memory.steps import Step, fit_window
from videoloop.utils.fulltext import TextIndex


def filed(root, *texts):
    folders = [Filesystem(root, []).new_folder("steps", number) for number, _ in enumerate(texts, 1)]
    for folder, text in zip(folders, texts, strict=True):
        folder.write("observation.md", text)
    return [folder.name for folder in folders]


def test_the_oldest_ten_records_fold_when_thirty_pile_up():
    manifest, sizes = Manifest(), {}
    for step in range(1, 41):
        record = Record(
            step=step, tool="analyze", summary="look", artifact=f"path{step}", times=(step, step + 1)
        )
        manifest = manifest.with_record(record)
        sizes[step] = (len(manifest.summaries), len(manifest.records))

    assert [sizes[step] for step in (29, 30, 39, 40)] == [(0, 29), (1, 20), (1, 29), (2, 20)]
    assert manifest.summaries[1].startswith("Steps 11-20: 10 analyze on 11-12 s, 12-13 s")
    assert manifest.summaries[1].endswith("path11 to path20")


def test_past_its_cap_the_window_shrinks_the_oldest_observations():
    steps = [
        Step(
            number=number,
            thought="",
            tool="transcribe",
            arguments={},
            observation="word " * 1000,
            artifact=f"path{number}",
        )
        for number in (1, 2, 3)
    ]
    first, second, third = fit_window(steps, int(2.5 * budget.count_tokens(steps[0].render())))
    assert first.observation.endswith("The whole observation is in path1.]") and len(first.observation) < 500
    assert [second, third] == steps[1:]
    assert fit_window(steps, 200)[-1] == steps[-1]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("Where are the lockers?", 0),
        ("密码", 1),
        ("猫", 2),
        ("東京の天気は", 3),
        ("cafe", 4),
        ("बैठक", 5),
        ('" OR NEAR( locker*', 0),
    ],
)
def test_search_finds_words_in_any_script(query, best):
    texts = [
        "The locker is red.",
        "柜子的密码是七三一九",
        "一只猫在睡觉",
        "明日の東京は雨です",
        "Le Café",
        "आज की बैठक में",
    ]
    assert TextIndex(texts).search(query)[0] == best


@pytest.mark.parametrize("count", [0, 1, 100])
def test_a_ranking_goes_on_to_the_last_match_with_ties_in_order(count):
    index = TextIndex(["A heron.", *("otter" + " swims" * (number % 3) for number in range(count))])
    shortest_first = sorted(range(1, count + 1), key=lambda number: (number - 1) % 3)
    assert index.search("otter") == shortest_first


def test_a_query_without_words_matches_nothing():
    assert TextIndex(["Something."]).search("?! ()") == []


def test_only_the_checkpoints_folders_can_be_searched_or_read(tmp_path):
    early, late = filed(tmp_path, "An early otter.", "A late otter.")
    (tmp_path / "run.json").write_text("{}")
    index = PassageIndex()
    assert "late otter" in Retrieval(Filesystem(tmp_path, [early, late]), index).search("otter")

    fork = Retrieval(Filesystem(tmp_path, [early]), index)
    assert fork.search("otter") == "From steps/001/observation.md, offset 0:\nAn early otter."
    for path in [
        "steps/002/observation.md",
        "steps/001/../002/observation.md",
        "run.json",
        str(tmp_path / "run.json"),
        "steps/001",
        "steps/001/" + "x" * 999,
        "steps/001/\0",
    ]:
        assert fork.read(path, 0).startswith("There is no such artifact")


def test_reads_are_paged(tmp_path):
    retrieval = Retrieval(
        Filesystem(tmp_path, filed(tmp_path, "abcdefghij")), PassageIndex(), page_characters=6
    )
    assert (
        retrieval.read("steps/001/observation.md", 0)
        == "abcdef\n[4 more characters. Continue from offset 6.]"
    )
    assert retrieval.read("steps/001/observation.md", 6) == "ghij"


def test_a_second_attempt_never_overwrites_the_first(tmp_path):
    assert filed(tmp_path, "first") + filed(tmp_path, "second") == ["steps/001", "steps/001-2"]
    assert (tmp_path / "steps/001/observation.md").read_text() == "first"


def test_state_cannot_name_a_folder_outside_the_run(tmp_path):
    with pytest.raises(VideoLoopError, match="not one of the run's"):
        Filesystem(tmp_path, ["../.."])


@pytest.mark.parametrize(
    ("span", "seen"),
    [((9, 11), True), ((10.6, 12), True), ((13, 29), False), ((34, 50), True), ((60, 70), False)],
)
def test_a_span_is_seen_only_with_a_frame_or_words_in_it(span, seen):
    assert bool(Coverage(frames=[10], heard=[(30, 35)], read=[(0, 100)]).basis(*span)) is seen


@given(st.lists(st.floats(0, 20), max_size=60), st.floats(0, 20), st.floats(0, 2))
def test_thinning_frames_changes_no_verdict(times, start, length):
    seen = any(start - 1 <= time <= start + length + 1 for time in times)
    assert bool((Coverage() | Coverage(frames=times)).basis(start, start + length)) is seen


@pytest.mark.parametrize(
    ("text", "o200k_tokens"),
    [
        ("The committee approved a larger budget for the eastern harbour wall.", 12),
        ("[E12] 433.5-448 s: caps (from steps/003/observation.md)", 22),
        ("Postanowiono zatwierdzić budżet wschodniego portu.", 19),
        ("今天的会议决定批准东部港口的预算。", 12),
        ("Сегодня решили утвердить бюджет.", 7),
        ("qzx vbk 9f3a77c0de Zm9vYmFy", 19),
        ("🎬🧿😀", 6),
        ("ދިވެހި ބަސް", 21),
        ("ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ", 28),
        ("佢哋琴日喺嗰度嘅嘢食咗", 18),
        ("בְּרֵאשִׁית בָּרָא אֱלֹהִים אֵת הַשָּׁמַיִם וְאֵת הָאָרֶץ", 48),
        ("ΣΗΜΕΡΑ ΕΓΚΡΙΘΗΚΕ Ο ΠΡΟΫΠΟΛΟΓΙΣΜΟΣ", 29),
        ("समिति ने पूर्वी बंदरगाह के लिए बड़ा बजट मंज़ूर किया।", 19),
        ("คณะกรรมการอนุมัติงบประมาณแล้ว", 12),
    ],
)
def test_the_count_errs_high_in_any_script(text, o200k_tokens):
    assert o200k_tokens <= budget.count_tokens(text) < 4 * o200k_tokens
