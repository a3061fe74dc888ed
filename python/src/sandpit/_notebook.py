"""How a result looks in a notebook. All that a program wrote stays text."""

import base64
import html
import reprlib

# What a browser shows. In an <img>, an SVG's scripts do not run.
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
MAX_CHARACTERS = 20_000
MAX_LISTED = 50


def add_picture(bundle: dict[str, str], path: str, mime_type: str, content: bytes) -> None:
    if mime_type in PICTURE_TYPES:
        data = base64.b64encode(content).decode()
        bundle["text/html"] += (
            f'<img src="data:{mime_type};base64,{data}" alt="{html.escape(path)}">'
        )
        if mime_type in ("image/png", "image/jpeg"):
            # For viewers that show no HTML. A bundle has room for one of a type.
            bundle.setdefault(mime_type, data)


def show_status(status: str, error: str | None) -> str:
    return f"[{status}] {error or ''}".rstrip()


def show_value(value: object) -> str:
    short = reprlib.Repr()
    short.maxlist = short.maxdict = MAX_LISTED
    short.maxstring = short.maxlong = short.maxother = MAX_CHARACTERS
    # A session gives the text of a value that is not JSON, such as a table.
    return value if isinstance(value, str) else short.repr(value)


def show_list(lines: list[str]) -> str:
    more = [f"[... {len(lines) - MAX_LISTED:,} more ...]"] if len(lines) > MAX_LISTED else []
    return "\n".join(lines[:MAX_LISTED] + more)


def text_bundle(parts: list[str]) -> dict[str, str]:
    text = "\n".join(_shorten(part).removesuffix("\n") for part in parts if part)
    # A JavaScript string can hold half a character, which no notebook could be saved with.
    text = text.encode(errors="replace").decode()
    return {"text/plain": text, "text/html": f"<pre>{html.escape(text)}</pre>"}


def _shorten(text: str) -> str:
    cut, half = len(text) - MAX_CHARACTERS, MAX_CHARACTERS // 2
    if cut <= 0:
        return text
    return f"{text[:half]}\n[... {cut:,} characters not shown ...]\n{text[-half:]}"
