"""How the environment says that the server is reached: its public address, and the proxies to believe."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from urllib.parse import urlsplit

from foundation.refusals import Refusal

LOOPBACK = "127.0.0.1, ::1"


def public_url(text: str) -> str:
    """The address as a browser writes it in `Origin`; empty when there is none."""
    if not text.strip():
        return ""
    refusal = Refusal("FILMROOM_PUBLIC_URL should look like https://filmroom.example.com, with no path.")
    try:
        url = urlsplit(text.strip().lower().rstrip("/"))
        has_usual_port = url.port == {"http": 80, "https": 443}[url.scheme]
    except (ValueError, KeyError) as error:
        raise refusal from error
    if not url.hostname or url.path or url.query or url.username:
        raise refusal
    return f"{url.scheme}://{url.netloc.rpartition(':')[0] if has_usual_port else url.netloc}"


def host_of(url: str) -> str:
    host = urlsplit(url).hostname or ""
    return f"[{host}]" if ":" in host else host


def trusted_proxies(text: str, *, has_proxy: bool) -> list[IPv4Network | IPv6Network]:
    listed = text or (LOOPBACK if has_proxy else "")
    try:
        return [ip_network(entry, strict=False) for entry in listed.replace(",", " ").split()]
    except ValueError as error:
        raise Refusal(f"FILMROOM_TRUSTED_PROXIES takes addresses and networks such as 10.0.0.0/24: {error}.") from error
