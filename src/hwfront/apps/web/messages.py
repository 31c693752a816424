"""These messages are what the page may ask of the server."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hwfront.inputs.files import MOST_DEPTH

KeyPath = Annotated[list[str], Field(min_length=1, max_length=MOST_DEPTH)]
Slots = dict[str, dict[str, Any]]


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class State(Message):
    example: str = ""
    changes: dict[str, Any] = {}


class Action(Message):
    """An action is what a click on a search's answer does. It sets keys, and then a design or some of its slots."""

    overrides: dict[Annotated[str, Field(max_length=200)], Any] = {}
    design: dict[str, Any] | None = None
    slots: Slots | None = None


class ViewRequest(Message):
    state: State
    pin: State | None = None
    block: str = ""
    """This is the block of the diagram that is open."""
    edits: list[tuple[KeyPath, str]] = []
    """These are the edited fields and their text, with the latest last."""
    toml: str | None = None
    action: Action | None = None


class JobRequest(Message):
    state: State
    job: Literal["optimise", "front", "sweep", "size", "toml", "report", "sheet", "ask"]
    objective: str = ""
    over: str = ""
    sentence: str = ""
    name: str = ""
    """The page makes up this name, by which it can ask the job to stop."""


class StopRequest(Message):
    name: Annotated[str, Field(min_length=1)]
