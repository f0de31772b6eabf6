"""`deduplicate=True`: a slow write that a client sends again is not done again.

Clients give up after 5 to 60 seconds, and the assistant then tries again. MCP has no key that marks
a retry, so a retry is the same caller's same call, soon after one that was slow. A quick call is
never taken for one: its client has had the answer, and may well mean to add a second row.

    the note is   it means                           the same call is
    missing       no slow call, or one that was      run
                  refused, or one that was told of
    running       it has not ended, or was killed    refused, for the whole ten minutes
    done          it succeeded                       told the result, once
    unknown       it crashed                         told so, once

`tools.py` has the rule, `notes.py` the record, and `watcher.py` the thread that notices slow calls.
"""
