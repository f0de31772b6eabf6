"""Who is calling, what they may do and how often, and the signatures that prove what we sent."""

from .hierarchy import ScopeHierarchy
from .identity import (
    ANONYMOUS,
    NAMED_BY,
    NO_SCOPES,
    WILDCARD,
    Identity,
    caller_key,
    in_tenant,
    missing_scopes,
    scope_set,
)
from .rate_limit import CountersUnavailable, Limiter, RateLimit, check_rate_limit
from .signing import Secrets, Signer, digest, fingerprint, matches
from .standard_scopes import (
    REACH,
    READ,
    STANDARD_SCOPES,
    WRITE,
    missing_standard_scope,
    narrower,
    reach_of,
    reach_of_token,
)
