"""Python values as JSON, with only the fields that their annotation declares.

`narrowing.py` takes away what is not declared, and `encoder.py` writes the rest. This layer stands
before `signatures`, because the schema of a return type depends on what the encoder can write.
"""

from .blocks import is_content_class, render_block, unpacked
from .converters import is_made_from_text, may_be_a_collection, table_converter
from .durations import parse_duration
from .encoder import Encoder
