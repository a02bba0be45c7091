"""Reaching an address over HTTP: the client that every feature uses, and words for when nothing answers."""

import ipaddress
import re
import ssl
from collections.abc import Mapping
from typing import Any

import httpx2

from course_helpers.errors import CourseError, UnencryptedSecret
from course_helpers.running.launch import require_text
from course_helpers.secrets import HIDDEN, Hider, is_secret, replace_secrets
from course_helpers.text import one_line

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
HEADER_VALUE = re.compile(r"[ -~]*")  # printable ASCII
CHALLENGE_FIELD = re.compile(r'(?P<name>[\w-]+) *= *(?P<value>"(?:\\.|[^"\\])*"|[^\s,]*)')


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def parse_url(text: str) -> httpx2.URL:
    # The message does not repeat the text, because it may hold a secret.
    not_a_url = CourseError("That is not a URL.\nIt should look like http://HOST:PORT/mcp.")
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        raise not_a_url from None
    if not url.host:
        raise not_a_url
    return url


def public_address(url: httpx2.URL) -> str:
    """`url` without the parts that may hold a secret."""
    address = str(url.copy_with(userinfo=b"", query=None, fragment=None))
    return replace_secrets("", address, lambda label, secret: HIDDEN)


def require_encryption(
    url: httpx2.URL, headers: Mapping[str, str], *, signs_in: bool = False, allow_http: bool = False
) -> None:
    """Refuse to send a secret over plain HTTP to another machine, unless the user allowed that."""
    if url.scheme == "https" or is_loopback(url.host) or allow_http:
        return
    has_secret_header = any(is_secret(name, value) for name, value in headers.items())
    if signs_in or has_secret_header or is_secret("", str(url)):
        raise UnencryptedSecret(
            f"Nothing was sent to {public_address(url)}. That address starts with http:// and is on another "
            "machine, so anyone on the network could read your secret.\n"
            "Use https://. If you trust this network, add allow_http=True in Python, or --allow-http."
        )


def http_client(url: str | httpx2.URL, **options: Any) -> httpx2.AsyncClient:
    """A client for `url`. It uses your certificates, and your proxy unless `url` is on this machine."""
    url = httpx2.URL(url)
    try:
        # Loading the certificates takes a moment. Plain HTTP needs none, unless a sign-in leads elsewhere.
        if url.scheme == "http" and not options.get("auth"):
            verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        else:
            verify = httpx2.create_ssl_context()
        return httpx2.AsyncClient(verify=verify, trust_env=not is_loopback(url.host), **options)
    except OSError as error:
        raise CourseError(f"The certificates cannot be read: {error}\nCheck SSL_CERT_FILE.") from None
    except (ValueError, httpx2.InvalidURL):  # its text may hold the proxy's password
        raise CourseError(
            "ALL_PROXY, HTTPS_PROXY or HTTP_PROXY names a proxy that cannot be used.\n"
            "Start its value with http://, https:// or socks5://, or remove the variable."
        ) from None


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """We check them ourselves, because the library's error for a bad header would quote its value."""
    require_text(headers)
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name) or not HEADER_VALUE.fullmatch(value.strip()):
            raise CourseError(
                "A header holds a character that HTTP does not allow.\n"
                "Paste the header again, on one line and with no accents."
            )
    return {name: value.strip() for name, value in headers.items()}


def challenge_field(header: str, name: str) -> str:
    """One field of a WWW-Authenticate header, such as `scope` in `Bearer scope="read"`. Empty if absent."""
    for field in CHALLENGE_FIELD.finditer(header):
        if field["name"].lower() == name.lower():
            return field["value"].strip('"')
    return ""


def has_hung_up(error: BaseException) -> bool:
    """Whether the other end took the request and then closed the connection, for a reason other than TLS."""
    is_cut = _was_caused_by(error, httpx2.RemoteProtocolError, httpx2.ReadError)
    return is_cut and not _was_caused_by(error, ssl.SSLError)


def unreachable(url: httpx2.URL, error: BaseException) -> str:
    """Words for a request that got no HTTP response at all."""
    address = public_address(url)
    reason = one_line(Hider().in_log(str(_causes(error)[-1])), 200)
    if _was_caused_by(error, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {address} is not trusted: {reason}\n"
            "If it comes from a private authority, set SSL_CERT_FILE to that authority's .pem file."
        )
    if _was_caused_by(error, ssl.SSLError):
        return (
            f"{address} does not use HTTPS: {reason}\n"
            "Check the port, and check whether the address should start with http://."
        )
    if has_hung_up(error):
        return (
            f"{address} closed the connection without an answer.\n"
            "Look at the server's log, and at the log of any proxy in front of it."
        )
    if is_loopback(url.host):
        return f"Nothing answers at {address}.\nStart the server, or check the address."
    return f"Nothing answers at {address}: {reason}\nCheck the address, your network and HTTPS_PROXY."


def proxy_gave_up(url: httpx2.URL, status: int | None) -> str:
    """Words for HTTP 502 or 504. `status` is None if the connection was cut before the answer was whole."""
    address = public_address(url)
    raise_limit = "increase the proxy's time limit (proxy_read_timeout in nginx)"
    may_have_run = "The request may still have run, so check before you repeat it."
    if status == 502:
        return (
            f"A proxy in front of {address} got no answer from the server behind it (HTTP 502).\n"
            f"Check that the proxy can reach that server. If only slow calls fail, {raise_limit}."
        )
    if status == 504:
        return (
            f"A proxy in front of {address} reached its time limit before the server answered (HTTP 504). "
            f"{may_have_run}\nTo allow slow calls, {raise_limit}."
        )
    return (
        f"The connection to {address} was cut before the answer arrived. The usual cause is a proxy's time "
        f"limit. {may_have_run}\n"
        f"To allow slow calls, {raise_limit}. If there is no proxy, check that the server still runs."
    )


def _was_caused_by(error: BaseException, *kinds: type[BaseException]) -> bool:
    return any(isinstance(cause, kinds) for cause in _causes(error))


def _causes(error: BaseException) -> list[BaseException]:
    """`error`, then the error that led to it, and so on."""
    causes = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    return causes
