"""The usual script: decode every line of a run, and look for the phrase in its turns, references and reasons."""
import json
import sys

phrase, generated, scoring = sys.argv[1].lower(), sys.argv[2], sys.argv[3]


def turn_texts(row):
    return (turn["content"] for turn in row["challenger_turns"] + row["previous_king_turns"])


def scoring_texts(row):
    for reference in (row.get("question_source") or {}).get("reference_steps") or []:
        for step in reference["steps"]:
            yield step["assistant"] or ""
            yield step["observation"] or ""
    for result in row.get("judge_results") or []:
        yield from (result.get("explanations") or {}).values()


for path, texts in ((generated, turn_texts), (scoring, scoring_texts)):
    with open(path, encoding="utf-8") as lines:
        for number, line in enumerate(lines, 1):
            if any(phrase in text.lower() for text in texts(json.loads(line))):
                print(number)
