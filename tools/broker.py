"""A real Apache Kafka broker on loopback, for tests, benchmarks and faults. It needs Java and Maven."""

import base64
import shutil
import socket
import subprocess
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).parent.parent
JARS = ROOT / ".cache" / "kafka"


def available() -> bool:
    return bool(shutil.which("java") and (JARS.is_dir() or shutil.which("mvn")))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def fetch_jars() -> None:
    if not JARS.is_dir():
        partial = JARS.with_suffix(".partial")
        pom = ROOT / "tools" / "kafka" / "pom.xml"
        subprocess.run(
            ["mvn", "-q", "-B", "-f", pom, "dependency:copy-dependencies", f"-DoutputDirectory={partial}"], check=True
        )
        partial.rename(JARS)


class Broker:
    """One KRaft node. `listeners` adds listeners by name and protocol, and `properties` any other setting."""

    def __init__(
        self,
        folder: Path,
        properties: dict[str, object] | None = None,
        listeners: dict[str, str] | None = None,
        format_arguments: tuple[str, ...] = (),
        tuned: bool = False,
    ) -> None:
        fetch_jars()
        protocols = {"PLAINTEXT": "PLAINTEXT", **(listeners or {}), "CONTROLLER": "PLAINTEXT"}
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"]
        self.folder = folder
        self._process: subprocess.Popen | None = None
        # The quick compiler alone starts sooner; a benchmark wants the full one.
        self._java = [
            "java",
            "-Xmx1g",
            "-XX:+UseSerialGC",
            *([] if tuned else ["-XX:TieredStopAtLevel=1"]),
            "-cp",
            f"{JARS}/*",
        ]
        self._java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2**23,
            "log.index.size.max.bytes": 2**20,
            **(properties or {}),
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._config = folder / "server.properties"
        self._config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        cluster = base64.b32encode(uuid.uuid4().bytes).decode()[:21] + "A"
        command = [
            *self._java,
            "kafka.tools.StorageTool",
            "format",
            "-t",
            cluster,
            "-c",
            self._config,
            *format_arguments,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        from confluent_kafka import KafkaException
        from confluent_kafka.admin import AdminClient

        log = self.folder / "broker.log"
        with log.open("a") as output:
            self._process = subprocess.Popen([*self._java, "kafka.Kafka", self._config], stdout=output, stderr=output)
        admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 300})
        deadline = time.monotonic() + 180
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                if admin.list_topics(timeout=1).brokers:
                    return
            except KafkaException:
                time.sleep(0.2)
        self.kill()
        raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def __enter__(self) -> "Broker":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
