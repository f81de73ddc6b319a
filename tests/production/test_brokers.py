"""`--broker` against a real Redis: with TLS, behind Sentinel, and beside another program's Celery settings."""

import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from kombu.exceptions import OperationalError
from redis import Redis as RedisClient

from partwise.errors import InvalidValue
from partwise.remote.broker import celery_app
from tests.support.runs import printed_by
from tests.support.services import Redis, free_port, program, wait_for, wait_until_listening

PIPELINE = """
    import os
    from partwise import *

    @asset(schedule=None)
    def job():
        print(os.environ.get("CELERY_BROKER_URL"))
"""


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A Redis whose certificate is its own authority, and names 127.0.0.1 but not localhost."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    names = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = [program("openssl"), *request, *names, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis("--tls-port", port, "--tls-auth-clients", "no", *files) as redis:
        wait_until_listening(redis.process, port)
        yield {"port": port, "ca": certificate}


def connect(url):
    with celery_app(url).connection_for_write() as connection:
        return connection.ensure_connection(max_retries=0).default_channel.client.ping()


@pytest.mark.parametrize(
    "url",
    [
        "rediss://:hunter2@127.0.0.1:{port}/0",
        "rediss://:hunter2@localhost:{port}/0?ssl_ca_certs={ca}",
        "amqps://127.0.0.1:{port}",
        "amqps://localhost:{port}?ssl_ca_certs={ca}",
    ],
)
def test_a_certificate_that_is_unknown_or_for_another_name_is_refused(tls, url):
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        connect(url.format(**tls))


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1:{port}/0?ssl_ca_certs={ca}",
        "localhost:{port}/0?ssl_ca_certs={ca}&ssl_check_hostname=false",
        "localhost:{port}/0?ssl_cert_reqs=none",
        "localhost:{port}/0?ssl_cert_reqs=CERT_NONE",
    ],
)
def test_the_url_says_what_to_trust(tls, address):
    assert connect(f"rediss://:hunter2@{address.format(**tls)}")


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("sentinel://:hunter2@127.0.0.1:1/0", "master_name=NAME"),
        ("sentinel://:hunter2@127.0.0.1:1;sentinel://127.0.0.1:2/3?master_name=main", "same password and database"),
        ("sentinel://127.0.0.1:1?master_name=main&ssl_cert_reqs=none", "does not support TLS"),
        ("redis://:hunter2@127.0.0.1:1/0?master_name=main", "has no effect"),
        ("rediss://:hunter2@127.0.0.1:1/0?ssl_cert_reqs=no", "required, optional or none"),
        ("rediss://:hunter2@127.0.0.1:1/0?ssl_ca_certs=absent.pem", "no file"),
    ],
)
def test_a_url_that_cannot_work_is_refused_at_the_start(url, advice):
    with pytest.raises(InvalidValue, match=advice) as refusal:
        celery_app(url)
    assert "hunter2" not in str(refusal.value)


def start_on(project, url):
    project.write(PIPELINE)
    server = project.serve("--executor", "celery", "--broker", url, wait=False)
    project.work(SimpleNamespace(url=url), server, workers=1)
    return server.wait_until_healthy()


@pytest.mark.slow
def test_another_programs_celery_settings_are_left_to_the_tasks(project, redis, tls):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        project.env[f"CELERY_{name}"] = redis.url
    project.env |= dict.fromkeys(["CELERY_CONFIG_MODULE", "CELERY_LOADER", "DJANGO_SETTINGS_MODULE"], "absent")
    server = start_on(project, "rediss://:hunter2@127.0.0.1:{port}/0?ssl_ca_certs={ca}".format(**tls))
    assert printed_by(server, "job") == redis.url.replace("hunter2", "***")
    assert RedisClient.from_url(redis.url).keys() == []


@contextmanager
def sentinel_of(master, folder):
    port, config = free_port(), folder / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass watchword\nsentinel monitor main 127.0.0.1 {master.port} 1\n"
        "sentinel auth-pass main hunter2\nsentinel down-after-milliseconds main 1000\n"
        "sentinel failover-timeout main 5000\n"
    )
    with subprocess.Popen(
        [program("redis-server"), config, "--sentinel"], cwd=folder, stdout=subprocess.DEVNULL
    ) as process:
        try:
            wait_until_listening(process, port)
            yield port
        finally:
            process.kill()


@pytest.mark.fault
def test_tasks_run_through_sentinel_before_and_after_its_master_dies(project):
    following = ["--masterauth", "hunter2", "--dir", project.folder, "--replicaof", "127.0.0.1"]
    with (
        Redis("--dir", project.folder, "--repl-diskless-sync-delay", 0) as master,
        Redis(*following, master.port) as replica,
    ):
        wait_for(lambda: RedisClient.from_url(replica.url).info("replication")["master_link_status"] == "up")
        with sentinel_of(master, project.folder) as port:
            sentinels = ";".join(f"sentinel://:hunter2@127.0.0.1:{each}/0" for each in (free_port(), port))
            server = start_on(project, f"{sentinels}?master_name=main&sentinel_password=watchword")
            assert printed_by(server, "job") == "None"
            master.kill()
            assert printed_by(server, "job") == "None"
    assert "hunter2" not in server.log and "watchword" not in server.log
