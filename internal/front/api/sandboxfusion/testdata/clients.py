"""Drives a server with sandbox-fusion and with verl's reward code. Its argument is the URL."""

import asyncio
import base64
import importlib.metadata
import runpy
import sys
import unittest
from typing import Any

import sandbox_fusion as fusion

URL = sys.argv.pop()
fusion.set_endpoint(URL)
# Importing verl itself would need torch.
REWARD = "verl/utils/reward_score/sandbox_fusion/utils.py"
verl = runpy.run_path(str(importlib.metadata.distribution("verl").locate_file(REWARD)))


def grade(code: str, cases: dict[str, Any], **options: Any) -> list[str]:
    options.setdefault("timeout", 60)
    _, details = verl["check_correctness"](URL + "/run_code", cases, code, **options)
    return [case["status"] for case in details]


class Verl(unittest.TestCase):
    def test_each_class_of_result(self) -> None:
        cases = {"inputs": ["2\n"], "outputs": ["4\n"]}
        examples: list[tuple[str, str, dict[str, Any]]] = [
            ("success", "print(int(input()) * 2)", {}),
            ("wrong_answer", "print(5)", {}),
            ("runtime_error", "1 / 0", {}),
            ("runtime_error", "def (", {}),
            ("runtime_error", "b'x' * (900 << 20); print(4)", {"memory_limit_mb": 64}),
            ("timeout", "while True: pass", {"timeout": 0.3}),
            ("success", 'int main() { __builtin_puts("4"); }', {"language": "cpp"}),
            ("compile_error", "int main() { oops }", {"language": "cpp"}),
            ("compile_timeout", "int main() {}", {"language": "cpp", "timeout": 0.001}),
            ("sandbox_error", "", {"language": "cuda"}),
        ]
        for want, code, options in examples:
            with self.subTest(code):
                self.assertEqual(grade(code, cases, **options), [want])

    def test_the_wrapper_for_a_function(self) -> None:
        code = "class Solution:\n def most(self, a: List[int], n): return Counter(a).most_common(n)"
        cases = {"fn_name": "most", "inputs": ["[7, 7, 1]\n1"] * 2, "outputs": ["[[7, 2]]", "[]"]}
        self.assertEqual(grade(code, cases), ["success", "wrong_answer"])

    def test_more_calls_than_the_queue_holds(self) -> None:
        def grade_one(n: int) -> list[str]:
            return grade("print(-int(input()))", {"inputs": [n], "outputs": [-n]})

        grades = fusion.run_concurrent(grade_one, [[n] for n in range(300)], concurrency=300)
        self.assertEqual(grades, [["success"]] * 300)


class Client(unittest.TestCase):
    def test_stdin_and_files_sync_and_async(self) -> None:
        given = base64.b64encode(b"\x00\xff").decode()
        request = fusion.RunCodeRequest(
            language="python",
            code="open('out', 'wb').write(open('in/a', 'rb').read()); print(input())",
            stdin="hi",
            files={"in/a": given},
            fetch_files=["in/a", "out", "absent"],
        )
        for reply in fusion.run_code(request), asyncio.run(fusion.run_code_async(request)):
            self.assertEqual((reply.status, reply.run_result.stdout), ("Success", "hi\n"))
            self.assertEqual(reply.files, {"in/a": given, "out": given})

    def test_a_compile_error(self) -> None:
        reply = fusion.run_code(fusion.RunCodeRequest(language="cpp", code="oops"))
        names = fusion.SummaryMapping(CompileFailed="compile")
        self.assertEqual(fusion.summary_run_code_result(reply, names), "compile")

    def test_a_url_without_the_token(self) -> None:
        request = fusion.RunCodeRequest(language="python", code="")
        with self.assertRaisesRegex(Exception, "code 401"):
            fusion.run_code(request, endpoint="http://" + URL.split("@")[1], max_attempts=1)


unittest.main()
