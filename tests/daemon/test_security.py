import subprocess

import pytest

from tests.conftest import need, need_program
from tests.daemon.support import reading
from tools import broker
from tools.deployment import Deployment

PASSWORD, KEY_PASSWORD = "correct-horse-7", "battery-staple-9"


def make_certificate(folder, name, *options):
    command = [need_program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-subj", f"/CN={name}", *options]
    subprocess.run(
        [*command, "-keyout", f"{name}.key", "-out", f"{name}.crt"], cwd=folder, check=True, capture_output=True
    )


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    need(broker.available(), "Java and Maven, to run Apache Kafka")
    folder = tmp_path_factory.mktemp("secured")
    signed = ("-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE")
    make_certificate(folder, "ca", "-nodes", "-addext", "keyUsage=keyCertSign")
    make_certificate(folder, "server", "-nodes", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make_certificate(folder, "client", *signed, "-passout", f"pass:{KEY_PASSWORD}")
    (folder / "server.pem").write_text((folder / "server.key").read_text() + (folder / "server.crt").read_text())
    java = "org.apache.kafka.common.security"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.crt",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl.plain.sasl.jaas.config": f'{java}.plain.PlainLoginModule required user_app="{PASSWORD}";',
        "listener.name.sasl.scram-sha-512.sasl.jaas.config": f"{java}.scram.ScramLoginModule required;",
    }
    scram = ("--add-scram", f"SCRAM-SHA-512=[name=app,password={PASSWORD}]")
    with broker.Broker(folder, properties, {"SASL": "SASL_SSL", "MUTUAL": "SSL"}, scram) as running:
        yield running


def settings(secured, way, **changes):
    files = secured.folder
    sasl = {
        "broker": secured.addresses["SASL"],
        "sasl_username": "app",
        "sasl_password": PASSWORD,
        "sasl_mechanism": way,
    }
    mutual = {
        "broker": secured.addresses["MUTUAL"],
        "ssl_cert_file": files / "client.crt",
        "ssl_key_file": files / "client.key",
        "ssl_key_password": KEY_PASSWORD,
    }
    return {"ssl_ca_file": files / "ca.crt", **(mutual if way == "mutual" else sasl), **changes}


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-512", "mutual"])
def test_the_daemon_works_over_tls_and_logs_no_secret(secured, tmp_path, way):
    with Deployment(secured.address, tmp_path) as deployment:
        worker = deployment.start(**settings(secured, way, log_level="debug")).wait_ready()
        deployment.send("readings", [reading("a", 1)])
        assert deployment.read("forecasts", at_least=1)[0]["device_id"] == "a"
        shown = worker.get("/metrics")
        assert worker.end() == 0
    shown += worker.log.read_text()
    assert PASSWORD not in shown
    assert KEY_PASSWORD not in shown


@pytest.mark.parametrize(
    ("way", "changes", "named"),
    [
        ("PLAIN", {"sasl_password": "wrong-secret"}, "refused the user name or password"),
        ("SCRAM-SHA-512", {"sasl_password": "wrong-secret"}, "refused the user name or password"),
        ("SCRAM-SHA-256", {}, "does not offer SASL SCRAM-SHA-256"),
        ("PLAIN", {"ssl_ca_file": None}, "certificate is not trusted"),
        ("PLAIN", {"sasl_username": None, "sasl_password": "wrong-secret"}, "SASL needs sasl_username"),
        ("mutual", {"ssl_key_password": "wrong-secret"}, "wrong key password"),
        ("mutual", {"ssl_cert_file": None, "ssl_key_file": None}, "the client certificate"),
        ("mutual", {"security_protocol": "PLAINTEXT"}, "check security_protocol"),
    ],
)
def test_a_refused_connection_gets_one_line_with_no_secret(secured, tmp_path, way, changes, named):
    done = Deployment(secured.address, tmp_path).command("run", check=False, **settings(secured, way, **changes))
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert named in line
    assert not any(secret in line for secret in ("wrong-secret", PASSWORD, KEY_PASSWORD))


def test_a_certificate_for_another_host_is_refused(secured, tmp_path):
    by_name = secured.addresses["SASL"].replace("127.0.0.1", "localhost")
    done = Deployment(secured.address, tmp_path).command(
        "run", check=False, **settings(secured, "PLAIN", broker=by_name)
    )
    assert "Hostname mismatch" in done.stderr
