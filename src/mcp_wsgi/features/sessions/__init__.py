"""Sessions: all that outlasts one message between a client and the server, for every transport.

That is an older client's handshake and log level, cancellations, the calls that wait for an answer,
and listeners. A session is a key, a handshake and a store. HTTP rebuilds it for each request, from
a signed id and the shared store. Stdio and the test client keep one in memory.

Nothing here waits, and nothing is pushed. A request that cannot be answered at once opens a
*stream*, which is only a cursor. The transport asks `Session.due` what follows that cursor, frames
the messages that it is given, and asks again later with the next cursor.
"""
