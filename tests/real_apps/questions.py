"""Gathers what `confirm=True` asks, and declines it all."""

import re


class Questions:
    def __init__(self):
        self.by_tool = {}

    def hear(self, tool, is_about_a_record):
        def answer(asked):
            self.by_tool.setdefault(tool, (is_about_a_record, asked["message"]))
            return False

        return answer

    def counts(self):
        """Each tool counts once."""
        about_records = [text for is_about_one, text in self.by_tool.values() if is_about_one]
        named = [text for text in about_records if re.match(r".*, “.*”.*\?$", text.splitlines()[0])]
        described = [text for text in about_records if "\nIt has: " in text]
        return {"questions": len(about_records), "named": len(named), "described": len(described)}

    def __str__(self):
        return "\n\n".join(text for _, text in self.by_tool.values())
