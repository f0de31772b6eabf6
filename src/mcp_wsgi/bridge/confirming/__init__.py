"""The question of `confirm=True`, in words that someone who is no programmer can judge.

    Change ticket 2, “No coffee”?
    Priority: Normal → Low
    Assigned to: (nobody) → “bob”

`rule.py` decides whether and how to ask, `records.py` reads the record as the caller, `question.py`
decides what to say, and `values.py` writes one value. The Django admin's tools share the first and
the last.
"""
