"""Starts the shop from a clone, with nothing installed, fresh tokens and a fresh database."""

import os
import runpy
import secrets
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "src"))

print("Choose a token:")
for role in "customer", "manager":
    token = os.environ.setdefault(f"SHOP_{role.upper()}_TOKEN", secrets.token_hex(16))
    print(f"  TOKEN={token}  # the {role}")

with tempfile.TemporaryDirectory() as folder:
    if not Path(os.environ.get("SHOP_DATABASE", f"{folder}/none/none")).parent.exists():
        os.environ["SHOP_DATABASE"] = f"{folder}/shop.sqlite3"  # Also after a reload.
    sys.argv[1:1] = ["serve", str(HERE / "app.py")]
    runpy.run_module("mcp_wsgi", run_name="__main__")
