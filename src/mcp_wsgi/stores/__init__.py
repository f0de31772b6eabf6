"""The two things that workers share: counters that expire, and records that change atomically.

Everything that must hold across processes, such as a rate limit, a task or a session, is built from
these two small protocols. To use another database, implement one method or two.
"""
