"""A validator for JSON Schema 2020-12 and draft-07. It knows nothing of Python annotations.

A schema goes through three steps. `document.py` reads it into a graph of nodes, and refuses what
could not be enforced. `checks.py` compiles the nodes into fast closures that answer yes or no.
Only after a no do `repair.py` and `problems.py` walk the value, slowly, to mend it or to say why.
"""

from .assertions import BOUNDS, SIZES, canonical, multiple_of
from .budget import FREE_BYTES, Budget, TooMuchWork
from .extra_keywords import (
    LOADER_CHECK,
    PUBLISHED_AS,
    QUIET_NULL,
    REFERENCE,
    REFINEMENT,
    Definition,
    Mirrored,
    Refinement,
    mirrored_arguments,
    published,
)
from .repair import unquoted
from .shortcuts import MIN_ROWS, columns, has_only, tagged, types_in
from .validator import MAX_PROBLEMS, Validator, compile_schema, object_schema, remembering
from .vocabulary import (
    DRAFT_7,
    FORMS,
    HEADER_KEYWORD,
    PYTHON_TYPES,
    NoneType,
    map_subschemas,
    subschemas,
)
from .wording import Path, counted, expectation, problem, suggestion
