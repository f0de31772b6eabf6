"""What travels on the wire: JSON, the JSON-RPC envelope, errors, revisions and content blocks.

This is the bottom layer. It knows nothing of servers, handlers or HTTP, and does no I/O. Other
layers import from this file, not from the modules behind it.
"""

from .content import (
    Audio,
    ContentBlock,
    EmbeddedResource,
    Image,
    Message,
    ResourceLink,
    Text,
    check_annotations,
    describe_block,
    describe_icons,
)
from .envelope import (
    Pause,
    Reply,
    Result,
    ResultWriter,
    Reused,
    encode_array,
    encode_object,
    encoded_id,
    error_object,
    object_param,
    read_request,
    text_param,
)
from .errors import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    ConfigurationError,
    Fault,
    NotFound,
    ProtocolError,
    ToolError,
    Unsendable,
    WrongShape,
    clip,
    unknown_method,
)
from .file import (
    ANY_BYTES,
    FILE_KEY,
    MAX_FILE_BYTES,
    ONLY_A_RESULT,
    UPLOADS_KEY,
    File,
    file_schema,
    has_files,
    is_file_schema,
    media_type_for,
    safe_name,
    with_files_as,
    without_files,
)
from .revisions import (
    CAPABILITIES_KEY,
    CLIENT_KEY,
    DEFAULT_VERSIONS,
    LATEST,
    LOG_LEVEL_KEY,
    MAX_BATCH,
    REVISIONS,
    SERVER_KEY,
    SUBSCRIPTION_KEY,
    TASKS_EXTENSION,
    UI_EXTENSION,
    VERSION_KEY,
    Negotiator,
    Revision,
    named_version,
)
from .wire import (
    MAX_DEPTH,
    MAX_MESSAGE_BYTES,
    MAX_RESULT_CHARACTERS,
    JSONObject,
    clone,
    decode,
    encode,
    reread,
    to_bytes,
    without_none,
)
