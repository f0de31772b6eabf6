"""`Pages`: one call's place in a long reply, and the arguments that lead on from there."""

from dataclasses import dataclass

from ...protocol import JSONObject, encode


@dataclass
class Pages:
    """Only a call that `only_reads` may be repeated for the rest of its reply."""

    tool: str
    arguments: JSONObject
    only_reads: bool
    # The member of the reply that holds its rows, if the reply is a page.
    rows_key: str | None = None
    # The arguments for the API's own next page, and whether its body led there, or a header.
    following: JSONObject | None = None
    is_in_the_body: bool = False
    # What the API's headers say of the whole list.
    note: str = ""

    @property
    def skipped(self) -> int:
        """How many rows of this reply the assistant has been shown already."""
        if not self.only_reads:
            return 0
        return int(self.arguments.get("skip_rows", 0))

    def after(self, shown: int) -> JSONObject:
        return self.arguments | {"skip_rows": self.skipped + shown}

    def advice(self) -> str:
        return f"For more, call {self.tool} with the arguments in next."

    def in_words(self, arguments: JSONObject) -> str:
        return f"For more, call {self.tool} with {encode(arguments).decode()}."
