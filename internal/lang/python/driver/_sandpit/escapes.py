"""Rewrites a notebook's `!command` and `%magic` lines as calls, each on the line that it had.

Only a source that is not Python comes here. The calls go to magics.Notebook.
"""

from . import stdlib

_re = stdlib.load("re")

# The built-in name that the calls go through.
NOTEBOOK = "_sandpit_notebook"

_CELL_MAGIC = _re.compile(r"%%(\w+)(.*)\n?")
_ESCAPE = _re.compile(
    r"""(?P<indent>[ \t]*)
    (?: (?P<target>\w[\w., ]*(?:\[[^]\n]*\][ ]*)?=[ ]*)? (?P<mark>!!|!(?!=)|%(?=[A-Za-z]))
      | (?=(?:pip3?|conda)[ ]install[ ]) )
    (?P<text>(?:\\\n|.)*)""",
    _re.VERBOSE,
)
_HELP = _re.compile(r"([ \t]*)(?:\?{1,2}([\w.]+)|([\w.]+)\?{1,2})[ \t]*$", _re.MULTILINE)
# What decides where a statement ends: strings, comments, brackets and line ends.
_TOKEN = _re.compile(
    r"""(\"\"\"|''')(?:\\.|[^\\])*?(?:\1|\\?\Z) | (["'])(?:\\.|[^\\\n])*?(?:\2|(?=\n)|\\?\Z)
    | \#[^\n]* | \\\n | [][(){}\n]""",
    _re.VERBOSE | _re.DOTALL,
)

# These magics' arguments, or the rest of their cell, are Python.
_PYTHON_MAGICS = "time", "timeit", "prun", "capture"

_PIP_INSTALL = _re.compile(
    r"(?:(?:python3?|\{sys\.executable\}) -m |uv )?pip3? install (.*?)"
    r"(?: +(?:[12&]?> ?/dev/null|2>&1|\| ?tail[ \w-]*))* *"
)
_IDLE_OPTION = _re.compile(
    r"-[qU]+|--(?:quiet|upgrade|user|system|no-cache-dir|break-system-packages"
    r"|disable-pip-version-check|no-warn-script-location)"
)
_REQUIREMENT = _re.compile(r"([A-Za-z0-9][\w.-]*)(?:\[[\w,.-]+\])?(?:[<>=!~]=?[\w.*+,<>=!~]+)?")


class Rewritten:
    """A source as Python, and what its magics will need installed."""

    def __init__(self, source: str, first_line: int = 1) -> None:
        # Code within magics, whose imports count too.
        self.snippets: list[str] = []
        # The Python files that commands name.
        self.scripts: list[str] = []
        # The plain `pip install` commands, with the packages that each names.
        self.installs: dict[str, list[str]] = {}
        # The folders that %cd goes to.
        self.folders: list[str] = []
        self.changed = False
        parts, at = ["\n" * (first_line - 1)], 0
        while at < len(source):
            python, at = self._statement(source, at)
            parts.append(python)
        self.python = "".join(parts)

    def _statement(self, source: str, at: int) -> tuple[str, int]:
        """Give the Python for the statement that starts at that index, and where it ends."""
        if match := _CELL_MAGIC.match(source, at):
            name, line, body = match[1], match[2].strip(), source[match.end() :]
            self.changed = True
            if name in (*_PYTHON_MAGICS, "python", "python3"):
                self._include(body)
            elif name in ("bash", "sh"):
                self._note_scripts(body)
            return f"{NOTEBOOK}.run_cell_magic({name!r}, {line!r}, {body!r})\n", len(source)
        if match := _HELP.match(source, at):
            self.changed = True
            call = f"{NOTEBOOK}.run_line_magic('pinfo', {match[2] or match[3]!r})"
            return match[1] + call, match.end()
        if match := _ESCAPE.match(source, at):
            self.changed = True
            text = match["text"].replace("\\\n", " ").strip()
            call = self._call(match["mark"] or "!", text, match["indent"], match["target"])
            python = f"{match['indent']}{match['target'] or ''}{NOTEBOOK}.{call}"
            return python + "\n" * match["text"].count("\n"), match.end()
        end = _end_of_statement(source, at)
        return source[at:end], end

    def _call(self, mark: str, text: str, indent: str, target: "str | None") -> str:
        # An indented one may never run.
        if not indent and not target and (packages := _plain_install(text)) is not None:
            self.installs[" ".join(text.split())] = packages
        self._note_scripts(text)
        if mark != "%":
            return f"{'getoutput' if target or mark == '!!' else 'system'}({text!r})"
        name, _, line = text.partition(" ")
        if name in _PYTHON_MAGICS:
            self._include(line.strip())
        elif name == "cd":
            self.folders.append(line.strip().removeprefix("-q ").strip("'\" "))
        return f"run_line_magic({name!r}, {line.strip()!r})"

    def _include(self, code: str) -> None:
        inner = Rewritten(code)
        self.snippets += inner.python, *inner.snippets
        self.scripts += inner.scripts
        self.folders += inner.folders
        self.installs.update(inner.installs)

    def _note_scripts(self, command: str) -> None:
        words = (word.strip("'\";") for word in command.split())
        self.scripts += (word for word in words if word.endswith(".py"))


def _end_of_statement(source: str, at: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, at):
        text = token[0]
        depth += (text in ("(", "[", "{")) - (text in (")", "]", "}"))
        if text == "\n" and depth <= 0:
            return int(token.end())
    return len(source)


def _plain_install(command: str) -> "list[str] | None":
    """Give the packages of a `pip install` that names nothing else, or None."""
    match = _PIP_INSTALL.fullmatch(" ".join(command.partition(" #")[0].split()))
    if not match:
        return None
    packages = []
    for quoted in match[1].split():
        word = quoted.strip("'\"")
        requirement = _REQUIREMENT.fullmatch(word)
        if requirement and not word.endswith((".whl", ".gz", ".zip")):
            # Notebooks ask for these out of habit, and go on when pip refuses.
            if requirement[1] not in stdlib.NAMES and requirement[1] not in ("pip", "sklearn"):
                packages.append(word)
        elif not _IDLE_OPTION.fullmatch(word):
            return None
    return packages
