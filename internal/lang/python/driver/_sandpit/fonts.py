"""Finds a font for Chinese, Japanese and Korean (CJK) text."""

import os

from . import reply

PACKAGE = "conda:font-ttf-noto-cjk"

# Fonts that between them cover all three languages, the best first, by file name in lower case.
_FILES = (
    ("notosanscjk{}-regular.otf",),
    ("notosanscjk-regular.ttc",),
    ("sourcehansans-regular.ttc",),
    # PACKAGE's. Libraries draw a variable font at its default weight, which in the Sans beside it
    # is Thin. The two have the same CJK glyphs.
    ("notosansmonocjk{}-vf.ttf",),
    ("notosansmonocjk-vf.ttc",),
    ("wqy-microhei.ttc",),
    ("wqy-zenhei.ttc",),
    ("arial unicode.ttf",),
    ("msyh.ttc", "malgun.ttf"),
)
_FOLDERS = "/usr/share/fonts", "/usr/local/share/fonts", "/System/Library/Fonts", "C:/Windows/Fonts"

# Han characters are shaped differently in each country. Kana or Hangul tell which is meant.
region = "sc"
# Whether such text has been seen, and whether the host has been asked for PACKAGE.
is_wanted = was_requested = False

_listed: "dict[str, dict[str, str]]" = {}


def is_cjk(character: str) -> bool:
    return (
        "\u2e80" <= character <= "\u9fff"
        or "\uac00" <= character <= "\ud7a3"
        or "\uf900" <= character <= "\ufaff"
        or "\uff00" <= character <= "\uffdf"
        or "\u1100" <= character <= "\u11ff"
    )


def has_cjk(text: str) -> bool:
    """Say whether text has any, and note the region that it is from."""
    global region
    if text.isascii():
        return False
    found = list(filter(is_cjk, set(text)))
    if any("\u3041" <= character <= "\u30fa" for character in found):
        region = "jp"
    elif any("\uac00" <= character <= "\ud7a3" for character in found):
        region = "kr"
    return bool(found)


def data_has_cjk(text: str) -> bool:
    """Also see through JSON's escapes."""
    if has_cjk(text):
        return True
    return "\\u" in text and has_cjk(
        text.encode("ascii", "ignore").decode("raw_unicode_escape", "ignore")
    )


def find() -> list[str]:
    """Give the files of the best font that the sandbox has, or none."""
    # A session's later call may bring the package.
    prefix = os.environ.get("CONDA_PREFIX", "")
    if prefix not in _listed:
        folders = (*_FOLDERS, prefix + "/fonts") if prefix else _FOLDERS
        walked = (entry for folder in folders for entry in os.walk(folder))
        _listed[prefix] = {n.lower(): os.path.join(at, n) for at, _, names in walked for n in names}
    for names in _FILES:
        paths = [_listed[prefix].get(name.format(region), "") for name in names]
        if all(paths):
            return paths
    return []


def end_call() -> None:
    global region
    region = "sc"


def report_missing() -> None:
    global is_wanted
    is_wanted = True
    fix = f"Add {PACKAGE} to dependencies."
    if was_requested:
        fix = f"{PACKAGE} could not be installed; add it to dependencies to see why."
    reply.say(f"No font was found for a chart's Chinese, Japanese or Korean text. {fix}")


def for_chart(json: str) -> list[str]:
    """Give the fonts that a chart needs besides the usual ones."""
    if not data_has_cjk(json):
        return []
    if not find():
        report_missing()
    return find()


def for_old_readers(path: str) -> str:
    """Give a font that vl-convert and FreeType 2.6 can read, which may be a copy.

    Both reject a TrueType font that has all 65,535 glyphs, as PACKAGE's do. The copy lacks
    the last one: its table of glyph offsets is one entry shorter.
    """
    if not path.endswith("-VF.ttf"):
        return path
    name = os.path.basename(path)
    copy = os.path.join(os.path.expanduser("~/.cache/fonts"), name, name)
    if not os.path.exists(copy):
        with open(path, "rb") as file:
            font = bytearray(file.read())
        at = font.index(b"loca") + 12
        font[at : at + 4] = min(font[at : at + 4], bytearray((4 * 0xFFFF).to_bytes(4, "big")))
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        with open(partial := f"{copy}.{os.getpid()}", "wb") as file:
            file.write(font)
        os.replace(partial, copy)
    return copy
