import hashlib
import io
import os
import subprocess
import tracemalloc
import urllib.request

import pytest
from proxy import answer

import sandpit
from sandpit import Sandpit, _downloads

pytest_plugins = ["client_fixtures"]

BINARY = bytes(range(256))


def upload_bytes(pit):
    headers = {"Authorization": f"Bearer {pit.token}"}
    request = urllib.request.Request(pit.url + "/metrics", headers=headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return next(line for line in reply if line.startswith(b"sandpit_upload_bytes"))


def test_files_take_text_bytes_paths_and_uploads(pit, tmp_path):
    script = tmp_path / "script"
    script.write_text("#!/bin/sh\necho ran\n")
    script.chmod(0o755)
    upload = pit.upload(b"uploaded ")
    files = {"a": "é ", "sub/b": BINARY, "c": script, "d": upload, "empty": b""}
    result = pit.run("cat a d empty; ./c; cp sub/b out", "bash", files=files)
    assert result.stdout == "é uploaded ran\n"
    assert pit.download(result, result.files[0]) == BINARY

    listed = [
        {"path": "a", "content": "aGk=", "encoding": "base64"},
        {"path": "b", "upload": upload},
    ]
    assert pit.run("cat a b -", "bash", files=listed, stdin=upload).stdout == "hiuploaded uploaded "
    pit.delete_upload(upload)
    with pytest.raises(sandpit.NotFoundError):
        pit.run("cat", "bash", stdin_upload=upload.upload)
    with pytest.raises(TypeError, match="path"):
        pit.run("pass", files=[script])


def test_what_does_not_fit_in_a_request_is_uploaded_and_then_deleted(pit, tmp_path):
    large = tmp_path / "large"
    large.write_bytes(BINARY * (40 << 12))
    before = upload_bytes(pit)
    result = pit.run("wc -c < large; md5sum", "bash", files={"large": large}, stdin=BINARY)
    assert result.stdout.split()[:2] == [str(40 << 20), hashlib.md5(BINARY).hexdigest()]
    assert upload_bytes(pit) == before


def test_a_large_file_goes_up_and_down_without_entering_memory(pit, tmp_path):
    with open(tmp_path / "in", "wb") as file:
        file.truncate(32 << 20)
    tracemalloc.start()
    try:
        upload = pit.upload(str(tmp_path / "in"))
        result = pit.run("cp a b", "bash", files={"a": upload})
        saved = pit.download(result, "b", to=tmp_path / "new" / "out")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert upload.size == saved.stat().st_size == 32 << 20
    assert peak < 4 << 20


def test_a_pipe_and_an_empty_file_can_be_uploaded(pit):
    with subprocess.Popen(["echo", "piped"], stdout=subprocess.PIPE) as echo:
        assert pit.upload(echo.stdout).size == 6
    assert pit.upload(b"").size == 0


def test_a_local_failure_is_not_taken_for_the_networks(pit, tmp_path):
    class Broken:
        def read(self, size):
            raise BrokenPipeError("local")

    with pytest.raises(BrokenPipeError, match="local"):
        pit.upload(Broken())
    with pytest.raises(FileNotFoundError):
        pit.upload(tmp_path / "missing")
    with pytest.raises(TypeError, match="binary mode"):
        pit.upload(io.StringIO("text"))


def test_an_upload_past_the_quota_is_refused():
    with Sandpit(upload_quota="1MiB") as pit, pytest.raises(sandpit.RefusedError) as raised:
        pit.upload(bytes(20 << 20))
    assert raised.value.http_status == 413


def test_a_folder_gets_inert_names_and_keeps_what_it_has(pit, tmp_path):
    result = pit.run("mkdir .git sub; echo 1 | tee .git/config 'sub/a b&%41é#' AGENTS.md", "bash")
    saved = pit.download_all(result, tmp_path)
    names = {str(path.relative_to(tmp_path)) for path in saved}
    assert names == {"_git.inert/config", "AGENTS.md.inert", "sub/a b&%41é#"}
    saved[0].write_text("mine")
    with pytest.raises(FileExistsError):
        pit.download(result, result.files[0], to=tmp_path)
    assert saved[0].read_text() == "mine"
    pit.download_all(result, tmp_path, overwrite=True)
    assert saved[0].read_text() == "1\n"


def test_a_link_in_the_folder_is_not_followed(pit, tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    folder.mkdir()
    outside.mkdir()
    (folder / "sub").symlink_to(outside)
    with pytest.raises(ValueError, match="link"):
        pit.download_all(pit.run("mkdir sub; touch sub/a", "bash"), folder, overwrite=True)
    assert os.listdir(outside) == []


def test_names_that_windows_reads_as_more_than_a_name():
    special = ["C:x", "..\\x", "a:stream", "NUL", "com1.txt", "CON .md", ".. ", "a."]
    plain = ["console.txt", "null", "a b.c", ".gitignore"]
    assert [name for name in special + plain if _downloads._is_special(name)] == special


@pytest.mark.parametrize("name", ["../escaped", "a/../../escaped", "{}/escaped", "..%2Fescaped"])
def test_a_path_that_leaves_the_folder_is_refused(proxy, proxied, tmp_path, name):
    (tmp_path / "folder").mkdir()
    proxy.faults = [answer(200, b"x", Sandpit_Save_As=name.format(tmp_path))]
    with pytest.raises(ValueError, match="within a folder"):
        proxied.download("id", "file", to=tmp_path / "folder")
    assert [path.name for path in tmp_path.rglob("*")] == ["folder"]


WINDOWS_TEXT = [b"\xef\xbb\xbf1\n2\n", b"1\r\n2\r\n", "1\r\n2\r\n".encode("utf-16")]


@pytest.mark.parametrize("saved", WINDOWS_TEXT)
def test_a_cases_files_from_windows_are_read_as_in_a_batch(pit, tmp_path, saved):
    path = tmp_path / "case"
    path.write_bytes(saved)
    cases = [
        {"stdin": path, "expected_stdout": "1\n2\n"},
        {"stdin": "1\n2", "expected_stdout": path},
    ]
    tests = pit.run_tests("cat", "bash", cases=cases)
    assert [(case.stdout, case.passed) for case in tests.cases] == [
        ("1\n2\n", True),
        ("1\n2", True),
    ]

    show = "print(open(0, 'rb').read().hex(), end='')"
    exact = pit.run_tests(show, cases=[{"stdin": path}], compare="exact")
    assert exact.cases[0].stdout == pit.run(show, stdin=path).stdout == saved.hex()


@pytest.mark.parametrize("saved", [b"1\n2\r\n", b"1\r\n\0", b"1\r\n\xff"])
def test_a_cases_other_files_keep_their_bytes(pit, tmp_path, saved):
    (tmp_path / "case").write_bytes(saved)
    show = "print(open(0, 'rb').read().hex(), end='')"
    assert pit.run_tests(show, cases=[{"stdin": tmp_path / "case"}]).cases[0].stdout == saved.hex()


@pytest.mark.parametrize("options", [{"stdin": "a\udcff"}, {"files": {"a": "\ud800"}}])
def test_a_lone_surrogate_is_not_changed_in_silence(pit, options):
    with pytest.raises(ValueError, match="as bytes"):
        pit.run("pass", **options)
