"""From a function's annotations to schemas, and from JSON to the Python values that it takes.

`Handler` reads a function once, at registration. `Shapes` turns each annotation into a `Shape`: a
schema with a loader. `Arguments` checks and loads what a client sent, and `Returns` holds what the
function returned to its annotation.
"""

from .annotated import Param
from .arguments import PROBLEM_BYTES, Arguments
from .handler import Handler
from .loaders import Invalid
from .returns import Returns
from .shape import Shape, Unsupported
from .types import Shapes
