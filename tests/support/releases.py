"""Made-up files in the shapes of the benchmarks' releases."""

import json
import shutil

import pyarrow
import pyarrow.parquet


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=4))
    return path


def lvbench_question(uid, reference="00:10-00:14", abilities=("reasoning",), answer="A"):
    return {
        "uid": uid,
        "question": f"What colour is flag {uid}?\n(A) Red\n(B) Blue\n(C) Green\n(D) White",
        "answer": answer,
        "question_type": list(abilities),
        "time_reference": reference,
    }


def put_lvbench(path, *videos):
    """Each video is its key, its type and its questions."""
    info = {"duration_minutes": 1.0, "fps": 30.0, "resolution": {"width": 1280, "height": 720}}
    lines = ({"key": key, "type": kind, "qa": qa, "video_info": info} for key, kind, qa in videos)
    return put(path, "".join(f"{json.dumps(line)}\n" for line in lines))


def write_releases(folder, video):
    """One long question in each, with the right answer A, and a sheet that rates Video-MME's."""
    asked = {"question": "Which?", "options": ["A. Red", "B. Blue"], "answer": "A"}
    tags = {"duration": "long", "domain": "Knowledge", "sub_category": "Law", "task_type": "Counting Problem"}
    ids = {"video_id": "601", "videoID": "v", "question_id": "601-1"}
    put(folder / "Video-MME/videomme/test-00000-of-00001.parquet", [asked | tags | ids])
    put(folder / "pass-rates.csv", "id,pass_rate\n601-1,25%\n")

    choices = {
        "question": "Which?",
        "candidates": ["Red", "Blue"],
        "correct_choice": 0,
        "question_category": "TOS",
    }
    files = {"video_path": "v.mp4", "subtitle_path": "v_en.json", "starting_timestamp_for_subtitles": 100}
    put(folder / "LongVideoBench/lvb_val.json", [{"id": "v_0", "duration_group": 3600, **choices, **files}])
    put(folder / "LongVideoBench/subtitles/v_en.json", [{"timestamp": [102, 104], "text": "Red it is."}])

    row = {"id": "validation_Art_1", "question_type": "multiple-choice", "qa_type": "OCR", **asked}
    for track in ("Perception", "Comprehension", "Adaptation"):
        put(folder / "VideoMMMU" / track / "test-00000-of-00001.parquet", [row])

    put_lvbench(folder / "LVBench/video_info.meta.jsonl", ("v", "tv", [lvbench_question("1")]))

    names = [
        "Video-MME/data/v",
        "LongVideoBench/videos/v",
        "VideoMMMU/Art/validation_Art_1",
        "LVBench/videos/v",
    ]
    for name in names:
        shutil.copy(video, put(folder / f"{name}.mp4"))
