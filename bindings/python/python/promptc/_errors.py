"""Diagnostics as exceptions, and notes as warnings."""

import json
import warnings

from ._types import Diagnostic


class PromptcError(Exception):
    """A failed operation. `code`, `message`, `file`, `line` and `help` are those of the first of `diagnostics`."""

    def __init__(self, text: str, diagnostics: list[Diagnostic]) -> None:
        # Unpickling calls the constructor with `args`.
        super().__init__(text, diagnostics)
        self.diagnostics = diagnostics
        self.code = diagnostics[0]["code"]
        self.message = diagnostics[0]["message"]
        self.file = diagnostics[0].get("file")
        self.line = diagnostics[0].get("line")
        self.help = diagnostics[0]["help"]

    def __str__(self) -> str:
        return str(self.args[0])


class PromptcWarning(UserWarning):
    """A note: the result differs from what the arguments specified."""


def create_error(error_json: str) -> PromptcError:
    """Creates the exception that the extension module raises."""
    error = json.loads(error_json)
    return PromptcError(error["text"], error["diagnostics"])


def issue_warnings(notes: list[str]) -> None:
    """Issues each of `notes` at the line that called the public function."""
    for note in notes:
        warnings.warn(note, PromptcWarning, stacklevel=3)
