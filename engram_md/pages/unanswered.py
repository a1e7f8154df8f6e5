"""The questions that got no answer, which tell a team what to write down."""

import shlex

from engram_md.memory.text import Json
from engram_md.pages.query_string import Parameters
from engram_md.pages.rows import row
from engram_md.pages.suggested_commands import program
from engram_md.read.unanswered import Question, unanswered
from engram_md.stores.view import View

_WORDINGS = 5


def questions(view: View, asked: Parameters) -> Json:
    found = unanswered(view)

    def listed(question: Question) -> Json:
        return {
            "question": question.wordings[0],
            "other_wordings": question.wordings[1:_WORDINGS],
            "times": question.times,
            "last": question.last,
            "answer": question.answer and row(view, question.answer),
            "command": f"{program(view)} new --title={shlex.quote(question.wordings[0])}",
        }

    return {
        "questions": [*map(listed, found.questions)],
        "answered": [*map(listed, found.answered)],
        "untried": found.untried,
        "now": view.seconds,
    }
