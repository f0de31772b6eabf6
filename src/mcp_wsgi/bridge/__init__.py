"""Tools that send a request to the site's own API, in this process and through its front door.

Calling a view directly would skip whatever is written elsewhere: in middleware, in the URLconf, in
the view's own `post()`. So a tool makes the request that a REST client would make, and the site
answers it as it always does.

    a source of operations        this folder                            a door
      an OpenAPI document   ->    Operation -> schema, on first use  ->    any WSGI application
      Django's URLconf            arguments -> request                     Django's handler
      one viewset                 response  -> result, within a budget     Flask's application

A source knows nothing of requests, and the bridge nothing of frameworks: Django's door and Flask's
are in `contrib/`. Start at `operation.py`, and then read `tool.py`.

A tool need not stand for one REST operation. With a `Sender` it can send several plain requests and
read the responses itself, and with `replies/results.py` it can make a result of what it has found.
"""
