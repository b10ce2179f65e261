"""The files through which a job's program is told what to do, and answers."""

INPUT_FILE = "input.json"
RESULT_FILE = "result.json"
