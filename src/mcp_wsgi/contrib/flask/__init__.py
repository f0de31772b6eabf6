"""Flask: a blueprint for the endpoint, and one for the approval page."""

from ...supported import require

require("Flask")

from .approvals import approval_blueprint
from .integration import mcp_blueprint

__all__ = ["approval_blueprint", "mcp_blueprint"]
