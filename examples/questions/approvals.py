"""A refund that the user must approve in their browser."""

import os

from flask import Flask, redirect, request, session
from werkzeug import Response

from mcp_wsgi import BearerTokens, Context, Identity, Server, WSGIApp
from mcp_wsgi.contrib.flask import approval_blueprint, mcp_blueprint

SITE, SECRET = os.environ.get("SITE_URL", "http://127.0.0.1:8000"), os.environ["MCP_SECRET"]
server = Server("Teapot Shop", "1.0.0", secret=SECRET, approval_url=f"{SITE}/approve")


@server.tool(scopes=["refunds"])
def refund(order: int, euros: int, reason: str, ctx: Context) -> str:
    """Refund an order, once the user has approved."""
    if not ctx.confirm(f"Refund €{euros} for order {order}?", in_browser=True):
        return "The user declined."
    return "Refunded."


def signed_in_user() -> Identity | None:
    return Identity(session["user"]) if "user" in session else None


tokens = BearerTokens({os.environ["MCP_TOKEN"]: Identity("ann", scopes=["refunds"])})
app = Flask(__name__)
app.secret_key = SECRET
app.register_blueprint(mcp_blueprint(WSGIApp(server, authenticator=tokens)))
app.register_blueprint(approval_blueprint(server, identify=signed_in_user, login_url="/login"))


@app.route("/login", methods=["GET", "POST"])
def login() -> Response | str:
    """Stands for your own sign-in. Here the password is the token."""
    if caller := tokens(request.form.get("password", "")):
        session["user"] = caller.id
        back = request.args.get("next", "")
        return redirect(back) if back.startswith("/approve/") else "Signed in."
    return '<form method="post"><label>Password <input name="password" type="password"></label>'
