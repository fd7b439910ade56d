"""The one error that users' input can raise."""

from meterlens.core.language import say, system_language
from meterlens.core.message import Message


class InputError(ValueError):
    """Input that cannot be used, with every problem found in it."""

    def __init__(self, *problems: Message) -> None:
        super().__init__(*problems)
        self.problems = problems
        self.lang: str | None = None

    def __str__(self) -> str:
        return "\n".join(say(problem, self.lang or system_language()) for problem in self.problems)
