"""The HTTP API and its guards, against a server of our own on loopback."""

import http.server
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

import advnoise
from benchmarks.server import api_client
from tests.support import CAT, COFFEE


@pytest.fixture(scope="module")
def call(server, tmp_path_factory):
    with closing(api_client(server, tmp_path_factory.mktemp("downloads"))) as connected:
        yield lambda photo, **arguments: connected.predict(photo, api_name="/attack", **arguments)


def test_simultaneous_calls_each_get_the_librarys_file(call, tiny):
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(lambda photo: call(handle_file(photo), target=" Zebras"), [CAT, COFFEE])
    for photo, (path, fields) in zip([CAT, COFFEE], answers, strict=True):
        alone = advnoise.attack(photo, "zebra", model=tiny)
        assert Image.open(path).tobytes() == alone.image.tobytes()
        assert (fields["success"], fields["l2"]) == (True, alone.l2)


def test_a_true_label_is_left(call, tiny):
    label = advnoise.classify(CAT, tiny)[0].label
    _, fields = call(handle_file(CAT), true_label=label)
    assert fields["true_label"] == label != fields["label"]


def test_a_missed_goal_has_no_file(call, tiny):
    hardest = advnoise.classify(CAT, tiny)[-1].label
    path, fields = call(
        handle_file(CAT), target=hardest, method="pgd", step_size=0.01, iterations=1
    )
    assert (path, fields["success"], fields["output"]) == (None, False, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "zebr"}, "Nearest.*zebra"),
        ({"iterations": 0}, "1 to 500,"),
        ({"iterations": 501}, "1 to 500,"),
        ({"iterations": 50_000}, "1 to 500,"),
        ({"threshold": "high"}, "Threshold must be a number"),
        ({"method": "x"}, "minimal"),
        ({"photo": str(CAT)}, "handle_file"),
        ({"photo": None}, "Send a photo"),
    ],
)
def test_bad_calls_name_the_cause(call, arguments, cause):
    with pytest.raises(AppError, match=cause):
        call(**{"photo": handle_file(CAT)} | arguments)


def test_an_oversized_file_is_refused_by_its_size(call, tmp_path):
    with open(shutil.copy(CAT, tmp_path), "ab") as file:  # noqa: PTH123
        file.truncate(101_000_000)
    with pytest.raises(ValueError, match="maximum file size of 100000000 bytes"):
        call(handle_file(file.name))


def test_the_footers_snippet_runs_and_its_outputs_have_names(server, tmp_path, monkeypatch):
    info = httpx.get(f"{server.url}/gradio_api/info").json()["named_endpoints"]
    assert list(info) == ["/attack"]
    assert [output["label"] for output in info["/attack"]["returns"]] == ["result", "figures"]
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    snippet = info["/attack"]["code_snippets"]["python"].replace(
        f'Client("{server.url}"',
        f"Client({server.url!r}, download_files=folder, analytics_enabled=False",
    )
    exec(snippet, names := {"folder": tmp_path})
    names["client"].close()
    assert names["result"][1]["success"]


def test_values_by_position_may_stop_short(server):
    api = f"{server.url}/gradio_api/call/attack"
    event = httpx.post(api, json={"data": ["example:cat", "zebra", "pgd"]}).json()["event_id"]
    assert '"target": "zebra"' in httpx.get(f"{api}/{event}", timeout=30).text


def test_it_listens_on_loopback_only(server):
    sockets = psutil.Process(server.pid).net_connections()
    assert {found.laddr.ip for found in sockets if found.status == "LISTEN"} == {"127.0.0.1"}


def test_it_neither_fetches_addresses_nor_opens_other_files(server, call, tmp_path):
    visits, api = [], f"{server.url}/gradio_api"

    class Mock(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            visits.append(self.path)

    secret = shutil.copy(CAT, tmp_path)
    (inside,) = server.files.glob("advnoise-*")
    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{mock.server_port}/photo.png"
        with pytest.raises(ValueError, match="opens no addresses"):
            call(handle_file(address))
        for path in (address, secret, f"{inside}/a/b/c/../../../{os.path.relpath(secret, inside)}"):
            file = {"path": path, "meta": {"_type": "gradio.FileData"}}
            answers = [
                httpx.post(f"{api}/call/attack", json={"data": [file]}),
                httpx.post(f"{api}/call/v2/attack", json={"photo": file}),
                *(httpx.get(f"{api}/{route}{path}") for route in ("file=", "file/", "proxy=")),
            ]
            assert [answer.status_code for answer in answers] == [403] * 5
            with pytest.raises(AppError, match="opens no addresses"):
                call(path)
        mock.shutdown()
    assert not visits
    assert httpx.get(f"{api}/deep_link?session_hash=x").status_code == 403


def in_chunks(start, megabytes):
    yield start
    yield from [bytes(10**6)] * megabytes


@pytest.mark.parametrize("route", ["login", "gradio_api/queue/join", "gradio_api/component_server"])
@pytest.mark.parametrize("method", ["POST", "GET"])
def test_every_routes_body_is_counted(server, route, method):
    answer = httpx.request(method, f"{server.url}/{route}", content=in_chunks(b"{", 1))
    assert (answer.status_code, answer.json()["detail"][-7:]) == (413, "100 kB.")


@pytest.mark.parametrize(("part", "cause"), [('"files"; filename="a"', "100 MB"), ('"x"', "size")])
def test_an_upload_in_chunks_is_counted(server, part, cause):
    start = f"--edge\r\nContent-Disposition: form-data; name={part}\r\n\r\n".encode()
    answer = httpx.post(
        f"{server.url}/gradio_api/upload",
        content=in_chunks(start, 102),
        headers={"content-type": "multipart/form-data; boundary=edge"},
        timeout=30,
    )
    assert answer.is_client_error
    assert cause in answer.text
    assert not list(server.files.rglob("a"))
