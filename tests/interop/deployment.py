"""Other people's programs for the sign-in tests: npm's oidc-provider, and nginx with the shipped config."""

import asyncio
import datetime
import ipaddress
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from course_helpers.files.course import SERVERS

HERE = Path(__file__).parent
MAIN_CONFIG = """
daemon off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    include tickets.conf;
}
"""


@contextmanager
def process(command, **options):
    with subprocess.Popen(command, text=True, **options) as child:
        try:
            yield child
        finally:
            child.terminate()


class Provider:
    """servers/oidc_provider.mjs, used through its terminal as a learner uses it."""

    def __init__(self, child):
        self.child = child
        self.read_step()

    def read_step(self):
        for line in self.child.stdout:
            if line.startswith("http://"):
                self.url = line.strip()
            if line.startswith("Step "):
                self.step = int(line.split()[1])
                return
        raise AssertionError("The provider stopped.")

    def press_enter(self):
        print(file=self.child.stdin, flush=True)
        self.read_step()


@contextmanager
def running_provider(folder, command):
    shutil.copy(SERVERS / "oidc_provider.mjs", folder)
    (folder / "node_modules").symlink_to(HERE / "node_modules")
    with process(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        yield Provider(child)


class Person:
    """Fills in oidc-provider's own login and consent pages. `consents` has one entry for each consent."""

    def __init__(self, name, allows=True):
        self.name = name
        self.allows = allows
        self.consents = []

    async def visit(self, link):
        async with httpx2.AsyncClient(follow_redirects=True, trust_env=False) as browser:
            page = await browser.get(link)
            while "<form" in page.text:
                prompt = re.search('name="prompt" value="(.+?)"', page.text)[1]
                if prompt == "consent":
                    self.consents.append(page.text)
                if prompt == "consent" and not self.allows:
                    page = await browser.get(re.search('href="([^"]+/abort)"', page.text)[1])
                else:
                    form = {"prompt": prompt, "login": self.name, "password": "any"}
                    page = await browser.post(page.url, data=form)

    def open(self, link):
        """In place of `webbrowser.open`, which the SDK calls in a thread."""
        asyncio.run(self.visit(link))


def write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    builder = builder.add_extension(x509.SubjectAlternativeName([address]), critical=False)
    pem = serialization.Encoding.PEM
    (folder / "certificate.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "key.pem").write_bytes(private)


class Nginx:
    """The port is bound here, and nginx inherits the socket. So the URL is known first, with no race."""

    def __init__(self, folder):
        self.folder = folder
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"https://{self.address}/mcp"
        self.certificate = str(folder / "certificate.pem")
        write_certificate(folder)

    @contextmanager
    def running(self, first, second, mistakes=None):
        """Runs the shipped config in front of two URLs. `mistakes` maps a text in it to a wrong text."""
        config = (SERVERS / "tickets_project" / "nginx.conf").read_text("utf-8")
        changes = {
            "listen 443": f"listen {self.address}",
            "127.0.0.1:8001": httpx2.URL(first).netloc.decode(),
            "127.0.0.1:8002": httpx2.URL(second).netloc.decode(),
            "/etc/ssl/tickets": str(self.folder),
        }
        for old, new in (changes | (mistakes or {})).items():
            assert old in config
            config = config.replace(old, new)
        (self.folder / "tickets.conf").write_text(config, "utf-8")
        (self.folder / "nginx.conf").write_text(MAIN_CONFIG, "utf-8")

        program = shutil.which("nginx", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
        assert program, "These tests need nginx. On Debian: apt-get install nginx"
        command = [program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]
        inherit = {"env": {"NGINX": f"{self.listener.fileno()};"}, "pass_fds": [self.listener.fileno()]}
        self.listener.setblocking(False)
        with process(command, **inherit):
            yield
