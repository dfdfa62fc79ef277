"""A model that fills a table."""

import re

from support.script import analyze, answer, call


def asked(sent):
    """The questions of this run."""
    text = sent.section("question")
    return re.findall(r"^\d+\. (.*)", text, re.MULTILINE) or [text]


def cell(number, question):
    """It echoes the question, and cites a second of its own. What is asked about dragons is not found."""
    evidence = [{"start": number, "end": number + 0.5, "note": f"Proof {number}."}]
    found = "dragon" not in question
    return {"question": number, "answer": question.upper(), "found": found, "evidence": evidence}


def cells(*given):
    return call("answer", thought="Done.", answer="See the cells.", output={"cells": list(given)})


def one_look(sent):
    if sent.step == 1:
        return analyze(timestamps=[1, 2, 3])
    return answer_all(sent)


def answer_all(sent):
    if not sent.section("output_schema"):
        return answer(asked(sent)[0].upper(), (1, 1.5))
    return cells(*reversed([cell(*numbered) for numbered in enumerate(asked(sent), 1)]))
