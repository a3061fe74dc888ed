"""Gives matplotlib a last font for Chinese, Japanese and Korean (CJK) text.

It is added once such text is drawn, and supplies only the glyphs that the chosen fonts lack.
"""

import sys

from . import fonts, patches, reply

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Parts of the names of the fonts that programs ask for to get such text.
_FAMILIES = """simhei simsun yahei jhenghei mingliu heiti songti kaiti fangsong stsong pingfang
    wenquanyi cjk sourcehan hiragino meiryo msgothic mspgothic yugothic mincho ipaexgothic
    ipagothic ipapgothic takao malgun gulim batang dotum nanum applegothic applesdgothic
    arialunicode notosanssc notosanstc notosansjp notosanskr""".split()

_is_added = False
_checked: "dict[tuple[str, str], Any]" = {}


def patch(text: "Any") -> None:
    """text is matplotlib.text."""
    # All text passes through this before it is measured or drawn, that of a TextPath too.
    preprocess = getattr(text.Text, "_preprocess_math", None)

    def preprocess_and_note(artist: object, line: str) -> object:
        if fonts.has_cjk(line) and not _is_added:
            _add()
        return preprocess(artist, line)  # type: ignore[misc]

    if preprocess:
        text.Text._preprocess_math = preprocess_and_note
    sys.modules["logging"].getLogger("matplotlib.font_manager").addFilter(_is_worth_logging)


def _is_worth_logging(record: "Any") -> bool:
    """Drop "font not found", which comes for each label, where it is about a CJK font."""
    if "not found" not in str(record.msg):
        return True
    asked = str(record.args)
    for generic in "sans-serif", "serif", "monospace":
        if f"'{generic}'" in asked:
            asked += str(sys.modules["matplotlib"].rcParams["font." + generic])
    asked = asked.lower().replace(" ", "")
    return not any(map(fonts.is_cjk, asked)) and not any(name in asked for name in _FAMILIES)


def _add() -> None:
    global _is_added
    _is_added = True
    module = sys.modules["matplotlib.font_manager"]
    # Before 3.6 matplotlib has no fallback from one font to the next.
    if find := getattr(module.FontManager, "_find_fonts_by_props", None):

        def find_with_fallback(
            manager: object, prop: object, fontext: str = "ttf", *args: object, **options: object
        ) -> object:
            found = find(manager, prop, fontext, *args, **options)
            return [*found, *(f for f in _faces() if f not in found)] if fontext == "ttf" else found

        module.FontManager._find_fonts_by_props = find_with_fallback
    patches.after_import("matplotlib._text_helpers", _patch_warning)
    patches.after_import("matplotlib._mathtext", _patch_mathtext)


def _faces() -> "list[Any]":
    return [face for path in fonts.find() if (face := _face(path, fonts.region))]


def _face(path: str, region: str) -> "Any":
    """Give what matplotlib takes for a font, or None. One that is unreadable must not stop it."""
    if (path, region) not in _checked:
        module = sys.modules["matplotlib.font_manager"]
        try:
            if hasattr(module, "FontPath"):
                is_noto = path.endswith("NotoSansCJK-Regular.ttc")
                face = module.FontPath(path, ("jp", "kr", "sc").index(region) if is_noto else 0)
            else:
                # Before 3.11 it has an old FreeType, and reads only a collection's first face.
                face = fonts.for_old_readers(path)
            module.get_font(face)
        except (OSError, RuntimeError) as error:
            reply.say(f"The font {path} could not be used: {error}")
            face = None
        _checked[path, region] = face
    return _checked[path, region]


def _patch_warning(module: "Any") -> None:
    warn = module.warn_on_missing_glyph

    def warn_once(code: int, *args: object) -> None:
        if fonts.is_cjk(chr(code)) and not fonts.find():
            fonts.report_missing()
        else:
            warn(code, *args)

    module.warn_on_missing_glyph = warn_once


def _patch_mathtext(module: "Any") -> None:
    """A label with a formula in it goes another way, which has no fallback."""
    get_font = sys.modules["matplotlib.font_manager"].get_font

    def add_fallback(kind: "Any") -> None:
        get_glyph = kind._get_glyph

        def get_any_glyph(self: "Any", name: str, style: str, symbol: str, *args: object) -> object:
            if len(symbol) == 1 and fonts.is_cjk(symbol):
                for font in self._fonts["default"], *map(get_font, _faces()):
                    if font.get_char_index(ord(symbol)):
                        return font, ord(symbol), False
                if not fonts.find():
                    fonts.report_missing()
                    symbol = "\u25a1"
            return get_glyph(self, name, style, symbol, *args)

        kind._get_glyph = get_any_glyph

    for name in "BakomaFonts", "UnicodeFonts":
        add_fallback(getattr(module, name))
