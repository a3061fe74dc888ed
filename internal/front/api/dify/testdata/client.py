"""Drives a server with the code executor of graphon, Dify's engine. Its argument is the URL."""

import os
import sys
import unittest
from typing import Any

from graphon.dsl import DslCodeSettings, SandboxCodeExecutionError, SandboxCodeExecutor
from graphon.nodes.code.entities import CodeLanguage

URL = sys.argv.pop()


def execute(language: str, code: str, key: str = "", **inputs: object) -> Any:
    key = key or os.environ["SANDPIT_TOKEN"]
    executor = SandboxCodeExecutor(DslCodeSettings(execution_endpoint=URL, execution_api_key=key))
    return executor.execute(language=CodeLanguage(language), code=code, inputs=inputs)


class CodeNode(unittest.TestCase):
    def test_python_with_a_package_and_a_warning(self) -> None:
        code = (
            "import jinja2, warnings\n"
            "def main(name: str) -> dict:\n"
            "    warnings.warn('careful')\n"
            "    return {'text': jinja2.Template('Hi {{ name }}').render(name=name)}"
        )
        self.assertEqual(execute("python3", code, name="世界"), {"text": "Hi 世界"})

    def test_javascript(self) -> None:
        code = "function main({a, b}) { console.error('log'); return {all: [...a, b]} }"
        self.assertEqual(execute("javascript", code, a=[1], b="é"), {"all": [1, "é"]})

    def test_a_failure_shows_its_cause(self) -> None:
        with self.assertRaisesRegex(SandboxCodeExecutionError, "ZeroDivisionError"):
            execute("python3", "def main(): return 1 / 0")
        with self.assertRaisesRegex(SandboxCodeExecutionError, "RangeError: boom"):
            execute("javascript", "function main() { throw new RangeError('boom') }")

    def test_a_wrong_key(self) -> None:
        with self.assertRaisesRegex(SandboxCodeExecutionError, "status code 401"):
            execute("python3", "def main(): return {}", key="wrong")


unittest.main()
