"""Reads `--broker`, whose query holds what Celery takes only as settings: TLS, and the master behind Sentinel."""

import ssl
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from partwise.errors import InvalidValue

_SCHEMES = ("redis://", "rediss://", "redis+socket://", "sentinel://", "amqp://", "amqps://")
_SOCKET_OPTIONS = {"socket_connect_timeout": 5, "socket_timeout": 10, "socket_keepalive": True}
_CERT_REQS = {"required": ssl.CERT_REQUIRED, "optional": ssl.CERT_OPTIONAL, "none": ssl.CERT_NONE}
_SENTINEL_EXAMPLE = "sentinel://:password@a:26379/0;sentinel://:password@b:26379/0?master_name=NAME"


def broker_settings(broker: str) -> dict[str, Any]:
    """Return celery's settings for a URL, or for several separated by `;`. An option in one of them holds for all."""
    parts = [url.partition("?") for url in broker.split(";")]
    addresses = [address for address, _, _ in parts]
    if not all(address.startswith(_SCHEMES) for address in addresses):
        raise InvalidValue("--broker must be a URL such as redis://127.0.0.1:6379/0.")
    options = {name: value for _, _, query in parts for name, value in parse_qsl(query)}
    tls = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    settings: dict[str, Any] = {"broker_transport_options": dict(_SOCKET_OPTIONS)}
    if broker.startswith("sentinel://"):
        if tls:
            raise InvalidValue("--broker sentinel:// does not support TLS. Leave out the options that start with ssl_.")
        settings["broker_transport_options"] |= _take_sentinel_options(addresses, options)
    elif tls or broker.startswith(("rediss://", "amqps://")):
        checked = _tls_options(tls)
        settings["broker_use_ssl"] = _for_amqp(checked, addresses) if broker.startswith("amqp") else checked
    if unused := next((name for name in ("master_name", "sentinel_password") if name in options), None):
        raise InvalidValue(f"{unused} in --broker has no effect. Leave it out, or write {_SENTINEL_EXAMPLE}.")
    query = f"?{urlencode(options)}" if options else ""
    return settings | {"broker_url": ";".join(address + query for address in addresses)}


def _take_sentinel_options(addresses: list[str], options: dict[str, str]) -> dict[str, Any]:
    # Celery takes the master's password and database from whichever URL it tried last.
    masters = {(url.username, url.password, url.path) for url in map(urlsplit, addresses)}
    if "master_name" not in options or len(masters) > 1:
        raise InvalidValue(
            "--broker sentinel:// needs the master's name, and the same password and database in each URL. "
            f"Write {_SENTINEL_EXAMPLE}."
        )
    to_sentinels = {**_SOCKET_OPTIONS, "password": options.pop("sentinel_password", None)}
    return {"master_name": options.pop("master_name"), "sentinel_kwargs": to_sentinels}


def _tls_options(given: dict[str, str]) -> dict[str, Any]:
    """Return the options of TLS.

    The certificate and its host name are checked unless the URL says otherwise, which is not Celery's default.
    """
    if (cert_reqs := _CERT_REQS.get(given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_"))) is None:
        raise InvalidValue("ssl_cert_reqs in --broker must be required, optional or none.")
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in given and not Path(given[name]).is_file():
            raise InvalidValue(f"{name} in --broker is {given[name]!r}, which is no file. Give the path of a PEM file.")
    checks_name = given.get("ssl_check_hostname", "true").lower() != "false" and cert_reqs != ssl.CERT_NONE
    return {**given, "ssl_cert_reqs": cert_reqs, "ssl_check_hostname": checks_name}


def _for_amqp(tls: dict[str, Any], addresses: list[str]) -> dict[str, Any]:
    """Return the options of TLS as AMQP's client names them. It checks a host name only if it is given one."""
    options = {name.removeprefix("ssl_"): value for name, value in tls.items()}
    if options.pop("check_hostname"):
        options["server_hostname"], *others = {urlsplit(address).hostname for address in addresses}
        if others:
            raise InvalidValue(
                "--broker amqps:// can check only one host's name. Give one, or ssl_check_hostname=false."
            )
    return options
