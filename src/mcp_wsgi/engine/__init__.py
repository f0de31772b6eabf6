"""What is written once for all methods: the method table, and a call from look-up to audit.

The engine imports no feature and no transport. Features add entries to its table, and
transports hand it a message and a `Channel`. Start reading at `dispatcher.py`.
"""

from .call import Call, Halt, Questions, RunAgain
from .channel import Channel, ChannelHooks, Notify, next_turn
from .context import LOG_LEVELS, Context, Detached, Paused, unknown_log_level
from .dispatcher import Engine
from .execution import running
from .failures import (
    MAY_STAND,
    AwaitingFiles,
    AwaitingUser,
    Crash,
    ErrorResult,
    InvalidArguments,
    Limited,
    MayStand,
    classify,
    insufficient_scope,
    maybe_saved,
    report_crash,
)
from .integration import Integration, Integrations, Translator
from .settings import DEFAULT_QUESTION_TTL, Around, AuditRecord, Hooks, Settings, SiteSettings
from .targets import Lookup, Method, Target, is_non_atomic, non_atomic
from .threads import DaemonPool
