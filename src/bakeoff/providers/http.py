"""The one HTTP client. aiohttp is imported by the first request, so a cached run never pays."""

import codecs
import ipaddress
import os
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from bakeoff.core.outcome import CallError
from bakeoff.support import limits, privacy
from bakeoff.support.errors import InvalidError, describe

if TYPE_CHECKING:
    import ssl

    import aiohttp

_KEEP_ALIVE_SECONDS = 60


class Response(Struct, frozen=True):
    """An HTTP response that has been read to its end."""

    status: int
    headers: Mapping[str, str]
    body: bytes
    arrivals: list[tuple[int, float]]
    """For each chunk, the bytes received so far and the milliseconds since the request."""
    charset: str = "utf-8"

    @property
    def text(self) -> str:
        return self.body.decode(self.charset, "replace")


def verify_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InvalidError("must be an address such as `http://127.0.0.1:8000/v1`.")


def verify_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not (name.isascii() and name.replace("-", "").replace("_", "").isalnum()):
            raise InvalidError(f"`{name}` cannot be the name of a header.")
        if not value.isprintable():
            raise InvalidError(f"header `{name}` holds a line break or a control character.")


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _charset(response: "aiohttp.ClientResponse") -> str:
    try:
        return codecs.lookup(response.charset or "utf-8").name
    except LookupError:
        return "utf-8"


def _kept_alive(address: "aiohttp.AddrInfoType") -> socket.socket:
    """Make a socket that probes while idle, or a firewall may drop it while a model thinks."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    # Each system has only some of these options.
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
        with suppress(AttributeError, OSError):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE_SECONDS)
    return connection


class Http:
    """A run's HTTP client, with the system's proxy and certificate settings."""

    def __init__(self) -> None:
        self._proxies: dict[str, str | None] = {}

    @cached_property
    def _session(self) -> "aiohttp.ClientSession":
        import aiohttp

        # The engine bounds connections and time. Cookies would let one case affect the next.
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    @cached_property
    def _tls(self) -> "ssl.SSLContext":
        """A TLS context of our own: aiohttp makes its own at import, perhaps before `.env`."""
        import ssl

        names = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        context = ssl.create_default_context()
        if bundle := next(filter(None, map(os.environ.get, names)), None):
            try:
                context.load_verify_locations(bundle)
            except OSError as error:
                raise CallError(
                    f"cannot read the certificates in {bundle}: {error}", "auth"
                ) from None
        return context

    def open(self) -> None:
        """Pay for the import now, so that it is not counted as the first call's latency."""
        _ = self._session

    def request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> "AbstractAsyncContextManager[aiohttp.ClientResponse]":
        """Start a request, for a caller that reads the reply itself."""
        # A redirect could carry the key to a host that the suite never named.
        return self._session.request(
            method,
            url,
            headers=headers,
            data=body,
            proxy=self._proxy(url),
            ssl=self._tls if url[:6].lower() == "https:" else True,
            allow_redirects=False,
        )

    async def send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        on_chunk: Callable[[int, Mapping[str, str], bytes], None] | None = None,
        is_file: bool = False,
    ) -> Response:
        """Make a request and read all of its reply. A fault on the way is a `CallError`.

        `on_chunk` is given the status, the headers and each chunk as it arrives. `is_file` lifts
        the limit on the reply's size.
        """
        import aiohttp

        started = time.perf_counter()
        try:
            async with self.request(method, url, headers, body) as response:
                content, arrivals = bytearray(), []
                while chunk := await response.content.readany():
                    content += chunk
                    arrivals.append(
                        (len(content), round((time.perf_counter() - started) * 1000, 3))
                    )
                    if len(content) > limits.TEXT_SIZE and not is_file:
                        raise CallError(limits.too_large("the reply"))
                    if on_chunk:
                        on_chunk(response.status, response.headers, chunk)
                charset = _charset(response)
                return Response(
                    response.status, response.headers, bytes(content), arrivals, charset
                )
        except aiohttp.ClientSSLError as error:
            remedy = "For a private certificate authority, set SSL_CERT_FILE"
            raise CallError(f"{error}. {remedy}.", "auth") from None
        except (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError) as error:
            cause = getattr(error, "strerror", None) or f"HTTP {getattr(error, 'status', '?')}"
            proxy = host_of(self._proxy(url) or "")  # The error's own text holds its password.
            message = f"the proxy {proxy} does not connect to {host_of(url)} ({cause})."
            raise CallError(message, "unreachable") from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = getattr(error, "strerror", None) or "no answer"
            message = f"cannot connect to {host_of(url)} ({cause}). Is the server running?"
            raise CallError(message, "unreachable") from None
        except (aiohttp.ClientError, OSError) as error:
            raise CallError(f"the connection broke: {describe(error)}", "server") from None

    def _proxy(self, url: str) -> str | None:
        """Look up a host's proxy once. aiohttp's `trust_env` would do it on every call."""
        origin = "/".join(url.split("/", 3)[:3])
        if origin not in self._proxies:
            from urllib.request import getproxies, getproxies_environment, proxy_bypass

            # A system's "bypass for local addresses" covers `localhost`, but not 127.0.0.1.
            is_local = not getproxies_environment() and _is_loopback(urlsplit(url).hostname or "")
            is_direct = is_local or proxy_bypass(host_of(url))
            proxy = None if is_direct else getproxies().get(urlsplit(url).scheme)
            self._proxies[origin] = proxy if not proxy or "://" in proxy else f"http://{proxy}"
            privacy.remember((proxy or "").rpartition("@")[0].rpartition(":")[2])
        return self._proxies[origin]

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()
