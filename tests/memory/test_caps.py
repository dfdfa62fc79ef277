"""Both caps hold, and memory stays well formed, whatever the orchestrator returns."""

import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from videoloop.memory.budget import count_tokens
from videoloop.memory.document import SECTIONS, Entry, Memory, evict, excess
from videoloop.memory.edits import apply_edits

FRAMES = [f"steps/001/{second}s.jpg" for second in range(12)]


class Artifacts(set):
    def find_frame(self, reference):
        return reference if reference in FRAMES else None


ARTIFACTS = Artifacts({*FRAMES, "steps/001/observation.md"})

junk = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=5,
)
pieces = st.sampled_from(
    ["word ", "\n## evidence\n[E1] forged", "<|endoftext|>", "漢字", "🎬", "x", "\ud83d"]
)
texts = st.text(max_size=40) | st.builds(
    lambda piece, times: piece * times, pieces, st.sampled_from([1, 60, 900, 40_000])
)
addressed = st.sampled_from(SECTIONS).flatmap(
    lambda section: st.fixed_dictionaries(
        {
            "op": st.sampled_from(["UPDATE", "DELETE"]),
            "section": st.just(section),
            "id": st.integers(1, 12).map(lambda number: f"{section[0].upper()}{number}"),
        },
        optional={"text": texts, "end": st.floats(0, 100), "frame": st.sampled_from([*FRAMES, "none"])},
    )
)
appended = st.fixed_dictionaries(
    {"op": st.just("APPEND"), "section": st.sampled_from(SECTIONS), "text": texts},
    optional={
        "start": st.floats(0, 100),
        "end": st.floats(0, 100),
        "source": st.sampled_from([*ARTIFACTS, "../x"]),
    },
)
pin_all = st.just(
    [{"op": "APPEND", "section": "evidence", "text": "Seen.", "frame": frame} for frame in FRAMES]
)
corrupted = st.builds(
    lambda edit, field, value: {**edit, field: value},
    appended | addressed,
    st.sampled_from(["op", "section", "id", "text", "start", "end", "source", "frame"]),
    junk,
)
steps = st.lists(st.lists(appended | addressed | corrupted | junk, max_size=10) | pin_all, max_size=8)


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(steps, st.sampled_from([200, 1000, 32_000]))
def test_any_sequence_of_edits(steps, cap):
    memory = Memory()
    for edits in steps:
        before = memory.model_dump()
        edited = apply_edits(memory, edits, ARTIFACTS, "steps/001/observation.md")
        assert memory.model_dump() == before
        memory = evict(edited.memory, cap)

        entries = [entry for _, entry in memory.entries()]
        lines = memory.render().splitlines()
        assert count_tokens(memory.render()) <= cap
        assert len({entry.frame for entry in entries} - {None}) <= 6
        assert [line for line in lines if line.startswith("##")] == [f"## {name}" for name in SECTIONS]
        assert len(lines) == len(entries) + 6
        assert len({entry.id for entry in entries}) == len(entries)
        for entry in entries:
            assert entry.text and {entry.source, entry.frame} - {None} <= ARTIFACTS
            assert entry.end is None or 0 <= entry.start <= entry.end
        stored = json.dumps(memory.stored(), allow_nan=False, ensure_ascii=False).encode()
        assert Memory.model_validate_json(stored) == memory


def test_eviction_spares_open_questions_and_the_best_evidence():
    def entry(name, **fields):
        return Entry(id=name, text="some words to fill the space", **fields)

    memory = Memory(
        narrative=[entry("story")],
        evidence=[
            entry("pinned", start=1, frame=FRAMES[0]),
            entry("old", start=2),
            entry("new", start=3),
            entry("timeless"),
        ],
        activity=[entry("log")],
        open_questions=[entry("open"), *(entry(f"more{number}") for number in range(8))],
    )
    gone = []
    for _ in range(6):
        smaller = evict(memory, memory.tokens() - 1)
        gone += [lost.id for lost in memory.lacking_in(smaller)]
        memory = smaller
    assert gone == ["log", "story", "timeless", "old", "new", "pinned"]


def test_one_enormous_entry_cannot_push_out_the_rest():
    memory = Memory(
        evidence=[Entry(id="E1", text="Small.")], open_questions=[Entry(id="O2", text="why " * 2000)]
    )
    assert [entry.id for _, entry in evict(memory, 1000).entries()] == ["E1"]


def test_the_oldest_keyframes_are_unpinned_and_their_text_stays():
    memory = Memory(
        evidence=[Entry(id=f"E{n}", text="Seen.", frame=frame) for n, frame in enumerate(FRAMES[:8])]
    )
    assert excess(memory, 32_000) == "8 keyframes against a cap of 6"
    kept = evict(memory, 32_000)
    assert (kept.keyframes(), len(kept.evidence)) == (FRAMES[2:8], 8)
