"""The page of an upload link. It has no script, since a site's own policy would stop one."""

from html import escape
from pathlib import Path
from string import Template

from ..protocol import MAX_FILE_BYTES
from .visible_text import visible

_FOLDER = Path(__file__).parent / "templates" / "mcp_wsgi"
STYLESHEET = _FOLDER / "page.css"

_FORM = f"""<form method="post" enctype="multipart/form-data" class="fields">
    <label>Your file, of up to {MAX_FILE_BYTES // 2**20} MiB
      <input type="file" name="file" required>
    </label>
    <button class="main">Upload</button>
  </form>"""


def page(server: str, heading: str, sentences: list[str], has_form: bool) -> bytes:
    texts = "".join(f'<p dir="ltr">{escape(visible(each))}</p>' for each in sentences)
    template = Template((_FOLDER / "upload.html").read_text("utf-8"))
    filled = template.substitute(
        server=escape(server), heading=escape(heading), texts=texts, form=_FORM if has_form else ""
    )
    return filled.encode()
