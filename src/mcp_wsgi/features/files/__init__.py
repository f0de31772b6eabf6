"""Files, in and out, without passing through the assistant.

The protocol has no files yet, and an assistant cannot write out a photograph. So a file travels
through a *link*: the endpoint's own address with `?file=TOKEN`, which needs no route.

    in    The call names a file and gives no content. Nothing runs, and the tool error holds a link.
          A person or a program sends the file there. The assistant repeats the call with the link.
    out   The result holds a link from which the file can be downloaded.

Meanwhile the bytes wait in the shared store, so any worker can serve any step. `shelf.py` keeps
them there, `arguments.py` and `results.py` are the two directions, and `http/file_links.py` serves
links.
"""
