"""Drives serve --api judge0 with Judge0's own SDK. The server's URL is the only argument."""

import json
import os
import sys
from urllib.parse import urlsplit

import httpx
import judge0
from judge0 import File, Filesystem, Status, Submission


def expect(what: str, got: object, want: object) -> None:
    if got != want:
        sys.exit(f"{what}: got {got!r}, want {want!r}")
    print("ok:", what)


def connect(url: str) -> judge0.Client:
    """Points both of the SDK's flavours here, since it goes to a hosted service for any other."""
    server = urlsplit(url)
    for flavour in ("CE", "EXTRA_CE"):
        os.environ[f"JUDGE0_{flavour}_ENDPOINT"] = f"http://127.0.0.1:{server.port}"
        os.environ[f"JUDGE0_{flavour}_AUTH_HEADERS"] = json.dumps({"X-Auth-Token": server.password})
    return judge0.get_client()


def run_one(client: judge0.Client) -> None:
    source = "import sys; print(input() * 40, sys.argv[1:])"
    done = judge0.run(
        client=client,
        source_code=source,
        language=judge0.PYTHON,
        stdin="é",
        command_line_arguments="a 'b c'",
        cpu_time_limit=2,
        memory_limit=64000,
    )
    expect("status", done.status, Status.ACCEPTED)
    expect("stdout", done.stdout, "é" * 40 + " ['a', 'b c']\n")
    expect("the fields come back", (done.source_code, done.cpu_time_limit), (source, 2.0))
    expect("figures", done.memory > 0 and done.finished_at >= done.created_at, True)

    # The SDK takes a token that it is given only if that is a version 4 UUID.
    again = client.get_submission(Submission(token=done.token), fields=["stdout"])
    expect("a stored token", again.stdout, done.stdout)


def run_cases(client: judge0.Client) -> None:
    cases = [(str(n), str(2 * n)) for n in range(21)] + [("1", "3")]
    results = judge0.run(
        client=client, source_code="read n; echo $((2 * n))", language=judge0.BASH, test_cases=cases
    )
    statuses = [result.status for result in results]
    expect("two batches", statuses, [Status.ACCEPTED] * 21 + [Status.WRONG_ANSWER])


def run_languages(client: judge0.Client) -> None:
    project = Filesystem(content=[File(name="run", content="echo 3")])
    submissions = [
        Submission(source_code="console.log(1)", language=judge0.JAVASCRIPT),
        Submission(source_code="int main() { oops }", language=judge0.C),
        Submission(source_code="", language=judge0.MULTI_FILE, additional_files=project),
    ]
    queued = judge0.async_run(client=client, submissions=submissions)
    results = judge0.wait(client=client, submissions=queued)
    expect("languages", [result.stdout for result in results], ["1\n", None, "3\n"])
    expect("a compiler's errors", "oops" in results[1].compile_output, True)
    for alias in ("CPP", "CPP_CLANG", "C_CLANG", "GO", "JAVA", "JAVA_JDK", "RUST", "TYPESCRIPT"):
        expect(alias, client.is_language_supported(getattr(judge0, alias)), True)


def be_refused(client: judge0.Client) -> None:
    refusal = None
    try:
        judge0.run(client=client, source_code=":", language=judge0.BASH, callback_url="/done")
    except httpx.HTTPStatusError as error:
        refusal = error.response.status_code, list(error.response.json())
    expect("a callback", refusal, (422, ["callback_url"]))


def main() -> None:
    client = connect(sys.argv[1])
    expect("statuses", [status["id"] for status in client.get_statuses()], list(Status))
    expect("a language", client.get_language(71).source_file, "script.py")
    for part in (run_one, run_cases, run_languages, be_refused):
        part(client)


if __name__ == "__main__":
    main()
