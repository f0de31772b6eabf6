"""What an application has registered: the options, the listings, and including another server.

It knows no particular kind of thing. A feature brings the function that makes a target of a
`Registration`, and keeps its entries in a `Catalogue`.
"""

from .catalogue import MAX_KEY_LENGTH, Catalogue, Entry, cursor_after, invalid_cursor, key_in
from .decorators import marked_in, prompt, resource, tool
from .options import (
    MethodOptions,
    Options,
    PageOptions,
    PromptOptions,
    ResourceOptions,
    SkillOptions,
    ToolOptions,
    check_options,
    check_server_options,
)
from .registrations import Registered, Registration, Registry, prefixed
