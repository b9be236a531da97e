"""An S3 server on loopback that records its requests."""

import itertools
import logging
import os
import threading
from typing import NamedTuple
from unittest import mock

import pytest

NUMBERS = itertools.count()


class Request(NamedTuple):
    method: str
    key: str  # empty for a listing
    range: str | None  # "0-99" or "-100"
    query: str
    sent: int  # bytes in the answer


class Server:
    """Answers as moto does, unless `intercept(method, key, query)` gives an HTTP status."""

    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        self.requests = []
        self.intercept = None
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._lock = threading.Lock()  # moto's objects have one read position
        self.http = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()

    def _answer(self, environ, start_response):
        from werkzeug.wrappers import Response

        method, query = environ["REQUEST_METHOD"], environ["QUERY_STRING"]
        key = environ["PATH_INFO"].lstrip("/").partition("/")[2]
        if status := self.intercept and self.intercept(method, key, query):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            response = Response("<Error><Code>AccessDenied</Code></Error>", status)
        else:
            with self._lock:
                response = Response.from_app(self._moto, environ, buffered=True)
        byte_range = environ.get("HTTP_RANGE", "").removeprefix("bytes=") or None
        sent = sum(map(len, response.response))
        self.requests.append(Request(method, key, byte_range, query, sent))
        start_response(response.status, response.headers.to_wsgi_list())
        return response.response


class Bucket:
    """`options` are for `storage_options=`, and `filesystem` is the one that they give.

    `put`, `get`, `keys` and `uploads` go around fsspec's caches, and are not recorded.
    """

    def __init__(self, server, client):
        import s3fs

        self.server, self._client = server, client
        self.name = f"bucket-{next(NUMBERS)}"
        self.options = {
            "endpoint_url": server.endpoint,
            "key": "dummy",
            "secret": "dummy",
            "client_kwargs": {"region_name": "us-east-1"},
        }
        self.filesystem = s3fs.S3FileSystem(**self.options)
        client.create_bucket(Bucket=self.name)
        server.requests.clear()

    def url(self, key=""):
        return f"s3://{self.name}/{key}"

    def of_pyarrow(self, **options):
        from pyarrow.fs import S3FileSystem

        account = {"access_key": "dummy", "secret_key": "dummy", "region": "us-east-1"}
        return S3FileSystem(endpoint_override=self.server.endpoint, **account, **options)

    def put(self, key, data):
        self.call("put_object", Key=key, Body=data)
        return self.url(key)

    def get(self, key):
        return self.call("get_object", Key=key)["Body"].read()

    def keys(self):
        return [entry["Key"] for entry in self.call("list_objects_v2").get("Contents", [])]

    def uploads(self):
        return [entry["Key"] for entry in self.call("list_multipart_uploads").get("Uploads", [])]

    def take_requests(self):
        """Those answered since the last call."""
        taken, self.server.requests = self.server.requests, []
        return taken

    def call(self, method, **arguments):
        earlier = self.take_requests()
        intercept, self.server.intercept = self.server.intercept, None
        result = getattr(self._client, method)(Bucket=self.name, **arguments)
        self.server.requests, self.server.intercept = earlier, intercept
        return result


@pytest.fixture(scope="session")
def s3_server():
    """With an environment in which botocore finds no account, and asks no other host for one."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "FSSPEC_"))
    }
    isolated = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "no_proxy": "127.0.0.1",
    }
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with mock.patch.dict(os.environ, kept | isolated, clear=True):
        import botocore.session

        server = Server()
        os.environ["AWS_ENDPOINT_URL"] = server.endpoint
        yield server, botocore.session.Session().create_client("s3", endpoint_url=server.endpoint)
        server.http.shutdown()


@pytest.fixture
def s3(s3_server):
    """A new, empty bucket."""
    server, client = s3_server
    # Without these, a client would look for an account on another host.
    assert os.environ.get("AWS_ACCESS_KEY_ID") == "dummy"
    assert os.environ.get("AWS_EC2_METADATA_DISABLED") == "true"
    yield Bucket(server, client)
    server.intercept = None


@pytest.fixture
def memory():
    """fsspec's filesystem in memory, emptied afterwards."""
    import fsspec

    filesystem = fsspec.filesystem("memory")
    yield filesystem
    filesystem.store.clear()
    filesystem.pseudo_dirs[:] = [""]
