"""Writes out the bot's own requests to a language model, and replays the answers.

python -m benchmarks.with_a_model FOLDER SUITE --clones DIR [the replay's other options]

A request with no answer yet is written to FOLDER/NAME.request.md. Put a model's answer beside it, as NAME.answer.txt,
and run again. The figures mean something once no request is left unanswered.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from tests.model_server import ModelServer, scoring

folder, unanswered, first_tries = Path(sys.argv[1]), set(), {}


def script(instructions, question):
    name = hashlib.sha256(f"{instructions}\n{question}".encode()).hexdigest()[:12]
    conflict = question.partition("\n## Round ")[0]
    if (answer := folder / f"{name}.answer.txt").exists():
        return first_tries.setdefault(conflict, answer.read_text())
    if conflict in first_tries:  # a model that answers from a file gets no second try
        return first_tries[conflict]
    (folder / f"{name}.request.md").write_text(f"{instructions}\n\n{'=' * 40}\n\n{question}\n")
    unanswered.add(name)
    # A sweep goes on to its further batches only after an answer.
    return scoring()(instructions, question) if question.startswith("{") else 503


folder.mkdir(parents=True, exist_ok=True)
with ModelServer(script) as server:
    subprocess.run([sys.executable, "-m", "benchmarks.replay", *sys.argv[2:]], env=os.environ | server.env, check=True)
print(f"{len(server.requests)} requests, of which {len(unanswered)} have no answer in {folder}.")
sys.exit(1 if unanswered else 0)
