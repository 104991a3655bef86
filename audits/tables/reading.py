"""What a user can say about how a file was saved."""

from dataclasses import dataclass

from scm.errors import InputError, check_choice, check_count

_DELIMITER_WORDS = {"tab": "\t", r"\t": "\t", "space": " "}


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Each field is a flag of every command that reads a table. None means that the file itself must show it."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.delimiter in _DELIMITER_WORDS:
            object.__setattr__(self, "delimiter", _DELIMITER_WORDS[self.delimiter])
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"`delimiter` is one ASCII character, or the word tab or space, not {self.delimiter!r}.")
        check_choice("decimal", self.decimal or ".", (".", ","))
        if self.header_row is not None:
            check_count("header_row", self.header_row)
