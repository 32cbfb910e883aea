"""How to reach Kafka, and how the loop paces itself."""

from typing import Literal, Self

from pydantic import BaseModel, Field, FilePath, SecretStr, model_validator


class KafkaOptions(BaseModel):
    broker: str = Field("localhost:9092", description="Bootstrap servers, separated by commas")
    prefix: str = Field("fadecast.", pattern=r"^[A-Za-z0-9._-]{1,200}$", description="Starts every topic's name")
    partitions: int | None = Field(None, ge=1, description="Of a new readings topic; 6 unless it exists already")
    replication: int | None = Field(None, ge=1, description="Of new topics; 3, or as many as there are brokers")

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = Field(
        None, description="SASL_SSL when a user name is given, SSL when a certificate is, else PLAINTEXT"
    )
    ssl_ca_file: FilePath | None = None
    ssl_cert_file: FilePath | None = None
    ssl_key_file: FilePath | None = None
    ssl_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None

    session_seconds: float = Field(30, gt=0, description="A worker silent for this long loses its partitions")
    fetch_wait_ms: int = Field(5000, ge=1, le=20_000, description="How long the broker may hold a fetch with no data")
    checkpoint_seconds: float = Field(300, gt=0, description="The oldest that a changed partition's checkpoint gets")
    tick_seconds: float = Field(60, ge=0, description="Between clock ticks; 0 takes ticks from the input topics alone")

    @model_validator(mode="after")
    def _credentials_are_whole(self) -> Self:
        if self.protocol.startswith("SASL") != bool(self.sasl_username and self.sasl_password):
            raise ValueError("SASL needs sasl_username, sasl_password and a SASL security_protocol, all three or none")
        return self

    @property
    def protocol(self) -> str:
        if self.security_protocol:
            return self.security_protocol
        if self.sasl_username or self.sasl_password:
            return "SASL_SSL"
        return "SSL" if self.ssl_ca_file or self.ssl_cert_file else "PLAINTEXT"

    def topic(self, kind: str) -> str:
        return self.prefix + kind
