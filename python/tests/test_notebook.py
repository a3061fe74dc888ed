import base64
import json

import pytest
from IPython.core.formatters import DisplayFormatter
from proxy import answer, passes

from sandpit import Sandpit

pytest_plugins = ["client_fixtures"]

DRAW = """
import struct, zlib
def draw(path, grey):
    def chunk(kind, data):
        check = struct.pack('>I', zlib.crc32(kind + data))
        return struct.pack('>I', len(data)) + kind + data + check
    head = chunk(b'IHDR', struct.pack('>2I5B', 1, 1, 8, 0, 0, 0, 0))
    pixels = chunk(b'IDAT', zlib.compress(bytes([0, grey])))
    with open(path, 'wb') as file:
        file.write(b'\\x89PNG\\r\\n\\x1a\\n' + head + pixels + chunk(b'IEND', b''))
"""


def shown(value):
    """What a notebook would save."""
    bundle, _ = DisplayFormatter().format(value)
    return json.loads(json.dumps(bundle, ensure_ascii=False).encode())


def test_pictures_outlast_the_server_and_a_sessions_next_call():
    with Sandpit() as pit, pit.session() as session:
        first = session.run(DRAW + "draw('a.png', 1); draw('b.png', 2)")
        drawn = [session.download(name) for name in ("a.png", "b.png")]
        second = session.run("draw('a.png', 3)")
    bundle = shown(first)
    assert base64.b64decode(bundle["image/png"]) == drawn[0] != second.pictures["a.png"]
    for picture in drawn:
        assert "data:image/png;base64," + base64.b64encode(picture).decode() in bundle["text/html"]


def test_streams_waits_and_maps_have_pictures_too(pit):
    code = DRAW + "draw('a.png', 1)"
    results = [
        list(pit.stream(code))[-1].result,
        pit.wait(pit.run(code, wait_ms=1)),
        *pit.map([{"language": "python", "code": code}]),
    ]
    assert ["image/png" in shown(result) for result in results] == [True] * 3


@pytest.mark.parametrize("tests", [False, True])
def test_what_a_program_wrote_stays_text(pit, tests):
    code = """
svg = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
open('"><script>.svg', 'w').write(svg)
print('<script>' * 100_000)
raise ValueError('<script>')
"""
    result = pit.run_tests(code, cases=[{}]) if tests else pit.run(code)
    bundle = shown(result)
    assert set(bundle) == {"text/plain", "text/html"}
    assert "&lt;script&gt;" in bundle["text/html"]
    assert "<script" not in bundle["text/html"]
    assert ("image/svg+xml" in bundle["text/html"]) is not tests
    assert len(bundle["text/html"]) < 100_000


def test_a_picture_that_cannot_be_fetched_costs_only_a_note(proxy, proxied):
    proxy.faults = [passes, answer(404, {"status": "refused", "error": "removed early"})]
    result = proxied.run(DRAW + "draw('a.png', 1)")
    assert result.status == "ok"
    assert "removed early" in shown(result)["text/plain"]
