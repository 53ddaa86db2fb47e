"""Put the routes, the page and the guard together, and listen."""

import logging
import mimetypes
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from tagstream.errors import TagstreamError
from tagstream.web.guard import Guard, is_loopback
from tagstream.web.problems import RESPONSES, report_problems
from tagstream.web.routes import annif, item, labels, overview, tagging
from tagstream.web.service import Service

log = logging.getLogger("tagstream")

STATIC = Path(__file__).parent / "static"
MAX_CONNECTIONS = 512
SHUTDOWN_SECONDS = 10

# Windows takes these from its registry, where scripts are often entered as plain text.
mimetypes.add_type("text/javascript", ".js")


def create_app(service: Service, token: str | None = None) -> FastAPI:
    """The application. It closes the service when it shuts down."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.warm_up()
        yield
        service.close()

    app = FastAPIOffline(
        title="tagstream",
        summary="Tag texts and images with every fitting label.",
        version=version("tagstream"),
        redoc_url=None,
        lifespan=lifespan,
        responses=RESPONSES,
    )
    app.state.service = service
    for routes in (tagging, labels, annif, overview, item):
        app.include_router(routes.router)
    app.add_route("/", lambda _: FileResponse(STATIC / "index.html"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(Guard, token=token)
    report_problems(app)
    return app


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if not token and not is_loopback(host):
        raise TagstreamError(
            f"Other machines could reach {host or 'every address'}: "
            "set TAGSTREAM_TOKEN to a long secret, or leave out --host."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise TagstreamError(
            f"Cannot listen: {error.strerror or error}. Give another --port or --host."
        ) from error
    # Connections inherit this. Without it, each body waits 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C."""
    host, port = listener.getsockname()[:2]
    log.info(
        "Serving on http://%s:%d/ (Ctrl-C stops it).", f"[{host}]" if ":" in host else host, port
    )
    config = uvicorn.Config(
        app,
        ws="none",
        log_level="error",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    uvicorn.Server(config).run([listener])
