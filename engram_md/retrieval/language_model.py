"""The caller's language model, if they have one, and how a result says which way it ran."""

from enum import StrEnum
from typing import TYPE_CHECKING

from engram_md.workspace import Workspace

if TYPE_CHECKING:
    from engram_md.llm.chat import Model


class Mode(StrEnum):
    MODEL = "model"
    NO_MODEL = "no_model"
    MODEL_FAILED = "model_failed"

    @property
    def phrase(self) -> str:
        return {
            Mode.MODEL: "with the language model",
            Mode.NO_MODEL: "without a language model",
            Mode.MODEL_FAILED: "without a usable reply from the language model",
        }[self]


def open_model(workspace: Workspace) -> "Model | None":
    settings = workspace.settings()
    if not settings.llm_url:
        if settings.llm_model:
            workspace.warn("llm_model is set but llm_url is not, so no language model is used")
        return None
    from engram_md.llm.chat import Model

    return Model(settings, workspace.warn, workspace.main.journal.add_counts)


def mode_of(model: "Model | None") -> Mode:
    """A model that there was no need to ask has had no part in the result."""
    if model is None or not (model.answered or model.failed):
        return Mode.NO_MODEL
    return Mode.MODEL if model.answered else Mode.MODEL_FAILED
